"""Tells a long table from where a page's lines of text lie."""

import numpy as np

from ocrfleet_gateway.pages.pixels import Array

LONG_TABLE_ROWS = 25
"""About half a page of rows. The small models lose their place in tables that fill a page."""
FEWEST_COLUMNS = 3
WIDEST_CELL_EMS = 12
"""Wider lines are columns of prose."""


def cells(lines: Array, em: float) -> tuple[int, int]:
    """The number of table rows among upright lines (left, top, right, bottom), and of the cells in those rows."""
    short = lines[lines[:, 2] - lines[:, 0] < WIDEST_CELL_EMS * em] / em
    if len(short) < FEWEST_COLUMNS:
        return 0, 0
    left, top, right, bottom = short.T
    # A cell lines up with many others, on one side or on its middle. The scraps of a formula do not.
    aligned = np.maximum.reduce([_neighbours(edge, 0.15) for edge in (left, right, (left + right) / 2)]) >= 8
    middles = np.sort(((top + bottom) / 2)[aligned])
    sizes = np.diff(np.flatnonzero(np.diff(middles, prepend=-np.inf, append=np.inf) > 0.35))
    rows = sizes[sizes >= FEWEST_COLUMNS]
    return len(rows), int(rows.sum())


def _neighbours(values: Array, distance: float) -> Array:
    ordered = np.sort(values)
    return np.subtract(np.searchsorted(ordered, values + distance), np.searchsorted(ordered, values - distance))
