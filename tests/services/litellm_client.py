"""LiteLLM, in an environment of its own under .cache/, since it is large and pins much. Run this to install it."""

import os
import subprocess
import sys
from pathlib import Path

PACKAGE = "litellm==1.115.1"

_FOLDER = Path(__file__).parents[2] / ".cache" / "litellm"
# By default it downloads each of these tables, and reads any .env file above it.
_TABLES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
_OFFLINE = {f"LITELLM_LOCAL_{table}": "True" for table in _TABLES} | {"LITELLM_MODE": "PRODUCTION", "DO_NOT_TRACK": "1"}
# It would swallow an exception, so an attempt to reach anything else ends the process.
_LOOPBACK_ONLY = """
import os, sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        if host not in ("127.0.0.1", b"127.0.0.1"):
            print("LiteLLM tried to reach", host, file=sys.stderr, flush=True)
            os._exit(1)

sys.addaudithook(watch)
"""


def python():
    stamp = _FOLDER / PACKAGE
    if not stamp.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", _FOLDER], check=True)
        subprocess.run([_FOLDER / "bin/python", "-m", "pip", "install", "-q", "--no-compile", PACKAGE], check=True)
        stamp.touch()
    return _FOLDER / "bin/python"


def run(program, folder, **env):
    env = {"PATH": os.environ["PATH"], **_OFFLINE, **env}
    ran = subprocess.run(
        [python(), "-c", _LOOPBACK_ONLY + program], cwd=folder, env=env, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


if __name__ == "__main__":
    print(python())
