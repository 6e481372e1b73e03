"""Engines that the gateway starts on its own machine.

Each listens on a free loopback port and is restarted there if it dies. It has its own session, so Ctrl-C reaches only
the gateway, which can finish its pages first; and it ends when the gateway does, even by SIGKILL.
"""

import asyncio
import collections
import contextlib
import logging
import os
import re
import shutil
import signal
import socket
import sys
import sysconfig
import time
from collections.abc import AsyncIterator, Mapping, Sequence

import aiohttp

from ocrfleet_crds import vllm_command
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway import errors
from ocrfleet_gateway.fleet import tether

logger = logging.getLogger(__name__)

HOST = "127.0.0.1"
EMBEDDED_START_SECONDS = 120
"""It takes about one second; the rest is for a machine under load."""
RESTART_SECONDS = (1, 60)
"""The pause before a restart doubles from the first to the second, while the engine keeps dying."""
KEPT_LOG_LINES = 400

_EXCEPTION = re.compile(r"\b[\w.]{0,80}(?:Error|Exception): \S.*|\berror: \S.*")
_POINTS_ELSEWHERE = re.compile(r"See root cause above|initialization failed")


@contextlib.asynccontextmanager
async def embedded_engine() -> AsyncIterator[str]:
    """Yields the base URL, without /v1, once the engine answers."""
    port = _free_port()
    # -P: a file in the user's folder must not stand in for a module.
    command = [sys.executable, "-P", "-m", "ocrfleet_gateway.embedded", HOST, str(port)]
    async with _running(_Child("The embedded engine", command, {}), port, EMBEDDED_START_SECONDS) as url:
        yield url


@contextlib.asynccontextmanager
async def vllm_engine(spec: OCRModelSpec) -> AsyncIterator[str]:
    """`vllm serve`, as the operator would start it. Yields the base URL once the model is loaded."""
    name, *verb = vllm_command.PROGRAM
    program = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    if program is None:
        raise errors.InvalidRequestError(
            "--launch needs vLLM, which is not installed; run `pip install '.[vllm]'` in ocrfleet's source folder, "
            "or name a running server with --backend.",
            code="vllm_missing",
        )
    if spec.weights and spec.weights.claim_name:
        raise errors.InvalidRequestError(
            f"{spec.model} takes its weights from a volume claim, which exists only in a cluster; "
            "set weights.repository for --launch."
        )
    port = _free_port()
    command = vllm_command.build(spec, host=HOST, port=port)
    child = _Child(f"vLLM for {spec.model}", [program, *verb, *command.arguments], command.environment)
    async with _running(child, port, spec.startup_timeout) as url:
        yield url


def telling_line(log: Sequence[str]) -> str:
    """The line that says why an engine stopped. vLLM's last error only points to an earlier one."""
    causes = [found[0] for line in log if (found := _EXCEPTION.search(line)) and not _POINTS_ELSEWHERE.search(line)]
    return (causes or log or ["it wrote no log"])[-1][:400].rstrip(". ")


class _Child:
    def __init__(self, name: str, command: Sequence[str], environment: Mapping[str, str]):
        self.name = name
        self.log: collections.deque[str] = collections.deque(maxlen=KEPT_LOG_LINES)
        self._command = command
        self._environment = environment

    async def run(self) -> str:
        """Until it exits, and then say why. Cancelling ends it."""
        self.log.clear()
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-I", "-S", tether.__file__, *self._command,
            stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.STDOUT,
            env={**os.environ, **self._environment}, start_new_session=True,
        )  # fmt: skip
        assert process.stdin and process.stdout
        keeping = asyncio.create_task(self._keep_log(process.stdout))
        try:
            await asyncio.shield(keeping)
        finally:
            process.stdin.close()
            await keeping
            status = await process.wait()
        if status == 128 + signal.SIGKILL:
            return "it was killed, most likely for lack of memory"
        return telling_line(self.log)

    async def _keep_log(self, output: asyncio.StreamReader) -> None:
        rest = b""
        while chunk := await output.read(2**16):
            # Progress bars end their lines with a carriage return.
            *lines, rest = re.split(rb"[\r\n]", rest[-(2**16) :] + chunk)
            for line in filter(None, (line.decode(errors="replace").strip() for line in lines)):
                logger.debug("%s: %s", self.name, line)
                self.log.append(line)


@contextlib.asynccontextmanager
async def _running(child: _Child, port: int, start_seconds: float) -> AsyncIterator[str]:
    url = f"http://{HOST}:{port}"
    healthy = asyncio.create_task(_until_healthy(url))
    kept = asyncio.create_task(_keep_running(child, healthy))
    try:
        await asyncio.wait([healthy, kept], timeout=start_seconds, return_when=asyncio.FIRST_COMPLETED)
        if kept.done():
            raise errors.UnavailableError(f"{child.name} did not start: {kept.result()}.", code="engine_exited")
        if not healthy.done():
            raise errors.UnavailableError(
                f"{child.name} was not ready after {start_seconds:g} s ({telling_line(child.log)}); "
                "if it is only slow, raise its OCRModel's startupTimeout.",
                code="engine_start_timeout",
            )
        yield url
    finally:
        healthy.cancel()
        kept.cancel()
        await asyncio.wait([healthy, kept])


async def _keep_running(child: _Child, healthy: asyncio.Task[None]) -> str:
    """Returns, with the cause, only if the engine stops before it has ever answered."""
    shortest, longest = RESTART_SECONDS
    pause = shortest
    while True:
        started = time.monotonic()
        cause = await child.run()
        if not healthy.done():
            return cause
        if time.monotonic() - started > 10 * longest:
            pause = shortest
        logger.error("%s stopped (%s), and restarts in %d s.", child.name, cause, pause)
        await asyncio.sleep(pause)
        pause = min(2 * pause, longest)


async def _until_healthy(url: str) -> None:
    pause = 0.02
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=10)) as session:
        while True:
            with contextlib.suppress(aiohttp.ClientError, TimeoutError):
                async with session.get(f"{url}/health") as response:
                    if response.ok:
                        return
            await asyncio.sleep(pause := min(pause * 1.05, 1))


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])
