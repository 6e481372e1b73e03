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


def python():
    stamp = _FOLDER / PACKAGE
    if not stamp.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", _FOLDER], check=True)
        subprocess.run([_FOLDER / "bin/python", "-m", "pip", "install", "-q", "--no-compile", PACKAGE], check=True)
        stamp.touch()
    return _FOLDER / "bin/python"


def run(program, folder, **env):
    env = {"PATH": os.environ["PATH"], **_OFFLINE, **env}
    ran = subprocess.run([python(), "-c", program], cwd=folder, env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


if __name__ == "__main__":
    print(python())
