"""Lines of print, and the geometry that every layout step shares."""

import dataclasses
import statistics
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Rect(NamedTuple):
    """Pixels from the top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def overlap(self, other: "Rect") -> float:
        """The width that the two share, or minus the gap between them."""
        return min(self.right, other.right) - max(self.left, other.left)

    def holds(self, other: "Rect") -> bool:
        return self.left <= other.centre <= self.right and self.top <= other.middle <= self.bottom


class Word(NamedTuple):
    text: str
    confidence: float


@dataclasses.dataclass(frozen=True, slots=True, eq=False)
class Line:
    """A run of print with no wide gap in it: a line of one column, or of one cell."""

    words: tuple[Word, ...]
    rect: Rect
    """With the page's skew taken out. Layout is decided on this."""
    on_page: Rect
    """Where it is in the image."""
    size: float
    """The font size, in pixels."""
    stroke: float = 1
    """The width of the pen, by which bold print is told."""
    sideways: bool = False

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


Row = list[Line]


def around(rects: Iterable[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))


def extent(lines: Iterable[Line]) -> Rect:
    return around(line.rect for line in lines)


def usual_size(lines: Iterable[Line]) -> float:
    """The size that most of the words are printed in."""
    return statistics.median(line.size for line in lines for _ in line.words)


def joined(row: Sequence[Line]) -> Line:
    longest = max(row, key=lambda line: line.rect.width)
    words = tuple(word for line in row for word in line.words)
    return dataclasses.replace(longest, words=words, rect=extent(row), on_page=around(line.on_page for line in row))


def level(one: Line, other: Line) -> bool:
    return abs(one.rect.middle - other.rect.middle) < 0.5 * min(one.rect.height, other.rect.height)


def rows(lines: Iterable[Line]) -> list[Row]:
    """Lines that stand side by side: top to bottom, and each left to right."""
    found: list[Row] = []
    for line in sorted(lines, key=lambda line: line.rect.middle):
        if found and level(found[-1][0], line):
            found[-1].append(line)
        else:
            found.append([line])
    return [sorted(row, key=lambda line: line.rect.left) for row in found]


def bands(lines: Iterable[Line], gap: float) -> list[list[Line]]:
    """Groups of lines, top to bottom, with more than `gap` of white across the whole width between them."""
    found: list[list[Line]] = []
    bottom = float("-inf")
    for line in sorted(lines, key=lambda line: line.rect.top):
        if line.rect.top - bottom > gap:
            found.append([])
        found[-1].append(line)
        bottom = max(bottom, line.rect.bottom)
    return found
