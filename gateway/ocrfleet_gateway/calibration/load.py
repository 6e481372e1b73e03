"""Times pages under a steady load, and finds the load at which an engine is saturated.

A fixed number of pages is kept in flight before, during and after the ones that are timed. By Little's law throughput
is then that number over the mean time of a page, with no ramp at either end to correct for.
"""

import asyncio
import collections
import dataclasses
import itertools
import math
import statistics
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

from ocrfleet_gateway import result
from ocrfleet_gateway.calibration.subject import PageRef

Read = Callable[[PageRef], Awaitable[result.Page]]

SATURATED = 0.95
"""More pages in flight than give this share of the peak only make each of them slower."""


@dataclasses.dataclass(frozen=True)
class Timing:
    pages: dict[PageRef, result.Page]
    seconds: dict[PageRef, float]
    in_flight: int

    @property
    def pages_per_second(self) -> float:
        return self.in_flight / statistics.fmean(self.seconds.values())

    @property
    def median_seconds(self) -> float:
        return statistics.median(self.seconds.values())


async def steady(read: Read, pages: Sequence[PageRef], in_flight: int) -> Timing:
    """Time every page equally often: once, or as many times as it takes to time two in each slot."""
    clock = asyncio.get_running_loop().time
    # The first pages all start at once, which none does later.
    first = in_flight if in_flight > 1 else 0
    timed = range(first, first + len(pages) * math.ceil(2 * in_flight / len(pages)))
    turns = enumerate(itertools.cycle(pages))
    read_pages: dict[PageRef, result.Page] = {}
    seconds: dict[PageRef, list[float]] = collections.defaultdict(list)
    left = len(timed)

    async def keep_one_in_flight() -> None:
        nonlocal left
        while left:
            turn, page = next(turns)
            started = clock()
            answer = await read(page)
            if turn in timed:
                read_pages.setdefault(page, answer)
                seconds[page].append(clock() - started)
                left -= 1

    await _run([keep_one_in_flight() for _ in range(in_flight)], until=asyncio.FIRST_COMPLETED)
    return Timing(read_pages, {page: statistics.fmean(times) for page, times in seconds.items()}, in_flight)


async def once(read: Read, pages: Sequence[PageRef], in_flight: int) -> dict[PageRef, result.Page]:
    """Read each page, untimed."""
    waiting, read_pages = iter(pages), {}

    async def work() -> None:
        for page in waiting:
            read_pages[page] = await read(page)

    await _run([work() for _ in range(in_flight)], until=asyncio.FIRST_EXCEPTION)
    return read_pages


async def _run(workers: Iterable[Awaitable[None]], *, until: str) -> None:
    tasks = [asyncio.ensure_future(worker) for worker in workers]
    try:
        done, _ = await asyncio.wait(tasks, return_when=until)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


def next_level(rates: Mapping[int, float], ceiling: int) -> int | None:
    """Pages in flight to try next: double, up to the ceiling, until two steps together have gained nothing."""
    levels = sorted(rates)
    if not levels:
        return 1
    flat = len(levels) > 2 and knee(rates) <= levels[-3]
    return None if flat or levels[-1] >= ceiling else min(2 * levels[-1], ceiling)


def knee(rates: Mapping[int, float]) -> int:
    """The fewest pages in flight that saturate the engine."""
    return min(level for level, rate in rates.items() if rate >= SATURATED * max(rates.values()))
