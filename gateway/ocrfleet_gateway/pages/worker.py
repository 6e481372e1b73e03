"""The program that a render worker runs: it answers the pool's calls, one at a time, within its limits."""

import gc
import os
import pickle
import pkgutil
import re
import resource
import selectors
import signal
import socket
import sys
import threading
import traceback

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages import pool
from ocrfleet_gateway.pages.source import MEGABYTE

_OUT_OF_MEMORY = re.compile("Insufficient memory|bad_alloc")
"""How OpenCV and other C++ libraries say so."""


def main(descriptor: int, seconds: float, memory_bytes: int) -> None:
    # The gateway finishes its pages on these signals, and needs its workers for that.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    threading.Thread(target=_die_with_parent, daemon=True).start()

    from ocrfleet_gateway.pages import documents, tasks  # noqa: F401  (slow, so after the above and before the clock)

    gc.freeze()  # Or a page of many objects has the collector go through all the libraries' too.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold the document.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (memory_bytes, memory_bytes))

    connection = socket.socket(fileno=descriptor)
    stream = connection.makefile("rb")
    # Not `select`, which fails on the high descriptor that a busy gateway hands down.
    requests = selectors.DefaultSelector()
    requests.register(connection, selectors.EVENT_READ)
    connection.sendall(pool.READY)
    while True:
        documents.close_unused()
        if not requests.select(documents.UNUSED_SECONDS if documents.any_open() else None):
            continue
        (length,) = pool.LENGTH.unpack(stream.read(pool.LENGTH.size))
        request = stream.read(length)
        signal.setitimer(signal.ITIMER_REAL, seconds)  # The kernel ends this process then, whatever it is stuck in.
        reply = _answer(request, memory_bytes)
        signal.setitimer(signal.ITIMER_REAL, 0)
        connection.sendall(pool.LENGTH.pack(len(reply)) + reply)


def _answer(request: bytes, memory_bytes: int) -> bytes:
    failure: Exception
    try:
        function, arguments = pickle.loads(request)
        if isinstance(function, str):
            function = pkgutil.resolve_name(function)
        return pickle.dumps((True, function(*arguments)))
    except errors.OcrError as error:
        failure = error
    except Exception as error:
        error.add_note("In a render worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        failure = error
        if isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error)):
            failure = errors.TooLargeError(
                f"The page needs more than {memory_bytes // MEGABYTE:,} MB to render; simplify it or raise the limit.",
                code="render_memory",
            )
    return pickle.dumps((False, failure))


def _die_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3]))
