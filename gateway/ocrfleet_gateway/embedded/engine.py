"""One image to its reading, on as many threads as the process has CPUs."""

import asyncio
import concurrent.futures
import contextlib
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from ocrfleet_gateway.embedded import answer, layout, ocr, pictures
from ocrfleet_gateway.embedded.boxes import Pixels
from ocrfleet_gateway.embedded.lines import Line, Word

_T = TypeVar("_T")

MAX_THREADS = 16
"""A page has too few lines to keep more of them busy."""


def usable_cpus(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """A container sees its host's cores, and is throttled if it runs more threads than its quota."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError):
            quota, period = " ".join((cgroup / name).read_text() for name in files).split()
            if quota.isdigit():
                cpus = min(cpus, math.ceil(int(quota) / int(period)))
    return cpus


class Engine:
    def __init__(self) -> None:
        self.threads = min(usable_cpus(), MAX_THREADS)
        self.steps = 0
        """Pieces of work finished, over all pages. It stands still if the engine is stuck."""
        self._ocr = ocr.Ocr()
        self._pool = concurrent.futures.ThreadPoolExecutor(self.threads)
        # Detection is under a quarter of a page's work, and takes 600 MB for a large page.
        self._detectors = asyncio.Semaphore(math.ceil(self.threads / 4))

    async def run(self, work: Callable[..., _T], *arguments: object) -> _T:
        done = await asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)
        self.steps += 1
        return done

    async def read(self, page: Pixels, *, grounding: bool) -> list[Word]:
        """Cancelling this drops the lines that have not been started."""
        async with self._detectors:
            quads, strays = await self.run(self._ocr.detect, page)
        skew = ocr.skew(quads)
        lines = await asyncio.gather(
            *(self.run(self._ocr.recognise, page, quad, skew) for quad in quads),
            *(self.run(self._ocr.recognise_stray, page, quad, skew) for quad in strays),
        )
        return await self.run(_write, page, [line for line in lines if line], grounding)


def _write(page: Pixels, lines: list[Line], grounding: bool) -> list[Word]:
    height, width = page.shape[:2]
    lines = ocr.without_stray_ideographs(lines)
    blocks = layout.blocks(lines, height, pictures.find(page, lines))
    return list(answer.grounding(blocks, width, height) if grounding else answer.plain(blocks))
