"""Rows of cells to tables, by how their cells line up."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from ocrfleet_gateway.embedded import lines as geometry
from ocrfleet_gateway.embedded.lines import Line, Rect, Row, Word

ROW_GAP = 2.6
"""White between rows, in font sizes, past which a table has ended."""
LONE_ROWS = 3
"""Rows of one cell (a group's heading, a wrapped cell) that may stand together inside a table."""


@dataclasses.dataclass(slots=True)
class Cell:
    words: list[Word] = dataclasses.field(default_factory=list)
    columns: int = 1


def runs(rows: Sequence[Row]) -> Iterator[tuple[bool, list[Row]]]:
    """The rows in order, in runs that are a table or are not."""
    done = start = 0
    while start < len(rows):
        end = _table_end(rows, start)
        if sum(len(row) > 1 for row in rows[start:end]) > 1:
            if start > done:
                yield False, list(rows[done:start])
            yield True, list(rows[start:end])
            done = end
        start = end
    if done < len(rows):
        yield False, list(rows[done:])


def _table_end(rows: Sequence[Row], start: int) -> int:
    end = start + 1
    if len(rows[start]) < 2:
        return end
    for index in range(start + 1, len(rows)):
        row, last = rows[index], rows[end - 1]
        gap = geometry.extent(row).top - geometry.extent(rows[index - 1]).bottom
        if gap > ROW_GAP * geometry.usual_size(row) or index - end > LONE_ROWS:
            break
        if len(row) > 1 and _lines_up(last, row):
            end = index + 1
        elif len(row) > 1 or row[0].rect.width > 0.7 * geometry.extent(last).width:
            break
    return end


def _lines_up(one: Row, other: Row) -> bool:
    """Some gap between cells goes on from one row to the other, or the rows fill different columns."""
    gaps = [[(a.rect.right, b.rect.left) for a, b in itertools.pairwise(row)] for row in (one, other)]
    shared = any(min(a[1], b[1]) > max(a[0], b[0]) for a, b in itertools.product(*gaps))
    return shared or geometry.extent(one).overlap(geometry.extent(other)) < 0


def grid(rows: Sequence[Row]) -> list[list[Cell]]:
    columns = _columns([line for row in rows for line in row])
    table: list[dict[int, Cell]] = []
    for index, row in enumerate(rows):
        cells = _place(row, columns)
        if index and _wraps(rows[index - 1], row, cells, table[-1]):
            for column, cell in cells.items():
                table[-1].setdefault(column, Cell()).words += cell.words
        else:
            table.append(cells)
    return [_filled(cells, len(columns)) for cells in table]


def _columns(lines: list[Line]) -> list[Rect]:
    """Narrow cells found columns, wider ones widen them, and one that reaches two only spans them."""
    columns: list[Rect] = []
    for line in sorted(lines, key=lambda line: line.rect.width):
        met = _met(line, columns)
        if not met:
            columns.append(line.rect)
        elif len(met) == 1:
            columns[met[0]] = geometry.around([columns[met[0]], line.rect])
    return sorted(columns, key=lambda column: column.left)


def _met(line: Line, columns: list[Rect]) -> list[int]:
    least = min(line.size, line.rect.width) / 2
    return [index for index, column in enumerate(columns) if column.overlap(line.rect) >= min(least, column.width)]


def _place(row: Row, columns: list[Rect]) -> dict[int, Cell]:
    cells: dict[int, Cell] = {}
    for line in row:
        met = _met(line, columns)
        cell = cells.setdefault(met[0], Cell())
        cell.words += line.words
        cell.columns = max(cell.columns, met[-1] - met[0] + 1)
    return cells


def _wraps(above: Row, row: Row, cells: dict[int, Cell], open_cells: dict[int, Cell]) -> bool:
    """The row holds only the rest of the cells above it, or stands half a line lower than they do."""
    gap = geometry.extent(row).top - geometry.extent(above).bottom
    if gap < -0.1 * row[0].size and cells.keys().isdisjoint(open_cells):
        return True
    goes_on = all(line.text[0].islower() or line.text[0] == "(" for line in row)
    return goes_on and gap < 0.5 * row[0].size and cells.keys() < open_cells.keys()


def _filled(cells: dict[int, Cell], width: int) -> list[Cell]:
    row, column = [], 0
    while column < width:
        cell = cells.get(column, Cell())
        cell.columns = min(cell.columns, min((start for start in cells if start > column), default=width) - column)
        row.append(cell)
        column += cell.columns
    return row
