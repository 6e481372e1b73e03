"""A worker's writes for one round of one job.

Whatever is waiting shares a transaction, which ends by adding to the job's counters. So the counters always agree with
the rows, the job's row is locked only briefly, and nothing is written for a job that was paused, cancelled or deleted.
"""

import asyncio
import collections
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import sqlalchemy as sql

from ocrfleet_gateway import errors
from ocrfleet_gateway.export.formats import Format
from ocrfleet_gateway.jobs import progress, store
from ocrfleet_gateway.jobs.tables import Row, jobs
from ocrfleet_gateway.jobs.terms import Terms
from ocrfleet_gateway.service.process import Process
from ocrfleet_gateway.storage import files, quota

P = ParamSpec("P")
T = TypeVar("T")

_OUTAGE_SECONDS = 0.5


class SupersededError(Exception):
    """The job has ended, or gone on to another round."""


class Batch:
    """One transaction, and what it adds to the job's counters."""

    def __init__(self, connection: sql.Connection, tenant: str, job_id: str, round_number: int) -> None:
        self.connection, self.tenant, self.job_id, self.round = connection, tenant, job_id, round_number
        self.counts: dict[str, float] = collections.defaultdict(int)
        self.stored_bytes = 0
        self.columns: dict[str, Any] = {}
        """To be set in the job's row."""
        self.documents_left: set[int] = set()
        """Seen in this transaction not to have ended."""


class Ledger:
    def __init__(self, process: Process, job_id: str, round_number: int, terms: Terms) -> None:
        self._process, self._job_id, self._round, self._terms = process, job_id, round_number, terms
        self._is_current = (jobs.c.id == job_id) & (jobs.c.round == round_number) & (jobs.c.status == "running")
        self._waiting: list[tuple[Callable[[Batch], Any], asyncio.Future[Any]]] = []
        self._writing: asyncio.Task[None] | None = None

    def write(self, change: Callable[Concatenate[Batch, P], T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
        """Waits out a database outage, so `change` must be safe to repeat. It is made even if the caller leaves."""
        done: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((lambda batch: change(batch, *args, **kwargs), done))
        if not self._writing or self._writing.done():
            self._writing = asyncio.create_task(self._write_all())
        return done

    async def flush(self) -> None:
        if self._writing:
            await self._writing

    async def halt(self, error: errors.OcrError) -> SupersededError:
        """End the job over something that is no one document's fault. A retry goes on from where it stopped."""
        ended = jobs.update().where(self._is_current).values(progress.ending(self._terms, "failed", time.time(), error))
        await patiently(lambda: self._process.storage.database.write(lambda connection: connection.execute(ended)))
        return SupersededError()

    async def _write_all(self) -> None:
        while self._waiting:
            taken, self._waiting = self._waiting, []
            await self._write(taken)

    async def _write(self, taken: list[tuple[Callable[[Batch], Any], asyncio.Future[Any]]]) -> None:
        limit = self._process.tenants.allowance(self._terms.tenant).storage_bytes
        changes, answers, failure = [change for change, _ in taken], [], None
        try:
            answers = await patiently(lambda: self._process.storage.database.write(self._commit, changes, limit))
        except SupersededError as error:
            failure = cast(Exception, error)
        except Exception as error:
            if isinstance(error, errors.OcrError) and error.code == "storage_quota":
                failure = await self.halt(store.over_quota(limit or 0))
            elif len(taken) == 1:
                failure = error
            else:
                for one in taken:
                    await self._write([one])
                return
        for place, (_, done) in enumerate(taken):
            with contextlib.suppress(asyncio.InvalidStateError):
                if failure:
                    done.set_exception(failure)
                else:
                    done.set_result(answers[place])

    def _commit(self, connection: sql.Connection, changes: list[Callable[[Batch], T]], limit: int | None) -> list[T]:
        batch = Batch(connection, self._terms.tenant, self._job_id, self._round)
        answers = [change(batch) for change in changes]
        values = {name: jobs.c[name] + count for name, count in batch.counts.items()} | batch.columns
        counted = jobs.update().where(self._is_current).values(values or {"round": self._round}).returning(jobs)
        if not (job := connection.execute(counted).first()):
            raise SupersededError
        if batch.stored_bytes:
            # Pages on their way to a destination are only passing through.
            quota.charge(connection, job.tenant, job.id, batch.stored_bytes, None if self._terms.destination else limit)
        if consequences := self._consequences(connection, job):
            connection.execute(jobs.update().where(self._is_current).values(consequences))
        return answers

    def _consequences(self, connection: sql.Connection, job: Row) -> dict[str, Any]:
        now, terms = time.time(), self._terms
        if not (outcome := progress.outcome(job)):
            return {} if (marks := progress.marked(job, now)) == job.marks else {"marks": marks}
        # Inputs stay only for a retry, or for a searchable PDF that is yet to be asked for.
        if outcome == "succeeded" and (terms.destination or Format.PDF not in terms.formats):
            files.release(connection, job.id)
        empty = f"There is no document under {terms.source}; name a folder that has some."
        error = None if job.documents_total else errors.NotFoundError(empty, code="no_documents")
        return progress.ending(terms, outcome, now, error)


def unheeded(write: asyncio.Future[Any]) -> None:
    """The change is made all the same, but nobody waits to hear how it went."""
    if not write.cancel() and not write.cancelled():
        write.exception()


async def patiently(use_database: Callable[[], Awaitable[T]]) -> T:
    while True:
        with contextlib.suppress(errors.UnavailableError):
            return await use_database()
        await asyncio.sleep(_OUTAGE_SECONDS)
