"""One task's share of a document: fetch it, read a range of its pages, keep each, and end it if they were the last."""

import asyncio
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable

import sqlalchemy as sql

from ocrfleet_gateway import errors, result, spool
from ocrfleet_gateway.document import Caller, Document
from ocrfleet_gateway.jobs import changes, copies, delivery, earlier, ledger, pacing, patience, results, store
from ocrfleet_gateway.jobs.active import Job
from ocrfleet_gateway.jobs.gate import Turn
from ocrfleet_gateway.jobs.tables import Row
from ocrfleet_gateway.jobs.task import Task
from ocrfleet_gateway.service.process import Process

# A copy that no job has taken hold of by then was made by a worker that died.
_UNHELD_SECONDS = 3600
_DESTINATION_FAULTS = ("bucket_denied", "object_not_found")


@dataclasses.dataclass(frozen=True)
class Tools:
    """What all the tasks of a worker share."""

    process: Process
    copies: copies.Copies
    enqueue: Callable[[sql.Connection, Iterable[Task]], None]
    drawing: asyncio.Semaphore
    """One for all documents, so that jobs never fill the page workers' queue ahead of a caller who is waiting."""
    exporting: asyncio.Semaphore


class Reading:
    def __init__(self, tools: Tools, job: Job, document: Row, copy: copies.Copy, turn: Turn) -> None:
        self._tools, self._job, self._document, self._copy, self._turn = tools, job, document, copy, turn
        self._database, self._pipeline = tools.process.storage.database, tools.process.pipeline
        self._number: int = document.number
        self._opened: Document | None = None

    async def run(self, pages: list[int] | None) -> None:
        """Raises the OcrError that the document fails with."""
        attempt = functools.partial(patience.attempt, self._job)
        is_new = self._document.pages is None
        if not (indices := pages or await attempt(self._open)):
            return
        self._copy.needed_again = self._document.pages > pacing.RANGE_PAGES
        look_up = functools.partial(self._database.read, changes.stored_among, self._job.id, self._number, indices)
        stored = set() if is_new else await attempt(look_up)
        if unread := dict.fromkeys(index for index in indices if index not in stored):
            await self._read_all(unread)
        self._turn.pages = 1
        async with self._copy.ending:
            await attempt(self._end_if_whole)

    async def _open(self) -> list[int] | None:
        """The first range, or None if there is nothing to read."""
        job, document = self._job, self._document
        if document.opened_in != job.row.round:
            known = document if document.version and not document.url else await self._file()
            if not document.version and not document.url:
                identified = await job.ledger.write(changes.identified, self._number, known.version)
                document = identified or document
            if await earlier.skip(self._tools.process, job, document, known.version, known.size):
                return None
        file = await self._file()
        self._opened = opened = await self._accept(file, job.terms.options.pages)
        first, *later = (
            opened.indices[start : start + pacing.RANGE_PAGES]
            for start in range(0, len(opened.indices), pacing.RANGE_PAGES)
        )
        if later and document.url and not document.file_id:
            await self._keep(file)
        facts = changes.Facts(file.version, file.size, opened.policy.name, len(opened.indices))
        rest = [job.task(self._number, pages) for pages in later]
        now = await job.ledger.write(changes.opened, self._number, facts, lambda c: self._tools.enqueue(c, rest))
        self._document = now or document
        return first if now else None

    async def _file(self) -> copies.File:
        file = await self._tools.copies.fill(self._copy, self._job, self._document)
        if self._document.opened_in == self._job.row.round and file.version != self._document.version:
            raise errors.ConflictError("The document changed while it was read; retry the job.", code="source_changed")
        return file

    async def _keep(self, file: copies.File) -> None:
        """By the time that another worker wants a range, the URL may have expired or may give other bytes."""
        tenant, files = self._job.terms.tenant, self._tools.process.storage.files
        limit = self._tools.process.tenants.allowance(tenant).storage_bytes
        # With no room for a copy, each worker fetches the URL.
        with contextlib.suppress(errors.TooLargeError, errors.OverloadedError):
            kept = await files.put(
                tenant, file.path, name="document", seconds=_UNHELD_SECONDS, limit=limit, listed=False
            )
            try:
                await self._job.ledger.write(changes.copied_in, self._number, kept.id)
            except (ledger.SupersededError, asyncio.CancelledError):
                with contextlib.suppress(errors.UnavailableError):
                    await self._database.write(store.drop_inputs, tenant, [kept.id])
                raise

    async def _accept(self, file: copies.File, pages: list[int] | str | None) -> Document:
        options = self._job.terms.options.model_copy(update={"pages": pages, "priority": "batch"})
        caller = Caller(self._job.terms.tenant, origin=self._job.id)
        async with self._tools.drawing:
            opened = await self._pipeline.open(options.source(file.path), options, caller)
        opened.drawing = self._tools.drawing
        return opened

    async def _read_all(self, unread: dict[int, result.Page | None]) -> None:
        try:
            await patience.attempt(self._job, lambda: self._read(unread), lambda: len(unread))
        except errors.UnavailableError:
            if not all(unread.values()):
                raise
            await asyncio.gather(*map(self._store, filter(None, unread.values())))

    async def _read(self, unread: dict[int, result.Page | None]) -> None:
        """Leaves in `unread` the pages that no engine was there for, and raises their error."""
        self._turn.pages = len(unread)
        opened, self._opened = self._opened, None
        if not opened or opened.indices != list(unread):
            opened = await self._accept(await self._file(), list(unread))
        writes, setback = [], None
        try:
            self._turn.backlog = opened.backlog
            async with self._pipeline.read(opened, as_finished=True) as pages:
                async for page in pages:
                    if page.error and page.error.type == errors.UnavailableError.type:
                        unread[page.index], setback = page, page.error
                    else:
                        del unread[page.index]
                        writes.append(self._store(page))
            self._turn.backlog, self._turn.pages = None, max(len(unread), 1)
            await asyncio.gather(*writes)
        finally:
            self._turn.backlog = None
            for write in writes:
                ledger.unheeded(write)
        if setback:
            raise errors.UnavailableError(setback.message, code=setback.code)

    def _store(self, page: result.Page) -> asyncio.Future[None]:
        if page.route and not page.error:
            self._job.routed[page.route.resource] += 1
            self._job.gpu_seconds[page.route.resource] += page.route.estimated_gpu_seconds
        return self._job.ledger.write(changes.page_ended, self._number, page)

    async def _end_if_whole(self) -> None:
        """Each range looks after its own pages are committed, so the last one always sees them all."""
        job, document = self._job, self._document
        found = await self._database.read(changes.tally, job.id, self._number)
        if found.stored < document.pages:
            return
        self._copy.needed_again = False
        if found.failed and (not job.terms.options.allow_partial or found.failed == found.stored):
            failures = spool.Failures()
            async for body in results.stored_pages(self._database, job.terms, document):
                failures.note(result.Page.model_validate_json(body))
            await job.ledger.write(changes.failed, self._number, failures.error(document.pages) or errors.OcrError(""))
            return
        stamp = "" if found.failed else earlier.stamp(self._pipeline.fleet, job, document.identity, document.version)
        if job.terms.destination:
            await self._deliver(stamp, found.failed)
        else:
            await job.ledger.write(changes.finished, self._number, pages_failed=found.failed, stamp=stamp)

    async def _deliver(self, stamp: str, pages_failed: int) -> None:
        job = self._job
        needs_source = any(kind.needs_source or kind.needs_pictures for kind in job.terms.formats)
        source = job.terms.options.source((await self._file()).path if needs_source else self._copy.path)
        try:
            async with self._tools.exporting:
                await delivery.deliver(self._tools.process, job, self._document, source, stamp, pages_failed)
        except (errors.ForbiddenError, errors.NotFoundError) as error:
            if error.code not in _DESTINATION_FAULTS:
                raise
            # Every other document would be read only to fail in the same way.
            raise await job.ledger.halt(error) from None
