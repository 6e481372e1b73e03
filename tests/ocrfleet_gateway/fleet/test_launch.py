import asyncio
import base64
import os
import signal
import sys

import aiohttp
import psutil
import pytest

from ocrfleet_crds import vllm_command
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway import errors
from ocrfleet_gateway.fleet import launch
from tests.support import documents

SPEC = OCRModelSpec(model="LightOnOCR-3-0.8B")
SERVER = """
import http.server, json, os, subprocess, sys
worker = subprocess.Popen(["sleep", "600"])
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        about = {"arguments": sys.argv[1:], "environment": dict(os.environ), "pids": [os.getpid(), worker.pid]}
        self.wfile.write(json.dumps(about).encode())
port = next(int(argument[7:]) for argument in sys.argv if argument.startswith("--port="))
http.server.HTTPServer(("127.0.0.1", port), Handler).serve_forever()
"""


@pytest.fixture
def install_vllm(tmp_path, monkeypatch):
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path))

    def install(source):
        (tmp_path / "vllm").write_text(f"#!{sys.executable}\n{source}")
        (tmp_path / "vllm").chmod(0o755)

    return install


async def about(url):
    async with aiohttp.ClientSession() as session:
        while True:
            try:
                return await (await session.get(url)).json(content_type=None)
            except aiohttp.ClientError:
                await asyncio.sleep(0.05)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def until_ended(pids):
    while any(map(is_running, pids)):  # noqa: ASYNC110
        await asyncio.sleep(0.05)


async def test_vllm_gets_the_operators_command_and_leaves_no_worker_behind(install_vllm):
    install_vllm(SERVER)
    async with launch.vllm_engine(SPEC) as url:
        seen = await about(url)
    command = vllm_command.build(SPEC, host="127.0.0.1", port=int(url.rpartition(":")[2]))
    assert seen["arguments"] == ["serve", *command.arguments]
    assert command.environment.items() <= seen["environment"].items()
    await until_ended(seen["pids"])


async def test_an_engine_that_dies_comes_back_at_its_address(install_vllm, monkeypatch, caplog):
    install_vllm(SERVER)
    monkeypatch.setattr(launch, "RESTART_SECONDS", (0, 0))
    async with launch.vllm_engine(SPEC) as url:
        first = (await about(url))["pids"]
        os.kill(first[0], signal.SIGKILL)
        await until_ended(first)
        assert (await about(url))["pids"] != first
    assert "lack of memory" in caplog.text


async def test_without_the_extra_the_error_says_how_to_install_it(install_vllm, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(errors.InvalidRequestError, match=r"pip install '\.\[vllm\]'"):
        await launch.vllm_engine(SPEC).__aenter__()


async def test_a_failed_start_quotes_the_cause_and_not_the_last_line(install_vllm):
    install_vllm("""
print("(EngineCore pid=7) ERROR [core.py:9] torch.OutOfMemoryError: CUDA out of memory.", flush=True)
raise RuntimeError("Engine core initialization failed. See root cause above.")
""")
    with pytest.raises(errors.UnavailableError, match=r"did not start: torch\.OutOfMemoryError: CUDA out of memory\.$"):
        await launch.vllm_engine(SPEC).__aenter__()


async def test_a_start_that_hangs_is_given_up(install_vllm):
    install_vllm("import time; time.sleep(600)")
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(errors.UnavailableError, match="startupTimeout"):
        await launch.vllm_engine(SPEC.model_copy(update={"startup_timeout": 0.3})).__aenter__()
    assert set(psutil.Process().children(recursive=True)) <= before


PARENT = """
import asyncio, signal
from ocrfleet_gateway.fleet import launch
async def main():
    async with launch.embedded_engine() as url:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        print(url, flush=True)
        await asyncio.Event().wait()
asyncio.run(main())
"""


async def test_the_embedded_engine_ignores_signals_to_its_parents_group_and_drains_when_the_parent_is_killed(tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('a file of the user was imported')")
    pipe = asyncio.subprocess.PIPE
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-c", PARENT, stdout=pipe, stderr=pipe, start_new_session=True, cwd=tmp_path
    )
    image = base64.b64encode(documents.image_file(documents.scan("Still here", size=(260, 180)))).decode()
    content = [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}}]
    try:
        url = (await parent.stdout.readline()).decode().strip()
        children = [child.pid for child in psutil.Process(parent.pid).children(recursive=True)]
        os.killpg(parent.pid, signal.SIGINT)
        os.killpg(parent.pid, signal.SIGTERM)
        async with aiohttp.ClientSession() as session:
            body = {"messages": [{"role": "user", "content": content}], "stream": True}
            response = await session.post(f"{url}/v1/chat/completions", json=body)
            parent.kill()
            assert "Still here" in await response.text()
    finally:
        if parent.returncode is None:
            parent.kill()
    await until_ended(children)
    assert await parent.communicate() == (b"", b"")
