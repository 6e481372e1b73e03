"""Keeps a stored file on disk while someone leafs through it, so that each page does not fetch it whole again."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from ocrfleet_gateway.storage import files

KEPT_SECONDS = 20
"""After its last use. A deleted file's copy is out of reach at once, and off the disk within this time."""
MOST_IDLE = 2
"""Each may be as large as the largest upload."""


class _Copy:
    def __init__(self) -> None:
        self.file = tempfile.NamedTemporaryFile(prefix="ocrfleet-")  # noqa: SIM115 (closed when it is dropped)
        self.filling = asyncio.Lock()
        self.whole = False
        self.users = 0


class Copies:
    def __init__(self, kept_seconds: float = KEPT_SECONDS) -> None:
        self._kept_seconds = kept_seconds
        self._copies: dict[str, _Copy] = {}
        self._idle: dict[str, asyncio.TimerHandle] = {}

    @contextlib.asynccontextmanager
    async def of(self, file: files.File, store: files.FileStore) -> AsyncIterator[Path]:
        """Look `file` up for its tenant before each call: nothing is checked here."""
        copy = self._copies[file.id] = self._copies.get(file.id) or _Copy()
        if timer := self._idle.pop(file.id, None):
            timer.cancel()
        copy.users += 1
        try:
            async with copy.filling:
                if not copy.whole:
                    await store.download(file, Path(copy.file.name))
                    copy.whole = True
            yield Path(copy.file.name)
        finally:
            copy.users -= 1
            if not copy.users:
                self._idle[file.id] = asyncio.get_running_loop().call_later(self._kept_seconds, self._drop, file.id)
                if len(self._idle) > MOST_IDLE:
                    self._drop(next(iter(self._idle)))

    def _drop(self, file_id: str) -> None:
        self._idle.pop(file_id).cancel()
        self._copies.pop(file_id).file.close()
