"""Runs the tasks that DBOS gives this worker. A task returns only when nothing of it is left to do."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

from ocrfleet_gateway import errors
from ocrfleet_gateway.jobs import changes, ledger, listing, pacing, patience, progress, task
from ocrfleet_gateway.jobs.active import ActiveJobs, Job
from ocrfleet_gateway.jobs.gate import Gate
from ocrfleet_gateway.jobs.reading import Reading, Tools
from ocrfleet_gateway.jobs.roster import Roster
from ocrfleet_gateway.jobs.task import Task

logger = logging.getLogger(__name__)


class Runner:
    def __init__(self, tools: Tools, jobs: ActiveJobs, gate: Gate, roster: Roster) -> None:
        self._tools, self._jobs, self._gate, self._roster = tools, jobs, gate, roster
        self._one_suspect = asyncio.Lock()

    async def run(self, given: Task) -> None:
        if not (job := await self._jobs.of(given)):
            return
        work = asyncio.current_task()
        assert work
        job.work.add(work)
        try:
            async with self._apart_if_suspect(given):
                await self._run(job, given)
        except ledger.SupersededError:
            pass
        except asyncio.CancelledError:
            if not job.over:
                raise
        finally:
            job.work.remove(work)

    async def _run(self, job: Job, given: Task) -> None:
        try:
            if given.crashes >= task.MOST_CRASHES:
                raise errors.UnreadableDocumentError(
                    f"{given.crashes} workers died while working on it; give them more memory, or leave it out.",
                    code="worker_crashed",
                )
            if given.document is None:
                limit = self._tools.process.tenants.allowance(job.terms.tenant).storage_bytes
                await patience.attempt(job, lambda: listing.list_source(job, limit))
            else:
                await self._read(job, given, given.document)
            return
        except ledger.SupersededError:
            raise
        except errors.OcrError as error:
            failure = error
        except Exception:
            logger.exception("Unexpected error in task %s", given.id)
            failure = errors.OcrError("The worker met an unexpected error; its log has the details.")
        if given.document is None:
            await job.ledger.halt(failure)
        else:
            await job.ledger.write(changes.failed, given.document, failure)

    async def _read(self, job: Job, given: Task, number: int) -> None:
        database = self._tools.process.storage.database
        pages = len(given.pages) if given.pages else pacing.document_pages(progress.pages_per_document(job.row))
        with self._tools.copies.using(job, number) as copy:
            async with self._gate.turn(job, pages) as turn:
                document = await ledger.patiently(lambda: database.read(changes.load, job.id, number))
                if document and document.state == "left":
                    await Reading(self._tools, job, document, copy, turn).run(given.pages)

    @contextlib.asynccontextmanager
    async def _apart_if_suspect(self, given: Task) -> AsyncIterator[None]:
        if not task.SUSPECT_CRASHES <= given.crashes < task.MOST_CRASHES:
            yield
            return
        async with self._one_suspect:
            try:
                self._roster.suspect = given.id
                await ledger.patiently(self._roster.report)
                yield
            finally:
                self._roster.suspect = None
