"""Temporary folders for documents. Each is locked while in use, so that what a killed process left can be erased."""

import asyncio
import contextlib
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_PREFIX, _SUFFIX = "ocrfleet-", ".scratch"
# A folder is locked a moment after it is made.
_NEW_SECONDS = 5
_SWEEP_SECONDS = 5


@contextlib.contextmanager
def folder(purpose: str) -> Iterator[Path]:
    with contextlib.ExitStack() as unlock, tempfile.TemporaryDirectory(_SUFFIX, f"{_PREFIX}{purpose}-") as name:
        unlock.callback(os.close, lock := os.open(name, os.O_RDONLY))
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield Path(name)


def clear_abandoned() -> None:
    for path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*{_SUFFIX}"):
        with contextlib.suppress(OSError), contextlib.ExitStack() as unlock:
            unlock.callback(os.close, lock := os.open(path, os.O_RDONLY))
            if time.time() - os.fstat(lock).st_mtime > _NEW_SECONDS:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(path)


async def keep_clear() -> None:
    while True:
        await asyncio.to_thread(clear_abandoned)
        await asyncio.sleep(_SWEEP_SECONDS)
