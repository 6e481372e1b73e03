"""Finds HTML and Markdown tables in text, and resolves their spans into rows of equal length.

Time and memory are linear in the text, whatever spans it claims.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from ocrfleet_gateway.grounding import cells, code, html_tables, pipe_tables

# Wider than any printed table.
MAX_COLSPAN = 256
# Resolved rows may take this much room for each character of the table's cells, a place counting as so many characters.
# A paragraph that spans a hundred short rows is within it.
_MAX_GROWTH, _PLACE = 64, 8
_SMALL_TABLE = 2048


@dataclasses.dataclass(frozen=True, slots=True)
class Grid:
    rows: list[list[str]]
    """Plain text, with a spanning cell repeated in each place that it covers. Short rows are filled with ""."""
    header_rows: int
    unclosed: bool
    """The text ends before the table does."""
    ragged: bool
    """The rows differ in length, or the spans are impossible. Impossible ones are ignored, and rows left unfilled."""
    written: Sequence[Sequence[cells.Cell]]
    """The cells as the model wrote them, with their markup and spans."""
    caption: str = ""
    """HTML: what stands inside the table but in no cell."""

    @property
    def broken(self) -> bool:
        return self.unclosed or self.ragged

    @property
    def width(self) -> int:
        return max(map(len, self.rows), default=0)

    def placed(self) -> Iterator[tuple[int, int, cells.Cell]]:
        """Each written cell once, after the row and column of its top left corner."""
        taken: set[tuple[int, int]] = set()
        for number, row in enumerate(self.written):
            column = 0
            for cell in row:
                while (number, column) in taken:
                    column += 1
                yield number, column, cell
                below = range(number + 1, number + cell.rowspan)
                taken.update(itertools.product(below, range(column, column + cell.colspan)))
                column += cell.colspan


@dataclasses.dataclass(frozen=True, slots=True)
class Table:
    """A table in a longer text."""

    source: str
    grid: Grid

    @property
    def is_html(self) -> bool:
        return html_tables.is_one(self.source)


def read_table(text: str) -> Grid | None:
    """The first table in the text."""
    return next((part.grid for part in split(text) if isinstance(part, Table)), None)


def split(text: str) -> list[str | Table]:
    """The tables in a text and the prose around them, in order."""
    parts: list[str | Table] = []
    position = 0
    for start, end in locate(text):
        source = text[start:end].strip()
        grid = _read(source)
        if any(grid.rows):
            parts += (text[position:start].strip(), Table(source, grid))
            position = end
    parts.append(text[position:].strip())
    return [part for part in parts if part]


def locate(text: str) -> list[tuple[int, int]]:
    """Where each table starts and ends. One that is quoted as code is no table."""
    if "<" not in text and "|" not in text:
        return []
    masked = code.mask(text)
    spans: list[tuple[int, int]] = []
    position = 0
    for start, end in [*html_tables.locate(masked), (len(text), len(text))]:
        spans += [(position + first, position + last) for first, last in pipe_tables.locate(masked[position:start])]
        spans.append((start, end))
        position = end
    return spans[:-1]


def resolve(
    written: Sequence[Sequence[cells.Cell]], *, header_rows: int = 0, caption: str = "", unclosed: bool = False
) -> Grid:
    """Lays cells out as a browser would. Without `header_rows`, the leading rows of header cells are the header."""
    sound = [[_bounded(cell, len(written) - number) for cell in row] for number, row in enumerate(written)]
    ragged = any(cell.colspan > MAX_COLSPAN for row in written for cell in row)
    size = sum(len(cell.markup) + len("<td>") for row in written for cell in row)
    rows = _laid_out(sound, budget=_SMALL_TABLE + _MAX_GROWTH * size)
    if rows is None:
        sound = [[cells.Cell(cell.markup, cell.header) for cell in row] for row in written]
        texts, ragged = [[cells.text_of(cell.markup) for cell in row] for row in written], True
    else:
        width = max(map(len, rows), default=0)
        ragged = ragged or any(len(row) < width or None in row for row in rows)
        texts = [[text or "" for text in row] + [""] * (width - len(row)) for row in rows]
    return Grid(texts, header_rows or _leading_headers(written), unclosed, ragged, sound, caption)


def _read(source: str) -> Grid:
    if not html_tables.is_one(source):
        return resolve(pipe_tables.read(source))
    written, head_rows, caption = html_tables.read(source)
    return resolve(written, header_rows=head_rows, caption=caption, unclosed=html_tables.missing_ends(source) > 0)


def _bounded(cell: cells.Cell, rows_left: int) -> cells.Cell:
    if cell.colspan <= MAX_COLSPAN and 0 < cell.rowspan <= rows_left:
        return cell
    colspan = cell.colspan if cell.colspan <= MAX_COLSPAN else 1
    return cell._replace(colspan=colspan, rowspan=min(cell.rowspan or rows_left, rows_left))


def _laid_out(written: Sequence[Sequence[cells.Cell]], budget: int) -> list[list[str | None]] | None:
    """Rows with None where no cell reaches, or None if they would outgrow the budget."""
    rows: list[list[str | None]] = [[] for _ in written]
    whole = budget
    for number, row in enumerate(written):
        places, column = rows[number], 0
        for markup, _, colspan, rowspan in row:
            text = cells.text_of(markup)
            while column < len(places) and places[column] is not None:
                column += 1
            if colspan == rowspan == 1 and column == len(places):
                places.append(text)
            else:
                budget -= colspan * rowspan * (len(text) + _PLACE)
                if budget < 0 or (column + colspan) * len(rows) * _PLACE > whole:
                    return None
                for covered in rows[number : number + rowspan]:
                    _cover(covered, column, colspan, text)
            column += colspan
    return rows if len(rows) * max(map(len, rows), default=0) * _PLACE <= whole else None


def _cover(places: list[str | None], column: int, colspan: int, text: str) -> None:
    places += [None] * (column + colspan - len(places))
    for place in range(column, column + colspan):
        if places[place] is None:
            places[place] = text


def _leading_headers(written: Sequence[Sequence[cells.Cell]]) -> int:
    for number, row in enumerate(written):
        # The corner above a column of row headers is often an empty `td`.
        if not any(cell.header for cell in row) or not all(cell.header or not cell.markup for cell in row):
            return number
    return min(len(written), 1)
