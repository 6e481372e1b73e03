"""Lays a block's text over the lines that are printed in its box.

The model gives one box a block. The lines, and a table's rows and columns, are found in the page's ink. Where the ink
does not fit the text, the box is shared out evenly. Either way the text stays inside its box.
"""

import bisect
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ocrfleet_gateway.export import prose
from ocrfleet_gateway.export.pdf import direction, font
from ocrfleet_gateway.grounding import flow, tables
from ocrfleet_gateway.pages import pixels
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import Region

LINE_SPACING = 1.25
# Ink is believed to be this text if it is between these shares of the length that the text would have.
_PLAUSIBLE = (0.4, 2.5)
_FAINTEST_PRINT = 40
# Nothing is drawn in letters this many pixels long but a rule.
_RULE_PIXELS = 60
# Extractors drop letters that all but coincide, and read letters that are far apart as words of their own.
_MOST_SQUEEZE, _MOST_STRETCH = 1.3, 1.6
_BREAKABLE = re.compile(rf"{flow.UNSPACED.pattern} ?|(?:(?!{flow.UNSPACED.pattern})[^ ])++ ?")
_CONTROLS = re.compile(r"[\s\0-\x1f\x7f-\x9f\u00ad\u202a-\u202e\u2066-\u2069]++")


class Line(NamedTuple):
    text: str
    """From left to right, as a PDF stores it."""
    region: Region
    """On the page as displayed."""
    turns: int
    """Clockwise quarter turns of the page that make it upright."""


class Area(NamedTuple):
    """A part of the page, turned upright."""

    ink: Array
    region: Region
    """On the turned page."""
    turns: int

    @classmethod
    def of(cls, grey: Array, region: Region, turns: int) -> "Area":
        return cls(_ink(pixels.turned(pixels.part(grey, region), turns)), region.turned(turns), turns)

    def part(self, region: Region) -> "Area":
        return Area(pixels.part(self.ink, region), region.within(self.region), self.turns)

    def turned(self, turns: int) -> "Area":
        return Area(pixels.turned(self.ink, turns), self.region.turned(turns), (self.turns + turns) % 4)


def paragraph(text: str, area: Area) -> list[Line]:
    text = _CONTROLS.sub(" ", text).strip()
    if not text:
        return []
    length = font.ems(text)
    places, misfit = _printed_lines(area.ink, length)
    if misfit and area.ink.shape[0] > 2 * area.ink.shape[1]:
        # Chinese and Japanese may run down the page, and a stamp or a narrow column's header runs up it.
        sideways = area.turned(3 if flow.UNSPACED.match(text) else 1)
        turned_places, turned_misfit = _printed_lines(sideways.ink, length)
        if not turned_misfit:
            area, places, misfit = sideways, turned_places, False
    if misfit:
        places = _even_lines(area.ink.shape, length)
    right_to_left = direction.is_right_to_left(text)
    return [
        Line(direction.visual(words, right_to_left), _fitted(words, place, area).turned(-area.turns), area.turns)
        for words, place in zip(_shared_out(text, places), places, strict=True)
        if words
    ]


def table(grid: tables.Grid, area: Area) -> Iterator[Line]:
    rows = _cuts(area.ink.max(axis=1) > 0, [1.0] * len(grid.rows))
    widths = [2.0] * grid.width
    for _, column, cell in grid.placed():
        widths[column] = max(widths[column], min(len(cell.markup) / cell.colspan, 40))
    # A cell that spans columns hides the gaps between them.
    whole_rows = [number for number, row in enumerate(grid.written) if all(cell.colspan == 1 for cell in row)]
    inked = np.zeros(area.ink.shape[1], bool)
    for number in whole_rows:
        inked |= pixels.part(area.ink, Region(top=rows[number], bottom=rows[number + 1])).max(axis=0) > 0
    columns = _cuts(inked, widths)
    mirrored = direction.is_right_to_left("".join(grid.rows[0]))
    for row, column, cell in grid.placed():
        first = grid.width - column - cell.colspan if mirrored else column
        place = Region(columns[first], rows[row], columns[first + cell.colspan], rows[row + cell.rowspan])
        yield from paragraph(prose.printed_cell(cell.markup), area.part(place))


def _ink(grey: Array) -> Array:
    """255 where there is print, whether dark on light or light on dark. Rules are left out."""
    distance = cv2.absdiff(grey, np.full_like(grey, np.median(grey[::2, ::2])))
    level, _ = cv2.threshold(distance, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    ink = pixels.above(distance, max(level, _FAINTEST_PRINT))
    shapes = (np.ones(shape, np.uint8) for shape in ((1, _RULE_PIXELS), (_RULE_PIXELS, 1)))
    across, down = (cv2.morphologyEx(ink, cv2.MORPH_OPEN, shape, borderValue=(0,)) for shape in shapes)
    return cv2.subtract(ink, cv2.dilate(cv2.max(across, down), pixels.square(3)))


def _runs(marked: Array) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _printed_lines(ink: Array, length: float) -> tuple[list[Region], bool]:
    """The lines of print, and whether they are unlike a text of this many ems."""
    height, width = ink.shape
    inked = np.count_nonzero(ink, axis=1)
    # Descenders touch the next line's ascenders, and specks lie between lines, but both are little ink.
    bands = _runs(inked > 0.06 * np.quantile(inked, 0.9))
    if not bands:
        return [], True
    sizes = [bottom - top for top, bottom in bands]
    size = float(np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf"))
    lines = []
    for top, bottom in bands:
        if bottom - top >= 0.45 * size:
            left, right = np.flatnonzero(ink[top:bottom].any(axis=0))[[0, -1]].tolist()
            lines.append(Region(left / width, top / height, (right + 1) / width, bottom / height))
    share = sum(line.width for line in lines) * width / (size * length)
    return lines, not _PLAUSIBLE[0] < share < _PLAUSIBLE[1]


def _even_lines(shape: tuple[int, ...], length: float) -> list[Region]:
    height, width = shape
    count = max(round(math.sqrt(length * height / (width * LINE_SPACING))), 1)
    margin = (1 - 1 / LINE_SPACING) / 2
    return [Region(0, (number + margin) / count, 1, (number + 1 - margin) / count) for number in range(count)]


def _shared_out(text: str, places: Sequence[Region]) -> list[str]:
    """Each word goes to the line that its middle falls on, were the lines laid end to end."""
    if len(places) == 1:
        return [text]
    ends = list(itertools.accumulate(place.width for place in places))
    scale = ends[-1] / font.ems(text)
    lines: list[list[str]] = [[] for _ in places]
    position = 0.0
    for word in _BREAKABLE.findall(text):
        advance = font.ems(word) * scale
        lines[min(bisect.bisect(ends, position + advance / 2), len(lines) - 1)].append(word)
        position += advance
    return ["".join(words).rstrip() for words in lines]


def _fitted(text: str, place: Region, area: Area) -> Region:
    """The place, made lower or shorter until the letters in it have a believable shape."""
    height, width = area.ink.shape
    stretch = place.width * width / (font.ems(text) * place.height * height)
    if stretch > _MOST_STRETCH:
        place = Region(right=_MOST_STRETCH / stretch).within(place)
    elif stretch * _MOST_SQUEEZE < 1:
        margin = (1 - stretch * _MOST_SQUEEZE) / 2
        place = Region(top=margin, bottom=1 - margin).within(place)
    return place.within(area.region)


def _cuts(inked: Array, shares: Sequence[float]) -> list[float]:
    """From 0 to 1, the edges of as many parts as there are shares: at the widest gaps in the ink, if it has enough."""
    gaps = [(start, end) for start, end in _runs(~inked) if start > 0 and end < len(inked)]
    if len(gaps) < len(shares) - 1:
        edges = [0, *itertools.accumulate(shares)]
        return [edge / edges[-1] for edge in edges]
    widest = sorted(gaps, key=lambda gap: gap[0] - gap[1])[: len(shares) - 1]
    return [0, *sorted((start + end) / 2 / len(inked) for start, end in widest), 1]
