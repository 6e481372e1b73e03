"""A worker's local copies of documents. A long document is downloaded once, however many of its ranges come here."""

import asyncio
import contextlib
import dataclasses
import errno
import hashlib
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ocrfleet_gateway import errors
from ocrfleet_gateway.jobs.active import Job
from ocrfleet_gateway.jobs.buckets import Folder
from ocrfleet_gateway.jobs.tables import Row
from ocrfleet_gateway.jobs.terms import Terms
from ocrfleet_gateway.pages.source import MEGABYTE
from ocrfleet_gateway.service.process import Process

# Copies that no task here is using just now, kept for ranges that may yet come.
_IDLE_BYTES, _IDLE_SECONDS = 2048 * MEGABYTE, 900


class File(NamedTuple):
    path: Path
    version: str
    size: int


@dataclasses.dataclass
class Copy:
    path: Path
    file: File | None = None
    needed_again: bool = False
    users: int = 0
    used_at: float = 0
    filling: asyncio.Lock = dataclasses.field(default_factory=asyncio.Lock)
    ending: asyncio.Lock = dataclasses.field(default_factory=asyncio.Lock)
    """Ranges that finish together would each find the document whole, and each write its results."""


class Copies:
    def __init__(self, process: Process, folder: Path) -> None:
        self._process, self._folder = process, folder
        self._copies: dict[tuple[Job, int], Copy] = {}

    @contextlib.contextmanager
    def using(self, job: Job, number: int) -> Iterator[Copy]:
        copy = self._copies.setdefault((job, number), Copy(self._folder / uuid.uuid4().hex))
        copy.users += 1
        try:
            yield copy
        finally:
            copy.users, copy.used_at = copy.users - 1, time.monotonic()
            if not copy.users and not (copy.needed_again and copy.file):
                self._copies.pop((job, number)).path.unlink(missing_ok=True)

    async def fill(self, copy: Copy, job: Job, document: Row) -> File:
        async with copy.filling:
            copy.file = copy.file or await download(self._process, job.terms, document, copy.path)
            return copy.file

    def sweep(self) -> None:
        """The oldest copies are the next to be needed, so the newest go first."""
        room = _IDLE_BYTES
        for (job, number), copy in list(self._copies.items()):
            if not copy.users and copy.file:
                room -= copy.file.size
                if job.over or room < 0 or time.monotonic() - copy.used_at > _IDLE_SECONDS:
                    self._copies.pop((job, number)).path.unlink(missing_ok=True)


async def download(process: Process, terms: Terms, document: Row, path: Path) -> File:
    try:
        if terms.source:
            found = await Folder(terms.source).download(
                document.name, path, process.pipeline.renderer.limits.file_bytes
            )
            return File(path, found.version, found.size)
        if document.file_id:
            stored = await process.storage.files.get_held(document.job_id, document.file_id)
            await process.storage.files.download(stored, path)
        else:
            await process.fetcher.fetch(document.url, path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise errors.UnavailableError("A worker's disk is full; give it more room.", code="disk_full") from None
    return await asyncio.to_thread(describe, path)


def describe(path: Path) -> File:
    with path.open("rb") as file:
        return File(path, hashlib.file_digest(file, "sha256").hexdigest()[:32], file.tell())
