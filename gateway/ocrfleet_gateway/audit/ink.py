"""Finds print in a page's ink: outside a reading's boxes, and inside its pictures."""

from collections.abc import Sequence

import numpy as np

from ocrfleet_gateway.audit import layout, margins
from ocrfleet_gateway.geometry import Box
from ocrfleet_gateway.pages.facts import INK_GRID, PageFacts

# Of 255. A cell with less holds a speck, and one with more a dark texture.
PRINT = range(12, 170)
# Rules and frames are a cell or two thick. A block of print is at least this many rows and columns.
BLOCK = (3, 3)
# About two lines of a column.
LEAST_CELLS = 100
# A line of a few words, in rows and columns.
LINE = (1, 10)


def uncovered_share(boxes: Sequence[Box], facts: PageFacts) -> float:
    """The share of the page's print that lies outside the boxes; 0 when it is too little to be a block."""
    ink = _inked(facts)
    left = ink & layout.paint([margins.body(facts)]) & ~layout.paint(boxes, pad=1)
    if not facts.scanned:
        left &= ~layout.paint(facts.pictures, pad=1)
    if facts.lines:
        # Rules that lie close together, as in a table or a diagram, look like print on this grid.
        left &= layout.paint((line.box for line in facts.lines), pad=1)
    cells = int(np.count_nonzero(_patches(left, *BLOCK))) if np.count_nonzero(left) >= LEAST_CELLS else 0
    return cells / int(np.count_nonzero(ink)) if cells >= LEAST_CELLS else 0


def share_within(boxes: Sequence[Box], facts: PageFacts) -> float:
    """The share of the page's print that lies in these parts of it."""
    ink = _inked(facts) if facts.scanned else _inked(facts) & ~layout.paint(facts.pictures)
    return int(np.count_nonzero(ink & layout.paint(boxes))) / max(int(np.count_nonzero(ink)), 1)


def print_in_pictures(facts: PageFacts) -> layout.Grid:
    """Where the page's pictures may show lines of text that the layer lacks. A cell holds about one letter."""
    pictured = layout.paint(facts.pictures) & ~layout.paint(line.box for line in facts.lines)
    return _patches(_inked(facts) & pictured, *LINE)


def _inked(facts: PageFacts) -> layout.Grid:
    ink = np.frombuffer(facts.ink or bytes(INK_GRID**2), dtype=np.uint8).reshape(INK_GRID, INK_GRID)
    return (ink >= PRINT.start) & (ink < PRINT.stop)


def _patches(grid: layout.Grid, rows: int, columns: int) -> layout.Grid:
    """The cells that belong to a full rectangle of this size."""
    height, width = INK_GRID - rows + 1, INK_GRID - columns + 1
    shifts = [np.s_[row : row + height, column : column + width] for row, column in np.ndindex(rows, columns)]
    corners = np.logical_and.reduce([grid[shift] for shift in shifts])
    patches = np.zeros_like(grid)
    for shift in shifts:
        patches[shift] |= corners
    return patches
