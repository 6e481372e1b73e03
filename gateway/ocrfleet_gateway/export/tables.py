"""Every table and chart as a CSV file, in a ZIP archive with an index that says where each came from."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from ocrfleet_gateway import result
from ocrfleet_gateway.export import formats, notes, passages, prose
from ocrfleet_gateway.grounding import cells, tables
from ocrfleet_gateway.grounding.labels import Kind

INDEX = "index.csv"
_COLUMNS = ("file", "kind", "pages", "boxes", "header_rows", "caption", "estimated", "doubted", "notes")
_OPENS_A_FORMULA = re.compile(r"[\s\0-\x1f]*+[=+\-@＝＋－＠]")
_SPACES = " \u00a0\u2009\u202f"  # French numbers are grouped with any of these.
_HARMLESS = re.compile(
    rf"[-+]?[$€£¥]?[{_SPACES}]?[0-9.,][0-9.,{_SPACES}]*+(?:[eE][-+]?[0-9]++)?[{_SPACES}]?[%€$£¥]?|[-+]"
)
# In much of Europe a spreadsheet parts cells at semicolons, and so also misses the quotes around a cell of two lines.
_FORMULA_INSIDE = re.compile(r"""(?<=[;\n])(?=["\s\0]{0,20}+(?:=|[-+@][^;\n]{0,200}?(?:\||\w\()))""")
_LONGEST_NOTE = 1000


def write(response: result.OcrResponse, out: BinaryIO, *, options: formats.ExportOptions, name: str) -> None:
    warnings = {page.index: " ".join(page.warnings)[:_LONGEST_NOTE] for page in response.pages}
    index: list[Sequence[str]] = [_COLUMNS]
    count = 0
    with zipfile.ZipFile(out, "w") as archive:
        for passage in passages.of_document(response.pages):
            if isinstance(passage, result.Page):
                index.append(("", "failed page", str(passage.index + 1), *[""] * 5, notes.failed_page(passage)))
                continue
            for entry, grid in _entries(passage, warnings, first_number=count + 1):
                _add(archive, entry[0], grid.rows)
                index.append(entry)
                count += 1
        _add(archive, INDEX, index)


def as_text(cell: str) -> str:
    """Puts an apostrophe before what a spreadsheet would run as a formula. A signed number stays a number."""
    cell = _FORMULA_INSIDE.sub("'", cell)
    return f"'{cell}" if _OPENS_A_FORMULA.match(cell) and not _HARMLESS.fullmatch(cell) else cell


def _entries(
    passage: passages.Passage, page_warnings: dict[int, str], first_number: int
) -> Iterator[tuple[Sequence[str], tables.Grid]]:
    if not passage.first.grids:
        return
    pieces, estimated = passage.pieces, passage.first.generated
    kind = "chart" if passage.kind is Kind.CHART else "picture" if estimated else "table"
    doubts = [doubt for piece in pieces for doubt in piece.doubts]
    note = [notes.data(passage.kind, doubted=False)] * estimated + doubts
    note += filter(None, dict.fromkeys(page_warnings[piece.page] for piece in pieces))
    told = " ".join(note)[:_LONGEST_NOTE]
    caption = " ".join(prose.plain(str(each.parts[0])) for each in passage.captions)[:_LONGEST_NOTE]
    # A file that has left its archive still says in its name how far to trust it.
    ending = f"page-{passage.first.page + 1}{'-estimated' * estimated}{'-doubted' * bool(doubts)}.csv"
    grids = [part for part in passage.parts if isinstance(part, tables.Grid)]
    for number, grid in enumerate(grids, first_number):
        yield (
            (
                f"{number:03}-{kind}-{ending}",
                kind,
                "; ".join(str(piece.page + 1) for piece in pieces),
                "; ".join(" ".join(map(str, piece.box)) for piece in pieces if piece.box),
                str(grid.header_rows),
                caption or cells.text_of(grid.caption),
                "yes" if estimated else "no",
                "yes" if doubts else "no",
                told,
            ),
            grid,
        )


def _add(archive: zipfile.ZipFile, name: str, rows: Iterable[Sequence[str]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    # Undated, so that one result always gives the same bytes. Excel needs the BOM to take the file for UTF-8.
    member = zipfile.ZipInfo(name)
    member.external_attr = 0o644 << 16
    archive.writestr(member, text.getvalue().encode("utf-8-sig"), zipfile.ZIP_DEFLATED)
