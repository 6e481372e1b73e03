"""Writes tables as HTML and as Markdown, and joins a table to its continuation."""

import re
from collections.abc import Sequence

from ocrfleet_gateway.grounding import cells, html_tables, tables

_MATHS_OR_SYNTAX = re.compile(
    r"\$(?![\s\d])[^$]{1,500}+(?<!\s)\$|<(?=[A-Za-z/!?])|&(?=#?\w{1,32};)|\*(?=[^*]{1,500}+\*)"
)
_LITERALS = {"<": "&lt;", "&": "&amp;", "*": "\\*"}


def inline(table: tables.Table) -> str:
    """The table as the model wrote it, made safe to stand among other Markdown."""
    if not table.is_html:
        return table.source if table.grid.header_rows and not table.grid.ragged else to_html(table.grid)
    if table.grid.broken:
        return to_html(table.grid)
    # After a blank line, Markdown would take the indented rows for code.
    return cells.escape_lookalikes("\n".join(line for line in table.source.split("\n") if line.strip()))


def to_html(grid: tables.Grid) -> str:
    caption = f"<caption>{_one_line(grid.caption)}</caption>" if grid.caption else ""
    head, body = grid.written[: grid.header_rows], grid.written[grid.header_rows :]
    if any(number + cell.rowspan > len(head) for number, row in enumerate(head) for cell in row):
        # A browser ends a span at the edge of a `thead`.
        head, body = [], grid.written
    lines = [f"<table>{caption}"]
    if head:
        lines += ("<thead>", *map(html_row, head), "</thead>")
    return "\n".join([*lines, *map(html_row, body), "</table>"])


def html_row(row: Sequence[cells.Cell]) -> str:
    return f"<tr>{''.join(map(_html_cell, row))}</tr>"


def to_markdown(grid: tables.Grid) -> str:
    """A pipe table. It has no spans, so a spanning cell is repeated, and stacked headers share one row."""
    table = "\n".join([markdown_header(grid), *map(markdown_row, grid.rows[grid.header_rows :])])
    return f"{_markdown_cell(cells.text_of(grid.caption))}\n\n{table}" if grid.caption else table


def markdown_header(grid: tables.Grid) -> str:
    columns: list[dict[str, None]] = [{} for _ in range(grid.width)]
    for row in grid.rows[: grid.header_rows]:
        for column, text in zip(columns, row, strict=False):
            column[text] = None
    names = [" / ".join(filter(None, column)) for column in columns]
    return f"{markdown_row(names)}\n{markdown_row(['---'] * len(names))}"


def markdown_row(row: Sequence[str]) -> str:
    return f"| {' | '.join(map(_markdown_cell, row))} |"


def joined(grids: Sequence[tables.Grid]) -> tables.Grid:
    """One table from its parts, without the header that each part repeats."""
    first = grids[0]
    written = list(first.written)
    for grid in grids[1:]:
        written += grid.written[repeated_rows(first, grid) :]
    caption = " ".join(dict.fromkeys(grid.caption for grid in grids if grid.caption))
    return tables.resolve(written, header_rows=first.header_rows, caption=caption)


def repeated_rows(first: tables.Grid, later: tables.Grid) -> int:
    """How many rows at the top of a continuation only repeat the table's header."""
    count = first.header_rows
    if later.rows[:count] != first.rows[:count]:
        return 0
    spans_out = any(number + cell.rowspan > count for number, row in enumerate(later.written[:count]) for cell in row)
    return 0 if spans_out else count


def _one_line(markup: str) -> str:
    markup = " ".join(markup.split())
    if "<" not in markup:
        return markup
    return cells.escape_lookalikes(markup) + "</table>" * html_tables.missing_ends(markup)


def _html_cell(cell: cells.Cell) -> str:
    name = "th" if cell.header else "td"
    colspan = f' colspan="{cell.colspan}"' if cell.colspan > 1 else ""
    rowspan = f' rowspan="{cell.rowspan}"' if cell.rowspan > 1 else ""
    return f"<{name}{colspan}{rowspan}>{_one_line(cell.markup)}</{name}>"


def _markdown_cell(text: str) -> str:
    text = _MATHS_OR_SYNTAX.sub(lambda found: _LITERALS.get(found[0], found[0]), text)
    return text.replace("|", "\\|").replace("\n", "<br>")
