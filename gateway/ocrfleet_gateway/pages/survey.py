"""Looks at a page once, and decides its facts and its layout.

A page is described from its text layer where a reader sees that text, and from its pixels where not.
"""

import dataclasses
import math

import numpy as np

from ocrfleet_crds import catalog
from ocrfleet_gateway import errors
from ocrfleet_gateway.pages import cuts, documents, ink, layout, pdf, pdf_facts, pdf_text, pixels, writing
from ocrfleet_gateway.pages.facts import PageFacts, Sizing
from ocrfleet_gateway.pages.ink import Ink
from ocrfleet_gateway.pages.layout import Layout, Sheet
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import WHOLE, Region, RenderSpec

MOST_TILES = 64
"""A strip as long as that many pages is a document that was never paginated."""
SMALLEST_SIDE = 8
SCAN_COVERAGE = 0.5
SPARSE_TEXT = 250
"""With fewer visible characters, the text may be only a stamp or a heading on a page that is really a picture."""


@dataclasses.dataclass(frozen=True)
class Survey:
    facts: PageFacts
    layout: Layout
    drawing: Array
    ink: Ink

    def layout_for(self, spec: RenderSpec) -> Layout:
        if not spec.split:
            return self.layout
        turns = self.layout.turns
        mask = pixels.turned(self.ink.mask, turns)
        parts = [part for region in self.layout.regions for part in cuts.halves(mask, region.turned(turns))]
        return dataclasses.replace(self.layout, regions=_inked(self.ink, parts, turns))


def survey(page: documents.Page) -> Survey:
    drawing = page.draw(WHOLE, *_drawing_size(page.sheet))
    grey = pixels.grey(drawing)
    if isinstance(page, pdf.Page):
        marked, found, blank = _of_pdf(page, drawing, grey)
    else:
        marked, blank = Ink(grey, photographed=True), ink.is_bare_paper(drawing)
        found = writing.Writing(scanned=True) if blank else writing.in_pixels(grey, page.sheet, scanned=True)

    plan = Layout(page.sheet, found.turns, _tiles(page.sheet, marked, found.turns))
    facts = PageFacts(
        dimensions=page.sheet.dimensions(plan.dpi(layout.SURVEY)),
        sizing={resolution: _sizing(plan, resolution, found.small_print) for resolution in catalog.Resolution},
        blank=blank,
        scanned=found.scanned,
        text_layer=found.text_layer,
        lines=found.lines,
        pictures=found.pictures,
        ink=marked.grid(),
        defects=found.defects,
        handwritten=found.handwritten,
        long_table=found.long_table,
        script=found.script,
        expected_tokens=0 if blank else found.expected_tokens,
    )
    return Survey(facts, plan, drawing, marked)


def _of_pdf(page: pdf.Page, drawing: Array, grey: Array) -> tuple[Ink, writing.Writing, bool]:
    coverage = pdf_facts.picture_coverage(page)
    marked = Ink(grey, photographed=coverage > SCAN_COVERAGE)
    stored = pdf_text.words(page.handle)
    painted = pdf_facts.painted(stored)
    pdf_facts.check_fonts(painted)
    words = pdf_facts.visible(page, painted, grey, marked)
    found = writing.in_text(page, words, marked)

    if words.lengths.sum() < SPARSE_TEXT:
        if not len(words) and (ink.is_bare_paper(drawing) if coverage > SCAN_COVERAGE else ink.is_uniform(drawing)):
            pdf_facts.check_pictures(page)
            return marked, writing.Writing(scanned=coverage > SCAN_COVERAGE), True
        if found.unexplained > 0.5:
            scanned = coverage > SCAN_COVERAGE or math.isfinite(page.sheet.native_dpi)
            seen = writing.in_pixels(
                grey, page.sheet, scanned=scanned, turns=found.turns if len(words) and not scanned else None
            )
            if scanned or not len(words):
                return marked, dataclasses.replace(seen, text_layer="untrusted" if len(stored) else "none"), False
            found = dataclasses.replace(
                found, handwritten=seen.handwritten, expected_tokens=max(found.expected_tokens, seen.expected_tokens)
            )
    return marked, found, False


def _drawing_size(sheet: Sheet) -> tuple[int, int]:
    """A strip is drawn whole at the scale of its tiles, since where to cut it is not known yet."""
    if not (length := sheet.tile_length):
        return Layout(sheet).sizes(layout.SURVEY)[0]
    if max(sheet.width, sheet.height) > MOST_TILES * length:
        raise errors.TooLargeError(
            f"The page is a strip more than {MOST_TILES} pages long; export it as separate pages.", code="page_too_long"
        )
    size = sheet.dimensions(min(layout.LONGEST_EDGE[layout.SURVEY.resolution] / length, sheet.native_dpi))
    return max(size.width, SMALLEST_SIDE), max(size.height, SMALLEST_SIDE)


def _tiles(sheet: Sheet, marked: Ink, turns: int) -> tuple[Region, ...]:
    if not (length := sheet.tile_length):
        return (WHOLE,)
    mask = pixels.turned(marked.mask, turns)
    parts = cuts.bands(mask, WHOLE, length / max(sheet.width, sheet.height), across=mask.shape[1] > mask.shape[0])
    return _inked(marked, parts, turns)


def _inked(marked: Ink, upright_parts: list[Region], turns: int) -> tuple[Region, ...]:
    """The parts as displayed, without the empty ones: a model asked to read nothing makes something up."""
    parts = [part.turned(-turns) for part in upright_parts]
    return tuple(
        part for part, has_ink in zip(parts, marked.touches(np.array(parts)), strict=True) if has_ink
    ) or tuple(parts)


def _sizing(plan: Layout, resolution: catalog.Resolution, small_print: float | None) -> Sizing:
    spec = dataclasses.replace(layout.SURVEY, resolution=resolution)
    sizes = plan.sizes(spec)
    return Sizing(sum(map(math.prod, sizes)), len(sizes), small_print and round(small_print * plan.dpi(spec), 1))
