"""Boxes on the grid of a page's ink, where unions and overlaps are cheap."""

from collections.abc import Iterable, Sequence

import numpy as np
import numpy.typing as npt

from ocrfleet_gateway.geometry import SCALE, Box
from ocrfleet_gateway.pages.facts import INK_GRID

Grid = npt.NDArray[np.bool_]

CELL = SCALE // INK_GRID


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


class Cover:
    """The union of some boxes, so that a question about it costs the same however many they are."""

    def __init__(self, boxes: Sequence[Box], *, pad: int = 0, minus: Sequence[Box] = ()) -> None:
        self._grid = paint(boxes, pad) & ~paint(minus) if boxes else None

    def share(self, box: Box) -> float:
        """How much of the box is covered."""
        if self._grid is None:
            return 0
        part = self._grid[cells(box)]
        return int(np.count_nonzero(part)) / max(part.size, 1)
