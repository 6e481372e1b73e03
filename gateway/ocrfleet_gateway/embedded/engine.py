"""One image to its reading, on as many threads as the process has CPUs."""

import asyncio
import concurrent.futures
import math
from collections.abc import Callable
from typing import TypeVar

from ocrfleet_gateway import cpus
from ocrfleet_gateway.embedded import answer, layout, ocr, pictures
from ocrfleet_gateway.embedded.boxes import Pixels
from ocrfleet_gateway.embedded.lines import Line, Word

_T = TypeVar("_T")

MAX_THREADS = 16
"""A page has too few lines to keep more of them busy."""


class Engine:
    def __init__(self) -> None:
        self.threads = min(cpus.usable(), MAX_THREADS)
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
