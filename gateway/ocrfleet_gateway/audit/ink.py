"""Finds print that none of a reading's boxes covers."""

import itertools
from collections.abc import Sequence

import numpy as np

from ocrfleet_gateway.audit import layout
from ocrfleet_gateway.geometry import Box
from ocrfleet_gateway.pages.facts import INK_GRID, PageFacts

# Of 255. A cell with less holds a speck; one with more is a photograph or a scanner's black edge.
PRINT = range(12, 170)
# About two lines of a column.
LEAST_CELLS = 100


def inked(facts: PageFacts) -> layout.Grid:
    if not facts.ink:
        return layout.paint([])
    ink = np.frombuffer(facts.ink, dtype=np.uint8).reshape(INK_GRID, INK_GRID)
    return (ink >= PRINT.start) & (ink < PRINT.stop)


def uncovered_share(boxes: Sequence[Box], facts: PageFacts) -> float:
    """The share of the page's print that lies outside the boxes; 0 when it is too little to be a block."""
    ink = inked(facts)
    left = ink & layout.BODY & ~layout.paint(boxes, pad=1)
    if not facts.scanned:
        left &= ~layout.paint(facts.pictures, pad=1)
    # Rules and frames are a cell or two thick, and print is thicker.
    tall = left[:-2] & left[1:-1] & left[2:]
    cores = tall[:, :-2] & tall[:, 1:-1] & tall[:, 2:]
    blocks = np.zeros_like(left)
    for row, column in itertools.product(range(3), repeat=2):
        blocks[row : row + len(cores), column : column + len(cores)] |= cores
    cells = int(np.count_nonzero(blocks))
    return min(cells / int(np.count_nonzero(ink)), 1) if cells >= LEAST_CELLS else 0
