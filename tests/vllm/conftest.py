"""One real vLLM on the CPU, started by `ocrfleet serve --launch`. `run` installs it."""

import os
from pathlib import Path

import psutil
import pytest

from tests.support import programs

HERE = Path(__file__).parent
CACHE = HERE.parents[1] / ".cache/vllm"
PATIENCE_SECONDS = 600
"""For the start, and for the first page, for which vLLM compiles code."""


@pytest.fixture(scope="session")
def vllm_environment():
    assert (CACHE / "installed").exists(), "Start these tests with tests/vllm/run, which installs vLLM."
    return {
        "PATH": f"{CACHE / 'env/bin'}{os.pathsep}{os.environ['PATH']}",
        "HF_HUB_CACHE": str(CACHE / "hub"),
        "VLLM_CACHE_ROOT": str(CACHE / "runtime"),
        "VLLM_CONFIG_ROOT": str(CACHE / "runtime"),
    }


@pytest.fixture(scope="module")
def launched(vllm_environment):
    options = ["--config", HERE / "small.yaml", "--launch", "small", "--idle-timeout", PATIENCE_SECONDS]
    with programs.Gateway(*options, env=vllm_environment, start_seconds=PATIENCE_SECONDS) as gateway:
        children = psutil.Process(gateway.process.pid).children(recursive=True)
        gateway.http.timeout = PATIENCE_SECONDS
        yield gateway
    assert psutil.wait_procs(children, timeout=30)[1] == [], "vLLM outlived its gateway"


@pytest.fixture(scope="module")
def vllm_url(launched):
    children = psutil.Process(launched.process.pid).children(recursive=True)
    port = next(argument for child in children for argument in child.cmdline() if argument.startswith("--port="))
    return f"http://127.0.0.1:{port.removeprefix('--port=')}"
