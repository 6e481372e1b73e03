"""Where things are on the page: its margins, its pictures, and the ink that no box covers."""

from collections.abc import Iterable, Sequence

import numpy as np
import numpy.typing as npt

from ocrfleet_gateway.geometry import SCALE, Box
from ocrfleet_gateway.pages.facts import INK_GRID, TextLine

Grid = npt.NDArray[np.bool_]

CELL = SCALE // INK_GRID
# Running heads, page numbers and stamps are this close to an edge. Models may leave them out.
MARGIN = 90
SIDE_MARGIN = 70


def cells(box: Box, pad: int = 0) -> tuple[slice, slice]:
    """The rows and columns of the grid that a box touches."""
    return (
        slice(max(box.y1 // CELL - pad, 0), max(box.y2 - 1, box.y1) // CELL + 1 + pad),
        slice(max(box.x1 // CELL - pad, 0), max(box.x2 - 1, box.x1) // CELL + 1 + pad),
    )


def paint(boxes: Iterable[Box], pad: int = 0) -> Grid:
    grid = np.zeros((INK_GRID, INK_GRID), dtype=np.bool_)
    for box in boxes:
        grid[cells(box, pad)] = True
    return grid


BODY = paint([Box(SIDE_MARGIN, MARGIN, SCALE - SIDE_MARGIN, SCALE - MARGIN)])


class Cover:
    """The union of some boxes, so that a question about it costs the same however many they are."""

    def __init__(self, boxes: Sequence[Box], minus: Sequence[Box] = ()) -> None:
        self._grid = paint(boxes) & ~paint(minus) if boxes else None

    def _share(self, box: Box) -> float:
        if self._grid is None:
            return 0
        part = self._grid[cells(box)]
        return np.count_nonzero(part) / max(part.size, 1)

    def holds(self, box: Box) -> bool:
        return self._share(box) >= 0.8

    def touches(self, box: Box) -> bool:
        return self._share(box) >= 0.4


def margin_lines(lines: Sequence[TextLine]) -> set[int]:
    return {
        index
        for index, (_, box) in enumerate(lines)
        if box.y2 <= MARGIN or box.y1 >= SCALE - MARGIN or box.x2 <= SIDE_MARGIN or box.x1 >= SCALE - SIDE_MARGIN
    }
