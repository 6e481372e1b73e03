"""The gateway's way to a document's pages. All decoding happens in workers, so a bad page fails alone."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar, cast

import cachetools

from ocrfleet_crds import catalog
from ocrfleet_gateway import cpus, errors
from ocrfleet_gateway.geometry import Box
from ocrfleet_gateway.pages import pool
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.pages.layout import Layout
from ocrfleet_gateway.pages.raster import Likely, Raster, RenderSpec
from ocrfleet_gateway.pages.source import Fingerprint, Limits, Source

logger = logging.getLogger(__name__)
T = TypeVar("T")

MOST_WORKERS = 8
"""Eight draw more pages than one gateway process can stream."""
REMEMBERED_LAYOUTS = 1024
"""More than the pages that are between their inspection and their last reading at any moment."""
DEFAULT_LIMITS = Limits()


class Renderer:
    def __init__(self, limits: Limits = DEFAULT_LIMITS, workers: int | None = None) -> None:
        self.limits = limits
        self.workers = workers or min(cpus.usable(), MOST_WORKERS)
        self._pool = pool.Pool(limits, self.workers)
        self._layouts: cachetools.LRUCache[tuple[Fingerprint, int], Layout] = cachetools.LRUCache(REMEMBERED_LAYOUTS)

    async def __aenter__(self) -> Self:
        self._pool.warm()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._pool.close()

    async def count_pages(self, source: Source) -> int:
        """Open a document, or refuse it: empty, damaged, locked, unsupported or too large."""
        return cast(int, await self._task("count_pages", source))

    async def inspect(self, source: Source, index: int, likely: Likely) -> tuple[PageFacts, Raster | None]:
        """A page's facts and, unless it is blank, its raster at the spec that it will likely be read at."""
        key = source.fingerprint(), index
        facts, self._layouts[key], raster = await self._task("inspect", source, index, likely)
        return facts, raster

    async def render(self, source: Source, index: int, spec: RenderSpec) -> Raster:
        layout = self._layouts.get((source.fingerprint(), index))
        return cast(Raster, await self._task("render", source, index, spec, layout))

    async def crop(self, source: Source, index: int, boxes: Sequence[Box], resolution: catalog.Resolution) -> list[str]:
        """Parts of the page as displayed, as JPEG data URIs."""
        layout = self._layouts.get((source.fingerprint(), index))
        return cast(list[str], await self._task("crop", source, index, boxes, resolution, layout))

    async def preview(self, source: Source, index: int, longest_edge: int) -> bytes:
        """A JPEG of the page as displayed."""
        return cast(bytes, await self._task("preview", source, index, longest_edge))

    async def run(self, function: Callable[..., T], *arguments: object) -> T:
        """Call a module-level function in a worker, under the limits of one page."""
        return cast(T, await self._pool.call(function, *arguments))

    async def _task(self, name: str, source: Source, *arguments: object) -> Any:
        source = Source(source.path.absolute(), source.password)
        try:
            return await self._pool.call(f"ocrfleet_gateway.pages.tasks:{name}", source, self.limits, *arguments)
        except errors.OcrError:
            raise
        except Exception as error:
            logger.exception("A page could not be rendered")
            raise errors.UnreadableDocumentError(
                "The page could not be rendered; export it again, or send it as an image.", code="render_failed"
            ) from error
