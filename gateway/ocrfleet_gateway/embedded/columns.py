"""Reading order: a page's lines cut into regions that each read from top to bottom.

White space alone cannot tell a gutter between columns from one inside a table. Columns are told by running text.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ocrfleet_gateway.embedded import lines as geometry
from ocrfleet_gateway.embedded.lines import Line

PROSE_WIDTH = 8
"""In font sizes. A newspaper column is about 14 wide; few table cells are 8."""
PROSE_LINES = 2
"""Lines that run on to the next, before a side counts as running text."""
SECTION_GAP = 1.6
"""White across all columns, in font sizes, at which something else may begin."""
ALIGNED = 0.75
"""The share of lines level with one across the gutter, from which the two sides are a table's cells."""


class _Split(NamedTuple):
    left: list[Line]
    right: list[Line]


def regions(lines: Sequence[Line]) -> list[list[Line]]:
    flowing = _flowing(lines)
    found, pending = [], [list(lines)]
    while pending:
        part = pending.pop()
        if not part:
            continue
        split = max(_splits(part, flowing), key=lambda split: _height(split.left + split.right), default=None)
        if split is None:
            found.append(part)
            continue
        inside = {*split.left, *split.right}
        middle = geometry.extent(inside).middle
        above = [line for line in part if line not in inside and line.rect.middle < middle]
        below = [line for line in part if line not in inside and line.rect.middle >= middle]
        pending += [below, split.right, split.left, above]
    return found


def _height(lines: list[Line]) -> float:
    return geometry.extent(lines).height


def _flowing(lines: Sequence[Line]) -> set[Line]:
    """The lines whose sentence goes on in a line just below."""
    ordered = sorted(lines, key=lambda line: line.rect.top)
    tops = [line.rect.top for line in ordered]
    return {
        line
        for line in ordered
        if line.rect.width >= PROSE_WIDTH * line.size and 2 * sum(map(str.isalpha, line.text)) > len(line.text)
        for below in ordered[
            bisect.bisect(tops, line.rect.middle) : bisect.bisect(tops, line.rect.bottom + 1.3 * line.size)
        ]
        if abs(below.rect.left - line.rect.left) < 3 * line.size
        and line.rect.width > 0.8 * below.rect.width
        and below.text[0].isalpha()
        and not below.text[0].isupper()
    }


def _splits(lines: list[Line], flowing: set[Line]) -> Iterator[_Split]:
    """Every stretch of the page that a gutter parts into columns."""
    if flowing.isdisjoint(lines):
        return
    size = geometry.usual_size(lines)
    ordered = sorted(lines, key=lambda line: line.rect.middle)
    # A gutter ends where lines begin. It is probed just inside them, since boxes have loose edges.
    for x in sorted({(line.rect.left // size + 1) * size for line in lines}):
        for stretch in _uncrossed(ordered, x, size):
            if flowing.isdisjoint(stretch):
                continue
            split = _sides(_trimmed(stretch, x, size, flowing, last=stretch[-1] is ordered[-1]), x)
            if _is_columns(split, flowing):
                yield split


def _uncrossed(ordered: list[Line], x: float, size: float) -> Iterator[list[Line]]:
    crossing = [line for line in ordered if line.rect.left < x - size and line.rect.right > x - size / 2]
    middles = [line.rect.middle for line in ordered]
    edges = [float("-inf"), *(y for line in crossing for y in (line.rect.top, line.rect.bottom)), float("inf")]
    for top, bottom in zip(edges[::2], edges[1::2], strict=True):
        yield ordered[bisect.bisect(middles, top) : bisect.bisect_left(middles, bottom)]


def _sides(lines: list[Line], x: float) -> _Split:
    return _Split([line for line in lines if line.rect.right < x], [line for line in lines if line.rect.right >= x])


def _trimmed(stretch: list[Line], x: float, size: float, flowing: set[Line], *, last: bool) -> list[Line]:
    """Without what only happens to leave the gutter free: a wide table, a letterhead, the next section's title."""
    bands = geometry.bands(stretch, SECTION_GAP * size)

    def is_apart(band: list[Line]) -> bool:
        left, right = _sides(band, x)
        return flowing.isdisjoint(band) and len(left) > 1 and len(right) > 1 and _aligned(left, right)

    while is_apart(bands[0]) or (flowing.isdisjoint(bands[0]) and not all(_sides(bands[0], x))):
        bands.pop(0)
    while is_apart(bands[-1]) or (not last and len(bands[-1]) == 1 and len(bands) > 1):
        bands.pop()
    return list(itertools.chain.from_iterable(bands))


def _aligned(one: list[Line], other: list[Line]) -> bool:
    few, many = sorted((one, other), key=len)
    middles = sorted(line.rect.middle for line in many)
    level = sum(
        bisect.bisect(middles, line.rect.middle - line.size / 3)
        < bisect.bisect(middles, line.rect.middle + line.size / 3)
        for line in few
    )
    return level >= ALIGNED * len(few)


def _is_columns(split: _Split, flowing: set[Line]) -> bool:
    left, right = split
    if not left or not right:
        return False
    one, other = geometry.extent(left), geometry.extent(right)
    if one.top > other.bottom or other.top > one.bottom:
        return False
    prose = [len(flowing.intersection(side)) >= max(PROSE_LINES, len(geometry.rows(side)) / 6) for side in split]
    if all(prose):
        return True
    return any(prose) and len(split[prose[0]]) > 1 and not _aligned(left, right)
