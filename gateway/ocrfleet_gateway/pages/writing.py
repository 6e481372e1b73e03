"""Describes what is written on a page, from its text layer or from its pixels."""

import dataclasses
import re
from typing import Literal

import numpy as np

from ocrfleet_gateway.geometry import SCALE, Box
from ocrfleet_gateway.pages import ink, marks, orientation, pdf, pdf_text, pixels, quality, tables, text_layer
from ocrfleet_gateway.pages.facts import TextLine
from ocrfleet_gateway.pages.layout import Sheet
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import Region

CHARACTERS_PER_TOKEN, CHARACTERS_PER_EM = 3.8, 2.2
TOKENS_PER_LINE, TOKENS_PER_CELL, TOKENS_PER_PAGE = 4, 6, 40
"""For the markers that open each block, and for a table's HTML."""
MOST_IMAGES = 64
SMALLEST_IMAGE = 8
"""In pixels of the ink mask: about the height of a line."""
SAMPLE_PIXELS = 3_000_000
"""Of a long strip, this much is enough to judge the writing by."""
_ONE_TOKEN_EACH = re.compile("[0-9\u2e80-\ud7ff]")


@dataclasses.dataclass(frozen=True)
class Writing:
    """The fields of `PageFacts` that have the same names, and a few more."""

    turns: int = 0
    small_print: float | None = None
    """In inches."""
    unexplained: float = 1.0
    """The share of the ink that is neither a rule nor the text layer's."""
    warnings: tuple[str, ...] = ()
    blank: bool = False
    scanned: bool = False
    text_layer: Literal["none", "untrusted", "trusted"] = "none"
    lines: tuple[TextLine, ...] = ()
    pictures: tuple[Box, ...] = ()
    defects: tuple[str, ...] = ()
    handwritten: bool = False
    long_table: bool = False
    script: Literal["latin", "other", "unknown"] = "unknown"
    expected_tokens: int = TOKENS_PER_PAGE


def in_text(page: pdf.Page, words: pdf_text.Words, marked: ink.Ink) -> Writing:
    if not len(words):
        return Writing()
    sheet = page.sheet
    texts, regions, sizes = text_layer.lines(words, sheet)
    turns, small_print = text_layer.turns(words), text_layer.small_print(texts, sizes)
    rows, cells = tables.cells(_upright_inches(regions, sheet, turns), float(np.median(sizes)))
    # Only the ends of words were measured, and a letter between them may reach higher or lower.
    reach = sizes[:, None] / (sheet[:2] * 2) * [-1, -1, 1, 1]
    covered, regions = regions + 0.45 * reach, regions + 0.1 * reach

    for typed, region in pdf_text.typed_in(page.handle):
        if marked.touches(np.array([region]))[0] and region.box().area:
            texts.append(typed)
            covered, regions = np.vstack([covered, region]), np.vstack([regions, region])
    text = "\n".join(texts)
    trusted = text_layer.is_believable(words, text, sheet)

    rest = marked.outside(covered)
    return Writing(
        turns=turns,
        small_print=small_print,
        unexplained=np.count_nonzero(rest) / max(marked.total, 1),
        text_layer="trusted" if trusted else "untrusted",
        lines=_lines(texts, regions) if trusted else (),
        pictures=_pictures(_large_images(page, rest.shape), ink.clusters(rest), regions),
        long_table=rows >= tables.LONG_TABLE_ROWS,
        script=script if (script := text_layer.script(text)) == "other" or trusted else "unknown",
        expected_tokens=_tokens(len(text), len(texts), cells) + len(_ONE_TOKEN_EACH.findall(text)) * 3 // 4,
    )


class Picture:
    """A page that only its pixels can describe."""

    def __init__(self, grey: Array, sheet: Sheet) -> None:
        self._sample = _busiest_part(grey)
        self._samples_per_page = grey.size / self._sample.size
        self._dpi = max(grey.shape) / max(sheet.width, sheet.height)
        self._marks = marks.Marks(self._sample)

    @property
    def letters(self) -> float:
        return len(self._marks.letters) * self._samples_per_page if self._marks.is_writing else 0

    def writing(self, *, scanned: bool, turns: int | None = None) -> Writing:
        """`turns` is given when the page's text has already settled it."""
        turns = orientation.turns(self._marks) if turns is None else turns
        found = marks.Marks(pixels.turned(self._sample, turns)) if turns else self._marks
        if not found.is_writing or not len(lines := found.rows):
            return Writing(turns=turns, scanned=scanned)

        em = found.glyph_size * marks.GLYPHS_PER_EM
        rows, cells = tables.cells(lines, em)
        characters = np.sum(lines[:, 2] - lines[:, 0]) / em * CHARACTERS_PER_EM
        return Writing(
            turns=turns,
            small_print=em / self._dpi,
            scanned=scanned,
            defects=quality.defects(found) if scanned else (),
            handwritten=quality.is_handwritten(found),
            long_table=rows >= tables.LONG_TABLE_ROWS,
            expected_tokens=int(_tokens(characters, len(lines), cells) * self._samples_per_page),
        )


def _tokens(characters: float, lines: int, cells: int) -> int:
    return int(TOKENS_PER_PAGE + characters / CHARACTERS_PER_TOKEN + lines * TOKENS_PER_LINE + cells * TOKENS_PER_CELL)


def _busiest_part(grey: Array) -> Array:
    parts = np.array_split(grey, grey.size // SAMPLE_PIXELS + 1, axis=int(np.argmax(grey.shape)))
    return max(parts, key=lambda part: part[::8, ::8].std())


def _upright_inches(regions: Array, sheet: Sheet, turns: int) -> Array:
    """Tables look the same upside down, so swapping the axes will do."""
    inches: Array = regions * (sheet[:2] * 2)
    return inches[:, marks.TRANSPOSED] if turns % 2 else inches


def _lines(texts: list[str], regions: Array) -> tuple[TextLine, ...]:
    edges = regions.clip(0, 1) * SCALE
    boxes = np.hstack([np.floor(edges[:, :2]), np.ceil(edges[:, 2:])]).astype(int).tolist()
    lines = zip(map(text_layer.cleaned, texts), boxes, strict=True)
    return tuple(TextLine(text, Box(*box)) for text, box in lines if text)


def _large_images(page: pdf.Page, shape: tuple[int, ...]) -> list[Region]:
    """Some programs draw every dash of a rule as an image."""
    regions = (picture.region for picture in page.contents.pictures)
    large = (region for region in regions if min(region.width * shape[1], region.height * shape[0]) >= SMALLEST_IMAGE)
    return sorted(large, key=lambda region: -region.width * region.height)[:MOST_IMAGES]


def _pictures(images: list[Region], drawings: list[Region], lines: Array) -> tuple[Box, ...]:
    """An image with most of the page's text on it is a backdrop: only what is drawn in it counts."""
    x, y = ((lines[:, :2] + lines[:, 2:]) / 2).T
    figures = [
        image.box()
        for image in images
        if np.mean((x > image.left) & (x < image.right) & (y > image.top) & (y < image.bottom)) < 0.5
    ]
    boxes = (drawing.box() for drawing in drawings)
    return (*figures, *(box for box in boxes if all(box.shared_area(figure) < 0.8 * box.area for figure in figures)))
