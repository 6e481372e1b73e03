"""Decides what one page gets: which of its old text goes, and which lines are laid over it. Runs in a page worker."""

import collections
import dataclasses
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from ocrfleet_gateway import geometry, result
from ocrfleet_gateway.export import content, notes, passages, prose
from ocrfleet_gateway.export.pdf import scans, typesetting
from ocrfleet_gateway.grounding import flow, tables
from ocrfleet_gateway.pages import documents, pdf, pdf_facts, pdf_objects, pdf_text, pixels, survey
from ocrfleet_gateway.pages.raster import WHOLE, Region
from ocrfleet_gateway.pages.source import Limits, Source

Matrix = tuple[float, float, float, float, float, float]
Removal = Literal["nothing", "invisible", "all"]

# An old layer knows where each word is, so it stays if it is as good as the reading, near enough.
GOOD_LAYER = 0.95
# Text that is drawn cannot be removed. A block whose words it has already would only be found twice.
ALREADY_THERE = 0.6
_WORD = re.compile(rf"{flow.UNSPACED.pattern}|(?:(?!{flow.UNSPACED.pattern})\w)++")


@dataclasses.dataclass
class Plan:
    index: int
    to_page: Matrix = (1, 0, 0, 1, 0, 0)
    """From 0-1 on the page as displayed to the page's own coordinates."""
    lines: Sequence[typesetting.Line] = ()
    removal: Removal = "nothing"
    note: str | None = None
    scan: scans.Scan | None = None
    """For a frame of an image file, which has to become a page."""

    @property
    def changes_something(self) -> bool:
        return bool(self.lines or self.note or self.scan or self.removal != "nothing")


@dataclasses.dataclass(frozen=True)
class _Print:
    """What is printed in one box."""

    region: Region
    body: str | tables.Grid

    @property
    def text(self) -> str:
        if isinstance(self.body, str):
            return self.body
        return " ".join(prose.printed_cell(cell.markup) for row in self.body.written for cell in row)


def describe(source: Source, limits: Limits) -> tuple[int, bool]:
    """How many pages the source has, and whether it is a PDF."""
    with documents.opened(source, limits) as document:
        return document.page_count, isinstance(document, pdf.Document)


def make(source: Source, limits: Limits, index: int, reading: result.Page | None, folder: Path) -> Plan:
    """`reading` is None for a frame that was not read."""
    plan = Plan(index, note=notes.failed_page(reading) if reading and reading.status == "failed" else None)
    prints = list(_prints(reading)) if reading else []
    with documents.page(source, limits, index) as page:
        if isinstance(page, pdf.Page):
            plan.to_page = _inverse(pdf_objects.display_matrix(page.handle).get())
        else:
            plan.scan = scans.store(page, source.path, folder / f"{index}.image")
            width, height = plan.scan.points
            plan.to_page = (width, 0, 0, -height, 0, height)
        if prints:
            found = survey.survey(page)
            if isinstance(page, pdf.Page):
                plan.removal, prints = _against_old_text(page, found, prints, is_whole=not plan.note)
            plan.lines = list(_lines(prints, found))
    return plan


def _inverse(matrix: Matrix) -> Matrix:
    (a, b, _), (c, d, _), (e, f, _) = np.linalg.inv(np.c_[np.reshape(matrix, (3, 2)), (0, 0, 1)]).tolist()
    return a, b, c, d, e, f


def _prints(reading: result.Page) -> Iterator[_Print]:
    unplaced: list[str] = []
    for piece in content.of_page(reading):
        if piece.generated:
            continue
        region = Region.of(piece.box or geometry.WHOLE_PAGE)
        bodies = passages.Passage([piece]).parts
        if piece.box and isinstance(grid := bodies[0], tables.Grid) and len(bodies) == 1 and not grid.caption:
            yield _Print(region, grid)
        elif text := " ".join(map(_printed, bodies)).strip():
            if piece.box:
                yield _Print(region, text)
            else:
                unplaced.append(text)
    if unplaced:
        yield _Print(WHOLE, " ".join(unplaced))


def _printed(body: str | tables.Grid) -> str:
    if isinstance(body, str):
        return prose.plain(body, as_printed=True)
    return f"{prose.printed_cell(body.caption)} {_Print(WHOLE, body).text}"


def _against_old_text(
    page: pdf.Page, found: survey.Survey, prints: list[_Print], *, is_whole: bool
) -> tuple[Removal, list[_Print]]:
    stored = pdf_text.words(page.handle)
    if not len(stored):
        return "nothing", prints
    if found.facts.text_layer == "trusted":
        # Its text is good, but a scan pasted into the page has none.
        pictures = [picture.region.box() for picture in page.contents.pictures]
        return "nothing", [each for each in prints if _is_in(each.region, pictures) and not _words_in(each, stored)]
    if not is_whole:
        # Part of a reading cannot stand in for a layer that covers the whole page.
        return "nothing", [each for each in prints if not _has_words_of(each, stored)]

    read, old = _bag(" ".join(each.text for each in prints)), _bag(stored.text)
    if (read & old).total() >= GOOD_LAYER * max(read.total(), old.total()):
        return "nothing", []
    drawn = pdf_facts.visible(page, pdf_facts.painted(stored), pixels.grey(found.drawing), found.ink)
    missing = [each for each in prints if not _has_words_of(each, drawn)]
    if len(drawn) == len(stored):
        return "nothing", missing
    return "all" if not len(drawn) and _shows_no_text(page, *found.drawing.shape[1::-1]) else "invisible", missing


def _shows_no_text(page: pdf.Page, width: int, height: int) -> bool:
    with_text, without = (
        page.draw_without(left_out, WHOLE, width, height) for left_out in (set(), set(page.contents.texts))
    )
    return np.array_equal(with_text, without)


def _is_in(region: Region, boxes: Sequence[geometry.Box]) -> bool:
    box = region.box()
    return sum(map(box.shared_area, boxes)) > 0.8 * box.area


def _words_in(printed: _Print, words: pdf_text.Words) -> str:
    inside = ((words.middles >= printed.region[:2]) & (words.middles <= printed.region[2:])).all(axis=1)
    spans = zip(words.starts[inside].tolist(), words.ends[inside].tolist(), strict=True)
    # A long word is measured in pieces, with no space between them.
    return "".join(words.text[start:end] + " " * words.text[end : end + 1].isspace() for start, end in spans)


def _has_words_of(printed: _Print, drawn: pdf_text.Words) -> bool:
    read = _bag(printed.text)
    return (read & _bag(_words_in(printed, drawn))).total() > ALREADY_THERE * read.total()


def _bag(text: str) -> collections.Counter[str]:
    return collections.Counter(_WORD.findall(unicodedata.normalize("NFKC", text).casefold()))


def _lines(prints: Sequence[_Print], found: survey.Survey) -> Iterator[typesetting.Line]:
    grey = pixels.grey(found.drawing)
    for printed in prints:
        area = typesetting.Area.of(grey, printed.region, found.layout.turns)
        if isinstance(printed.body, str):
            yield from typesetting.paragraph(printed.body, area)
        else:
            yield from typesetting.table(printed.body, area)
