"""Which print is a running head, a page or line number, or a stamp. Models may leave those out."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ocrfleet_gateway.geometry import SCALE, Box
from ocrfleet_gateway.pages.facts import PageFacts

TOP = 90
SIDE = 70
# A book's running head may stand this far in, with white space between it and the body.
FAR = 150
# A long strip's margins are no deeper than those of a sheet this shape.
SHEET_ASPECT = 1.6
SENTENCE_WORDS = 10


def body(facts: PageFacts) -> Box:
    across, down = _scales(facts)
    side, top = round(SIDE * across), round(TOP * down)
    return Box(side, top, SCALE - side, SCALE - top)


class _Depth(NamedTuple):
    """How far a line is from one edge of the page."""

    start: int
    end: int
    line: int


def lines(facts: PageFacts) -> set[int]:
    """The indices of the layer's lines that are in the margins."""
    inner, far = body(facts), FAR * _scales(facts)[1]
    found = _line_numbers(facts)
    # The sides come first, so that a stamp down the page is not taken for the top of the body.
    for low, high, margin, reach in ((0, 2, inner.x1, 0), (1, 3, inner.y1, far)):
        rest = [(index, box[low], box[high]) for index, (_, box) in enumerate(facts.lines) if index not in found]
        for depths in (
            [_Depth(start, end, index) for index, start, end in rest if start < 2 * FAR],
            [_Depth(SCALE - end, SCALE - start, index) for index, start, end in rest if SCALE - end < 2 * FAR],
        ):
            found.update(_at_edge(sorted(depths), facts, margin, reach))
    return found


def _line_numbers(facts: PageFacts) -> set[int]:
    """Manuscripts and pleadings count their lines down one side, by ones or by fives."""
    numbers = {
        index: int(text)
        for index, (text, box) in enumerate(facts.lines)
        if (box.x2 <= FAR or box.x1 >= SCALE - FAR) and len(text) <= 4 and text.isdecimal()
    }
    values = set(numbers.values())
    return {index for index, number in numbers.items() if any(number + step in values for step in (-5, -1, 1, 5))}


def _at_edge(depths: Sequence[_Depth], facts: PageFacts, margin: int, reach: float) -> Iterator[int]:
    inside = [depth for depth in depths if depth.end > margin]
    body_start, row_end, _ = inside[0] if inside else (SCALE, SCALE, None)
    next_row = next((depth.start for depth in inside if depth.start >= row_end), SCALE)
    first_row_stands_apart = row_end <= reach and next_row - row_end >= row_end - body_start
    for start, end, line in reversed(depths):
        is_sentence = facts.lines[line].text.count(" ") >= SENTENCE_WORDS
        if end > margin:
            if first_row_stands_apart and start < row_end and not is_sentence:
                yield line
        elif is_sentence and body_start - end < (end - start) / 2:
            # The body runs on into the margin.
            body_start = start
        else:
            yield line


def _scales(facts: PageFacts) -> tuple[float, float]:
    aspect = facts.dimensions.height / facts.dimensions.width
    return min(SHEET_ASPECT * aspect, 1), min(SHEET_ASPECT / aspect, 1)
