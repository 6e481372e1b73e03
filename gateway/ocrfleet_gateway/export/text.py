"""Plain text, page by page. A form feed ends each page, and tabs part a table's cells."""

from collections.abc import Iterator
from typing import BinaryIO

from ocrfleet_gateway import result
from ocrfleet_gateway.export import content, formats, notes, passages, prose
from ocrfleet_gateway.grounding import cells, tables

# A terminal would obey these.
_CONTROLS = dict.fromkeys({*range(0x20), *range(0x7F, 0xA0)} - {ord("\t"), ord("\n")}, " ")


def write(response: result.OcrResponse, out: BinaryIO, *, options: formats.ExportOptions, name: str) -> None:
    for page in response.pages:
        paragraphs = [f"[{notes.failed_page(page)}]"] if page.status == "failed" else []
        for passage in passages.of_pieces(content.shown(page)):
            paragraphs += filter(None, _paragraphs(passage))
        out.write("\n\n".join(paragraphs).translate(_CONTROLS).encode() + b"\n\f")


def _paragraphs(passage: passages.Passage) -> Iterator[str]:
    piece = passage.first
    for part in passage.parts:
        if isinstance(part, str):
            yield prose.picture(piece.kind, part) if piece.generated else prose.plain(part)
            continue
        if piece.generated:
            yield f"[{notes.data(piece.kind, doubted=bool(piece.doubts))}]"
        yield cells.text_of(part.caption)
        yield _table(part)


def _table(grid: tables.Grid) -> str:
    return "\n".join("\t".join(text.replace("\n", " ") for text in row) for row in grid.rows)
