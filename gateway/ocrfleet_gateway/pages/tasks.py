"""What the renderer asks of a worker."""

import hashlib
from collections.abc import Sequence

from ocrfleet_crds import catalog
from ocrfleet_gateway.geometry import Box
from ocrfleet_gateway.pages import documents, original, pixels, survey
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.pages.layout import Layout
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import WHOLE, Likely, Raster, Region, RenderSpec, Tile
from ocrfleet_gateway.pages.source import Limits, Source


def count_pages(source: Source, limits: Limits) -> int:
    with documents.opened(source, limits) as document:
        return document.page_count


def inspect(source: Source, limits: Limits, index: int, likely: Likely) -> tuple[PageFacts, Layout, Raster | None]:
    with documents.page(source, limits, index) as page:
        found = survey.survey(page)
        if likely is None or found.facts.blank:
            return found.facts, found.layout, None
        spec = likely(found.facts) if callable(likely) else likely
        return found.facts, found.layout, _raster(page, found.layout_for(spec), spec, found.drawing)


def render(source: Source, limits: Limits, index: int, spec: RenderSpec, layout: Layout | None) -> Raster:
    with documents.page(source, limits, index) as page:
        if layout and not spec.split:
            return _raster(page, layout, spec)
        found = survey.survey(page)
        return _raster(page, found.layout_for(spec), spec, found.drawing)


def crop(
    source: Source,
    limits: Limits,
    index: int,
    boxes: Sequence[Box],
    resolution: catalog.Resolution,
    layout: Layout | None,
) -> list[str]:
    with documents.page(source, limits, index) as page:
        dpi = (layout or survey.survey(page).layout).dpi(RenderSpec(resolution, unit=1))
        # A box may have no area, and there is no such JPEG.
        regions = (Region.of(Box(x1, y1, max(x2, x1 + 1), max(y2, y1 + 1))) for x1, y1, x2, y2 in boxes)
        return [pixels.data_url("image/jpeg", _jpeg(page, region, dpi)).decode() for region in regions]


def preview(source: Source, limits: Limits, index: int, longest_edge: int) -> bytes:
    with documents.page(source, limits, index) as page:
        return _jpeg(page, WHOLE, longest_edge / max(page.sheet.width, page.sheet.height))


def _jpeg(page: documents.Page, region: Region, dpi: float) -> bytes:
    width, height = page.sheet.width * region.width, page.sheet.height * region.height
    dpi = min(dpi, pixels.JPEG_LONGEST_EDGE / max(width, height))
    return pixels.jpeg(page.draw(region, max(round(width * dpi), 1), max(round(height * dpi), 1)))


def _raster(page: documents.Page, layout: Layout, spec: RenderSpec, drawing: Array | None = None) -> Raster:
    tiles = []
    digest = hashlib.sha256(repr((layout.regions, layout.turns)).encode())
    for region, (width, height) in zip(layout.regions, layout.sizes(spec), strict=True):
        if drawing is None or region != WHOLE or drawing.shape[:2] != (height, width):
            drawn = page.draw(region, width, height)
        else:
            drawn = drawing
        upright = pixels.turned(drawn, layout.turns)
        jpeg = None if layout.turns else page.stored_jpeg(width, height)
        jpeg = jpeg and original.matching(jpeg, upright)
        digest.update(image := jpeg or pixels.png(upright))
        data_url = pixels.data_url("image/jpeg" if jpeg else "image/png", image)
        tiles.append(Tile(data_url, upright.shape[1], upright.shape[0], region, layout.turns))
    return Raster(spec, tuple(tiles), layout.sheet.dimensions(layout.dpi(spec)), digest.digest(), layout.warnings)
