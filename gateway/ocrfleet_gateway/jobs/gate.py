"""Holds a worker's tasks until the engines have use for them. `pacing` decides; this counts and waits."""

import asyncio
import collections
import contextlib
import dataclasses
from collections.abc import AsyncIterator

from ocrfleet_gateway.fleet.backlog import Backlog
from ocrfleet_gateway.fleet.fleet import Fleet
from ocrfleet_gateway.jobs import pacing
from ocrfleet_gateway.jobs.active import Job

# A page starts on an engine with no event to notice it by.
_LOOK_SECONDS = 0.05


@dataclasses.dataclass(eq=False)
class Turn:
    pages: int
    """What the task counts for while it is not in the pipeline."""
    backlog: Backlog | None = None
    """Set while it is."""
    admitted: asyncio.Event = dataclasses.field(default_factory=asyncio.Event)


class Gate:
    def __init__(self, fleet: Fleet) -> None:
        self.closed = False
        self._fleet = fleet
        self._waiting: dict[Job, dict[Turn, None]] = {}
        self._admitted: dict[Job, dict[Turn, None]] = {}
        self._timer: asyncio.TimerHandle | None = None

    @contextlib.asynccontextmanager
    async def turn(self, job: Job, pages: int) -> AsyncIterator[Turn]:
        self._waiting.setdefault(job, {})[turn := Turn(pages)] = None
        self._look_soon()
        try:
            await turn.admitted.wait()
            yield turn
        finally:
            _remove(self._admitted if turn.admitted.is_set() else self._waiting, job, turn)

    def loads(self) -> dict[Job, pacing.Load]:
        on_engines = collections.Counter(
            claim.claimant for pool in self._fleet.pools.values() for claim in pool.running
        )
        loads = {}
        for job in self._admitted | self._waiting:
            running = stock = 0
            for turn in self._admitted.get(job, ()):
                unfinished = turn.backlog.unfinished if turn.backlog else turn.pages
                started = min(on_engines[turn.backlog.claimant], unfinished) if turn.backlog else 0
                running, stock = running + started, stock + unfinished - started
            loads[job] = pacing.Load(job.lane, running, stock, sum(turn.pages for turn in self._waiting.get(job, ())))
        return loads

    def in_pipeline(self) -> dict[str, int]:
        """Pages that the fleet already counts as demand, by job."""
        return {
            job.id: sum(turn.backlog.unfinished for turn in turns if turn.backlog)
            for job, turns in self._admitted.items()
        }

    def _look_soon(self) -> None:
        if self._waiting and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_LOOK_SECONDS, self._admit)

    def _admit(self) -> None:
        self._timer = None
        found = self.loads()
        jobs, loads = list(found), list(found.values())
        while not self.closed and (place := pacing.next_to_admit(loads)) is not None:
            job, load = jobs[place], loads[place]
            _remove(self._waiting, job, turn := next(iter(self._waiting[job])))
            self._admitted.setdefault(job, {})[turn] = None
            turn.admitted.set()
            loads[place] = load._replace(stock=load.stock + turn.pages, reserve=load.reserve - turn.pages)
        self._look_soon()


def _remove(turns: dict[Job, dict[Turn, None]], job: Job, turn: Turn) -> None:
    del turns[job][turn]
    if not turns[job]:
        del turns[job]
