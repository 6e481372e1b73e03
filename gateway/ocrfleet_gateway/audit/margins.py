"""Which print is a running head, a page number or a stamp. Models may leave those out."""

from collections.abc import Sequence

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


def lines(facts: PageFacts) -> set[int]:
    """The indices of the layer's lines that are in the margins."""
    inner = body(facts)
    found = {index for index, (_, box) in enumerate(facts.lines) if box.x2 <= inner.x1 or box.x1 >= inner.x2}
    rest = [(index, box, text) for index, (text, box) in enumerate(facts.lines) if index not in found]
    from_top = [(box.y1, box.y2, index, text) for index, box, text in rest]
    from_bottom = [(SCALE - box.y2, SCALE - box.y1, index, text) for index, box, text in rest]
    for depths in (from_top, from_bottom):
        found.update(_at_edge(sorted(depths), inner.y1, FAR * _scales(facts)[1]))
    return found


def _at_edge(depths: Sequence[tuple[int, int, int, str]], margin: int, far: float) -> list[int]:
    """Lines come as their two distances from the edge, index and text, the nearest first."""
    inside = [(near, end) for near, end, _, _ in depths if end > margin]
    body_start, row_end = inside[0] if inside else (SCALE, SCALE)
    next_row = next((near for near, _ in inside if near >= row_end), SCALE)
    stands_apart = row_end <= far and next_row - row_end >= row_end - body_start
    found = []
    for near, end, index, text in reversed([each for each in depths if each[0] < row_end]):
        is_sentence = text.count(" ") >= SENTENCE_WORDS
        if end > margin:
            if stands_apart and not is_sentence:
                found.append(index)
        elif is_sentence and body_start - end < (end - near) / 2:
            # The body runs on into the margin.
            body_start = near
        else:
            found.append(index)
    return found


def _scales(facts: PageFacts) -> tuple[float, float]:
    aspect = facts.dimensions.height / facts.dimensions.width
    return min(SHEET_ASPECT * aspect, 1), min(SHEET_ASPECT / aspect, 1)
