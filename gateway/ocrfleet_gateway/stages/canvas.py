"""One page's pixels, drawn when they are needed and kept only while an engine is about to take them."""

import asyncio
import itertools
from collections.abc import Callable

from ocrfleet_crds.catalog import Resolution
from ocrfleet_gateway.document import Document
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.pages.raster import Likely, Raster, RenderSpec
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.routing.forecast import Forecast
from ocrfleet_gateway.routing.needs import Need
from ocrfleet_gateway.routing.routes import Route
from ocrfleet_gateway.telemetry.instruments import tracer


def spec_for(route: Route, *, split: bool = False) -> RenderSpec:
    return RenderSpec(route.resolution, route.model.unit, split)


def forecast(route_for: Callable[[Need], Route]) -> Forecast:
    kinds = itertools.product(Resolution, (False, True))
    return Forecast({kind: spec_for(route_for(Need(*kind, reason=""))) for kind in kinds})


class Canvas:
    def __init__(self, renderer: Renderer, document: Document, index: int) -> None:
        self._renderer, self._document, self._index = renderer, document, index
        self._raster: Raster | None = None
        self._lock = asyncio.Lock()

    async def inspect(self, likely: Likely) -> PageFacts:
        with tracer.start_as_current_span("render", attributes={"inspection": True}):
            async with self._document.drawing:
                facts, self._raster = await self._renderer.inspect(self._document.source, self._index, likely)
        return facts

    async def draw(self, spec: RenderSpec) -> Raster:
        async with self._lock:
            if self._raster is None or self._raster.spec != spec:
                with tracer.start_as_current_span("render", attributes={"resolution": spec.resolution.value}):
                    async with self._document.drawing:
                        self._raster = await self._renderer.render(self._document.source, self._index, spec)
            return self._raster

    def wipe(self) -> None:
        """Give up the pixels for a long wait. Drawing again is cheaper than a gateway full of waiting images."""
        self._raster = None
