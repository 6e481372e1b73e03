"""The signs, by the rules of LightOnOCR's authors, that a chart's table was made up and not read."""

import collections
import re

from ocrfleet_gateway.grounding import tables

SAME_VALUES = 3
DOMINANT_SHARE = 0.6

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)")
_DECORATION = re.compile(r"[\s%~≈$€£]|(?<=\d),(?=\d{3}(?!\d))")


def sign_of_fabrication(grid: tables.Grid) -> str | None:
    """The first column names the points, and is no data."""
    rows = [[_value(cell) for cell in row[1:]] for row in grid.rows[grid.header_rows :]]
    columns = [column for column in zip(*rows, strict=False) if sum(value is not None for value in column) > 1]
    if len(set(columns)) < len(columns):
        return "two of its columns are identical"
    values = [[value for value in column if value is not None] for column in columns]
    if any(_commonest(column) >= SAME_VALUES for column in values):
        return "a column repeats one value"
    cells = [value for row in rows for value in row if value is not None]
    if _commonest(cells) >= max(SAME_VALUES, DOMINANT_SHARE * len(cells)):
        return "one value fills most of it"
    return None


def _value(cell: str) -> float | None:
    bare = _DECORATION.sub("", cell).replace(",", ".").replace("−", "-")
    return float(bare) if _NUMBER.fullmatch(bare) else None


def _commonest(values: list[float]) -> int:
    return max(collections.Counter(values).values(), default=0)
