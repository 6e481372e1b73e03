"""A job worker: the chores that it repeats, and how it starts and stops.

It waits for no database to start, and loads DBOS only once there is a job.
"""

import asyncio
import collections
import concurrent.futures
import contextlib
import functools
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

import sqlalchemy as sql
from opentelemetry import metrics

from ocrfleet_gateway import errors, scratch
from ocrfleet_gateway.jobs import copies, feeding, ledger, pacing, store
from ocrfleet_gateway.jobs.active import ActiveJobs
from ocrfleet_gateway.jobs.gate import Gate
from ocrfleet_gateway.jobs.reading import Tools
from ocrfleet_gateway.jobs.roster import Roster
from ocrfleet_gateway.jobs.runner import Runner
from ocrfleet_gateway.jobs.task import Task
from ocrfleet_gateway.service.process import Process
from ocrfleet_gateway.settings import ServiceSettings
from ocrfleet_gateway.telemetry import instruments

if TYPE_CHECKING:
    from ocrfleet_gateway.jobs.workflows import Workflows

logger = logging.getLogger(__name__)
T = TypeVar("T")

# How soon a job starts, and how soon one that is paused lets go of the engines.
_LOOK_SECONDS = 0.25
_REPORT_SECONDS, _TIDY_SECONDS, _ROLL_CALL_SECONDS = 0.5, 2, 60
# For pages on engines to finish, and then for each step that needs the database.
_DRAIN_SECONDS, _FAREWELL_SECONDS = 20, 5
_EXPORTS_AT_ONCE = 16


@contextlib.asynccontextmanager
async def running(process: Process, settings: ServiceSettings) -> AsyncIterator[None]:
    """It takes no more work once `process.stopping` is set. Leaving hands what is unfinished to other workers."""
    with scratch.folder("worker") as folder:
        worker = Worker(process, settings, copies.Copies(process, folder))
        chores = [asyncio.create_task(_repeat(chore, seconds)) for chore, seconds in worker.chores]
        try:
            yield
            await worker.drain()
        finally:
            for chore in chores:
                chore.cancel()
            await worker.leave()


class Worker:
    def __init__(self, process: Process, settings: ServiceSettings, local_copies: copies.Copies) -> None:
        self._process, self._copies = process, local_copies
        self._database, self._fleet = process.storage.database, process.pipeline.fleet
        self._jobs, self._gate = ActiveJobs(process), Gate(self._fleet)
        self._roster = Roster(self._database, settings.job_takeover, self._gate.in_pipeline)
        drawing = asyncio.Semaphore(process.pipeline.renderer.workers + 1)
        tools = Tools(process, local_copies, self._enqueue, drawing, asyncio.Semaphore(_EXPORTS_AT_ONCE))
        self._runner = Runner(tools, self._jobs, self._gate, self._roster)
        self._workflows: Workflows | None = None
        self._started = False
        self._looked = asyncio.Event()
        self._pages_left: dict[str, int] = {}
        instruments.meter.create_observable_gauge(
            "ocrfleet.job.pages_left",
            [lambda _: [metrics.Observation(left, {"tenant": name}) for name, left in self._pages_left.items()]],
            description="Estimated pages left in active jobs. Every worker reports the same.",
        )
        # Calls to DBOS block, and must not use up the threads that requests need.
        self._thread = concurrent.futures.ThreadPoolExecutor(1, "workflows")
        self.chores: list[tuple[Callable[[], Awaitable[None]], float]] = [
            (self._look, _LOOK_SECONDS),
            (self._feed, 0),
            (self._report, _REPORT_SECONDS),
            (self._take_over, _REPORT_SECONDS),
            (self._roll_call, _ROLL_CALL_SECONDS),
            (self._tidy, _TIDY_SECONDS),
            (lambda: store.erase(process.storage), _TIDY_SECONDS),
        ]

    async def drain(self) -> None:
        self._gate.closed = True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while any(load.running for load in self._gate.loads().values()):  # noqa: ASYNC110 (there is no event)
                    await asyncio.sleep(_LOOK_SECONDS)

    async def leave(self) -> None:
        self._gate.closed = True
        # It waits for a start that is under way, and cancels every task.
        await self._in_thread(self._stop)
        if self._started:
            with contextlib.suppress(TimeoutError, errors.UnavailableError):
                async with asyncio.timeout(_FAREWELL_SECONDS):
                    await asyncio.gather(*(work for job in self._jobs for work in job.work), return_exceptions=True)
                    await asyncio.gather(*(job.ledger.flush() for job in self._jobs))
                    await self._roster.report(left=True)
        self._thread.shutdown(wait=False)

    async def _look(self) -> None:
        """Follow the jobs: stop the work of those that stopped, and report the others as demand."""
        self._gate.closed |= self._process.stopping.is_set()
        await self._jobs.refresh()
        self._looked.set()
        self._copies.sweep()
        routes, loads = feeding.likely_routes(self._fleet, list(self._jobs)), self._gate.loads()
        in_pipelines = collections.Counter(self._gate.in_pipeline())
        for other in self._roster.others:
            in_pipelines.update(other.reading)
        before, self._fleet.backlog = self._fleet.backlog, feeding.backlog(self._fleet, routes, in_pipelines)
        if self._fleet.backlog.keys() - before.keys():
            self._fleet.demand_rose.set()
        self._pages_left = feeding.pages_left_by_tenant(routes)
        for job, route in routes.items():
            if job.row.status == "running" and (waiting := feeding.hindrance(job, route, loads.get(job))) != job.told:
                job.told = waiting
                ledger.unheeded(job.ledger.write(_note_waiting, waiting))

    async def _feed(self) -> None:
        """Once after each look, but apart from it: this may wait for DBOS, and a pause must not."""
        await self._looked.wait()
        self._looked.clear()
        if self._gate.closed or not (jobs := list(self._jobs)):
            return
        workflows = await self._start()
        for job in jobs:
            if job.row.status == "queued":
                await self._database.write(feeding.start, job, workflows.enqueue)
        routes, loads = feeding.likely_routes(self._fleet, jobs), self._gate.loads()
        ready = [job for job in jobs if not isinstance(routes[job], errors.OcrError)]
        supplies = [feeding.supply(job, loads.get(job)) for job in ready]
        counts = pacing.to_hand_out(supplies, workers=len(self._roster.others) + 1)
        for job, count in zip(ready, counts, strict=True):
            if count:
                await self._database.write(feeding.hand_out, job, count, workflows.enqueue)
        if any(counts) or any(job.row.status == "queued" for job in jobs):
            workflows.wake(ranges=False)
        if any(each.average_pages and each.average_pages > 1 for each in supplies):
            workflows.wake(ranges=True)

    async def _start(self) -> "Workflows":
        if not self._started or not self._workflows:
            await self._roster.report()
            loop = asyncio.get_running_loop()
            await self._in_thread(lambda: self._launch(loop))
            await self._roll_call()
        assert self._workflows
        return self._workflows

    def _launch(self, loop: asyncio.AbstractEventLoop) -> None:
        from ocrfleet_gateway.jobs.workflows import Workflows

        self._stop()
        self._workflows = Workflows(self._database, self._roster.id, loop, self._runner.run)
        self._workflows.start()
        self._started = True

    def _stop(self) -> None:
        if self._workflows:
            self._workflows.stop()

    async def _report(self) -> None:
        if self._workflows:
            await self._roster.report()

    async def _take_over(self) -> None:
        if not self._started or not (workflows := self._workflows):
            return
        for worker in await self._roster.stopped():
            handing = functools.partial(workflows.hand_over, worker.id, crashed=not worker.left, suspect=worker.suspect)
            if moved := await self._in_thread(handing):
                how = "has left" if worker.left else "is silent"
                logger.info("The worker %s %s, and its %d tasks are queued again.", worker.id, how, moved)
            await self._roster.strike_off(worker)

    async def _roll_call(self) -> None:
        if self._started and self._workflows:
            await self._roster.expect(await self._in_thread(self._workflows.holders))

    async def _tidy(self) -> None:
        if self._started and self._workflows:
            await self._in_thread(self._workflows.tidy)

    def _enqueue(self, connection: sql.Connection, tasks: Iterable[Task]) -> None:
        assert self._workflows
        self._workflows.enqueue(connection, tasks)

    async def _in_thread(self, call: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, call)


def _note_waiting(batch: ledger.Batch, reason: str | None) -> None:
    batch.columns["waiting"] = reason


async def _repeat(chore: Callable[[], Awaitable[None]], seconds: float) -> None:
    while True:
        try:
            await chore()
        except (errors.UnavailableError, sql.exc.OperationalError):
            pass  # The database says once that it is away.
        except Exception:
            logger.exception("A chore of the job worker failed, and will be tried again")
            await asyncio.sleep(_TIDY_SECONDS)
        await asyncio.sleep(seconds)
