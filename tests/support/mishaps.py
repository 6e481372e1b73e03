"""Functions that go wrong on purpose, for a render worker to run."""

import ctypes
import os
import signal
import time


def crash():
    os.kill(os.getpid(), signal.SIGSEGV)


def die_once(marker):
    if not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return "survived"


def hang():
    """Inside C, holding the interpreter's lock, where Python's own signal handlers never run."""
    ctypes.PyDLL(None).pause()


def wait_for(started, release):
    started.write_text(str(os.getpid()))
    while not release.exists():
        time.sleep(0.01)
    return os.getpid()
