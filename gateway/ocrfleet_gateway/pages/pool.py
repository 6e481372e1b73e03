"""Worker processes that may crash or hang without harm: each call gets one to itself, and the dead are replaced.

A call that is cancelled while it waits never starts. One that has started runs on and its result is dropped, since
that takes less time than starting another worker.
"""

import asyncio
import contextlib
import os
import pickle
import signal
import socket
import struct
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages.source import MEGABYTE, Limits

LENGTH = struct.Struct("!Q")
"""Goes before each pickled message."""
READY = b"!"
"""A worker's first word. No page is to blame for one that dies before it."""

START_SECONDS = 60
"""A worker times its own calls. One that is silent for this much longer is frozen, and is killed from here."""

_REPLY_BYTES = 2 * MEGABYTE
"""Room for most pages in the socket, so that each crosses in one turn."""

_ENVIRONMENT = {
    # The pool is the parallelism.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    # Left alone, glibc hands each page-sized buffer back to the kernel, and faults it in again for the next page.
    "MALLOC_MMAP_THRESHOLD_": str(32 * MEGABYTE),
    "MALLOC_TRIM_THRESHOLD_": str(64 * MEGABYTE),
}


class _Worker:
    def __init__(self, limits: Limits) -> None:
        self.has_started = False
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        arguments = map(str, (theirs.fileno(), limits.render_seconds, limits.worker_memory_bytes))
        with theirs:
            with contextlib.suppress(OSError):  # Some systems refuse so much, and others give what they can.
                theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _REPLY_BYTES)
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "ocrfleet_gateway.pages.worker", *arguments],
                stdin=subprocess.PIPE,  # Never written to: its end tells the worker that this process is gone.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # Decoders complain there, and may quote the document.
                pass_fds=[theirs.fileno()],
                env={**os.environ, **_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                start_new_session=True,
            )

    async def exchange(self, request: bytes) -> bytearray:
        self.has_started = self.has_started or await self._receive(len(READY)) == READY
        await asyncio.get_running_loop().sock_sendall(self._socket, LENGTH.pack(len(request)) + request)
        (length,) = LENGTH.unpack(await self._receive(LENGTH.size))
        return await self._receive(length)

    async def _receive(self, length: int) -> bytearray:
        message = bytearray(length)
        rest = memoryview(message)
        while rest:
            if not (count := await asyncio.get_running_loop().sock_recv_into(self._socket, rest)):
                raise ConnectionResetError
            rest = rest[count:]
        return message

    def stop(self) -> int:
        with self._socket, self.process:
            self.process.kill()
        return self.process.returncode


class Pool:
    def __init__(self, limits: Limits, size: int) -> None:
        self._limits = limits
        self._slots = asyncio.Semaphore(size)
        self._idle: list[_Worker] = []
        self._calls: set[asyncio.Task[Any]] = set()
        self._closed = False

    def warm(self) -> None:
        """Start one worker ahead of the first call. The others start when there is work for them."""
        self._idle.append(self._start())

    async def call(self, function: Callable[..., Any] | str, *arguments: object) -> Any:
        """Run a function in a worker. Naming it as `module:function` saves this process from importing it."""
        request = pickle.dumps((function, arguments))
        await self._slots.acquire()
        call = asyncio.create_task(self._call(request))
        self._calls.add(call)
        call.add_done_callback(self._release)
        await asyncio.wait([call])  # Unlike a plain await, this does not pass a cancellation on.
        if call.cancelled():
            raise errors.UnavailableError("The gateway is shutting down; try again.", code="shutting_down")
        return call.result()

    async def close(self) -> None:
        self._closed = True
        for call in self._calls:
            call.cancel()
        while self._idle:
            self._idle.pop().stop()
        await asyncio.gather(*self._calls, return_exceptions=True)

    def _start(self) -> _Worker:
        try:
            return _Worker(self._limits)
        except OSError as error:
            raise _no_renderer(error.strerror) from None

    def _release(self, call: asyncio.Task[Any]) -> None:
        self._calls.discard(call)
        self._slots.release()
        if not call.cancelled():
            call.exception()  # Its caller may have left.

    async def _call(self, request: bytes) -> Any:
        if self._closed:
            raise asyncio.CancelledError
        # A death may be no fault of this page's (the kernel's OOM killer, say), so a fresh worker tries once more.
        worker = self._idle.pop() if self._idle else self._start()
        if (reply := await self._attempt(worker, request)) is None:
            worker = self._start()
            reply = await self._attempt(worker, request)
        if not worker.has_started:
            raise _no_renderer("it ended at once")
        if reply is None:
            raise errors.UnreadableDocumentError(
                "The page crashed the renderer, so it is damaged or needs too much memory; export it again.",
                code="render_crashed",
            )
        succeeded, value = pickle.loads(reply)
        if not succeeded:
            raise value
        return value

    async def _attempt(self, worker: _Worker, request: bytes) -> bytearray | None:
        try:
            async with asyncio.timeout(self._limits.render_seconds + START_SECONDS):
                reply = await worker.exchange(request)
        except (ConnectionError, TimeoutError):
            if worker.stop() == -signal.SIGALRM:
                raise errors.UnreadableDocumentError(
                    f"The page took more than {self._limits.render_seconds:g} s to render; "
                    "simplify it or raise the limit.",
                    code="render_timeout",
                ) from None
            return None
        except BaseException:
            worker.stop()
            raise
        self._idle.append(worker)
        return reply


def _no_renderer(cause: str | None) -> errors.UnavailableError:
    return errors.UnavailableError(
        f"No render worker could be started ({cause}); check this machine's memory, limits and installation.",
        code="no_renderer",
        retry_after=5,
    )
