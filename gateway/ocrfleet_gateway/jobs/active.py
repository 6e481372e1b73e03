"""The jobs that are under way, as this worker last saw them. When one stops, its work here is cancelled."""

import asyncio
import collections
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import pydantic
import sqlalchemy as sql

from ocrfleet_gateway.jobs import ledger, status
from ocrfleet_gateway.jobs.prefixes import Prefix
from ocrfleet_gateway.jobs.tables import Row, jobs
from ocrfleet_gateway.jobs.task import Task
from ocrfleet_gateway.jobs.terms import Terms, digest
from ocrfleet_gateway.options import LayoutOptions
from ocrfleet_gateway.service.process import Process

_ACTIVE = jobs.select().where(jobs.c.status.in_(status.ACTIVE)).order_by(jobs.c.created_at)
_NOT_ROUTING = {"pages", "password", "cache", "allow_partial"}


@dataclasses.dataclass(eq=False)
class Job:
    """One round of one job."""

    row: Row
    terms: Terms
    ledger: ledger.Ledger
    work: set[asyncio.Task[Any]] = dataclasses.field(default_factory=set)
    routed: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    """Pages read here, by pool."""
    gpu_seconds: dict[str, float] = dataclasses.field(default_factory=lambda: collections.defaultdict(float))
    """What those cost."""
    setback: str | None = None
    """Why some of its work here is waiting to try again."""
    failing: int = 0
    """How many pages or documents that is."""
    told: str | None = None
    """What this worker last put in the job's `waiting`."""
    over: bool = False

    @property
    def id(self) -> str:
        return str(self.row.id)

    @functools.cached_property
    def lane(self) -> str:
        """Jobs share one only if they would wait for the same model and the same bucket."""
        routing = self.terms.options.model_dump_json(exclude=set(LayoutOptions.model_fields) | _NOT_ROUTING)
        bucket = self.terms.destination and Prefix.parse(self.terms.destination).root
        return f"{self.terms.tenant}/{digest(routing, bucket)[:8]}"

    def task(self, document: int | None = None, pages: list[int] | None = None) -> Task:
        return Task(self.id, self.row.round, self.lane, document, pages)


class ActiveJobs:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._jobs: dict[tuple[str, int], Job] = {}
        self._too_new: set[str] = set()
        """Jobs whose terms only a later release can read."""
        # Looks take turns, or an older one could undo a newer one.
        self._looking = asyncio.Lock()
        self._looks_begun = self._last_look = 0

    def __iter__(self) -> Iterator[Job]:
        """Oldest first."""
        return iter(self._jobs.values())

    async def of(self, task: Task) -> Job | None:
        """None if the task is void."""
        if (task.job, task.round) not in self._jobs:
            await ledger.patiently(self.refresh)
        while task.job in self._too_new:  # noqa: ASYNC110 (until the upgrade replaces this worker)
            await asyncio.sleep(1)
        return self._jobs.get((task.job, task.round))

    async def refresh(self) -> None:
        """Any look that begins after the call will do, so many callers share one."""
        asked_after = self._looks_begun
        async with self._looking:
            if self._last_look <= asked_after:
                self._looks_begun += 1
                self._take(await self._process.storage.database.read(_rows))
                self._last_look = self._looks_begun

    def _take(self, rows: Sequence[Row]) -> None:
        gone, self._jobs, self._too_new = self._jobs, {}, set()
        for row in rows:
            if not (job := gone.pop((row.id, row.round), None)):
                try:
                    terms = Terms.model_validate_json(row.terms)
                except pydantic.ValidationError:
                    self._too_new.add(row.id)
                    continue
                job = Job(row, terms, ledger.Ledger(self._process, row.id, row.round, terms))
            job.row, self._jobs[row.id, row.round] = row, job
        for job in gone.values():
            job.over = True
            for work in job.work:
                work.cancel()


def _rows(connection: sql.Connection) -> Sequence[Row]:
    return connection.execute(_ACTIVE).all()
