"""Looks at a page once, and decides its facts and its layout.

A page is described from its text layer where a reader sees that text, and from its pixels where not.
"""

import dataclasses
import itertools
import math
from typing import Literal

import numpy as np

from ocrfleet_crds import catalog
from ocrfleet_gateway import errors
from ocrfleet_gateway.pages import blank, cuts, documents, layout, pdf, pdf_facts, pdf_text, pixels, writing
from ocrfleet_gateway.pages.facts import PageFacts, Sizing
from ocrfleet_gateway.pages.ink import Ink
from ocrfleet_gateway.pages.layout import Layout, Sheet
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import WHOLE, Region, RenderSpec
from ocrfleet_gateway.pages.source import damaged
from ocrfleet_gateway.pages.writing import Writing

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
        parts = [part for region in self.layout.regions for part in cuts.split(mask, region.turned(turns))]
        return dataclasses.replace(self.layout, regions=_inked(self.ink, parts, turns))


def survey(page: documents.Page) -> Survey:
    drawing = page.draw(WHOLE, *_drawing_size(page.sheet))
    grey = pixels.grey(drawing)
    if isinstance(page, pdf.Page):
        marked, found = _of_pdf(page, drawing, grey)
    else:
        marked, found = _of_image(page, drawing, grey)

    plan = Layout(page.sheet, found.turns, _tiles(page.sheet, marked, found.turns), found.warnings)
    facts = PageFacts(
        dimensions=page.sheet.dimensions(plan.dpi(layout.SURVEY)),
        sizing={resolution: _sizing(plan, resolution, found.small_print) for resolution in catalog.Resolution},
        blank=found.blank,
        scanned=found.scanned,
        text_layer=found.text_layer,
        lines=found.lines,
        pictures=found.pictures,
        ink=marked.grid(),
        defects=found.defects,
        handwritten=found.handwritten,
        long_table=found.long_table,
        script=found.script,
        expected_tokens=0 if found.blank else found.expected_tokens,
    )
    return Survey(facts, plan, drawing, marked)


def _of_image(page: documents.Page, drawing: Array, grey: Array) -> tuple[Ink, Writing]:
    marked = Ink(grey, photographed=True)
    if blank.is_bare_paper(page, drawing):
        return marked, Writing(blank=True, scanned=True)
    return marked, writing.Picture(grey, page.sheet).writing(scanned=True)


def _of_pdf(page: pdf.Page, drawing: Array, grey: Array) -> tuple[Ink, Writing]:
    is_picture = pdf_facts.picture_coverage(page) > SCAN_COVERAGE
    marked = Ink(grey, photographed=is_picture)
    stored = pdf_text.words(page.handle)
    painted = pdf_facts.painted(stored)
    warnings = page.warnings + pdf_facts.check_fonts(painted, marked)
    words = pdf_facts.visible(page, painted, grey, marked)
    in_text = writing.in_text(page, words, marked)
    warnings += pdf_facts.check_substitutes(words) if in_text.text_layer == "untrusted" else ()
    in_text = dataclasses.replace(in_text, warnings=warnings)
    characters = int(words.lengths.sum())
    # Nothing was drawn, or only a stamp on what should be a scan.
    is_suspect = (is_picture and in_text.unexplained == 0) if characters else blank.is_uniform(drawing)
    if is_suspect and characters < SPARSE_TEXT and not page.is_intact:
        raise damaged("page")
    if in_text.unexplained < 0.5 or (characters >= SPARSE_TEXT and not is_picture):
        return marked, in_text

    if not (len(words) or page.warnings) and (
        blank.is_bare_paper(page, drawing) if is_picture else blank.is_uniform(drawing)
    ):
        return marked, Writing(blank=True, scanned=is_picture)
    picture = writing.Picture(grey, page.sheet)
    # A scan with a line stamped on it has far more writing than its text layer. A slide with a backdrop has not.
    scanned = math.isfinite(page.sheet.native_dpi) or (is_picture and picture.letters >= 1.5 * characters)
    if scanned or not len(words):
        layer: Literal["none", "untrusted"] = "untrusted" if len(stored) else "none"
        return marked, dataclasses.replace(picture.writing(scanned=scanned), text_layer=layer, warnings=warnings)
    if picture.letters < characters:
        return marked, in_text
    seen = picture.writing(scanned=False, turns=in_text.turns)
    tokens = max(in_text.expected_tokens, seen.expected_tokens)
    return marked, dataclasses.replace(in_text, handwritten=seen.handwritten, expected_tokens=tokens)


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
    return tuple(itertools.compress(parts, marked.touches(np.array(parts)))) or tuple(parts)


def _sizing(plan: Layout, resolution: catalog.Resolution, small_print: float | None) -> Sizing:
    spec = dataclasses.replace(layout.SURVEY, resolution=resolution)
    sizes = plan.sizes(spec)
    return Sizing(sum(map(math.prod, sizes)), len(sizes), small_print and round(small_print * plan.dpi(spec), 1))
