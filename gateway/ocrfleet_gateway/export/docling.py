"""A `DoclingDocument`, which LangChain's and LlamaIndex's Docling readers and Docling's own chunkers take."""

import mimetypes
from collections.abc import Sequence
from typing import Any, BinaryIO

from ocrfleet_gateway import errors, geometry, result
from ocrfleet_gateway.export import formats, notes, passages, prose
from ocrfleet_gateway.export.content import Piece
from ocrfleet_gateway.grounding import cells, code, labels, tables
from ocrfleet_gateway.grounding.labels import Kind

try:
    from docling_core.types import doc
except ModuleNotFoundError:
    raise errors.InvalidRequestError(
        "The docling format needs docling-core; run `pip install '.[docling]'` in the ocrfleet source folder.",
        code="format_unavailable",
        param="format",
    ) from None

_LABELS = {
    Kind.CAPTION: doc.DocItemLabel.CAPTION,
    Kind.FOOTNOTE: doc.DocItemLabel.FOOTNOTE,
    Kind.REFERENCES: doc.DocItemLabel.REFERENCE,
}
_UNKNOWN_SIZE = result.Dimensions(dpi=72, width=geometry.SCALE, height=geometry.SCALE)
_LARGEST_SIDE = 10**7


def write(response: result.OcrResponse, out: BinaryIO, *, options: formats.ExportOptions, name: str) -> None:
    builder = _Builder(response.pages, name.encode(errors="replace").decode())
    for passage in passages.of_document(response.pages):
        if isinstance(passage, result.Page):
            builder.add_failure(passage)
        else:
            builder.add(passage)
    out.write(builder.finish().model_dump_json(by_alias=True, exclude_none=True).encode() + b"\n")


class _Builder:
    def __init__(self, pages: Sequence[result.Page], name: str):
        self._document = doc.DoclingDocument(name=name)
        self._items: dict[passages.Passage, doc.NodeItem] = {}
        self._readers = {page.index: page.route.model[:100] if page.route else "ocrfleet" for page in pages}
        for page in pages:
            size = page.dimensions or _UNKNOWN_SIZE
            width, height = (min(max(side, 1), _LARGEST_SIDE) for side in (size.width, size.height))
            self._document.add_page(page.index + 1, doc.Size(width=width, height=height))

    def add_failure(self, page: result.Page) -> None:
        text = f"[{notes.failed_page(page)}]"
        self._document.add_text(doc.DocItemLabel.TEXT, text, prov=self._place(page.index, None, 0, len(text)))

    def add(self, passage: passages.Passage) -> None:
        if passage.first.generated:
            items: list[doc.DocItem] = self._picture(passage.first, str(passage.parts[0]))
        else:
            items = [item for part in passage.parts if part for item in self._printed(passage, part)]
        for item in items:
            item.prov = self._places(passage.pieces, len(getattr(item, "text", "")))
            if passage.kind in labels.MARGINS:
                item.content_layer = doc.ContentLayer.FURNITURE
            if passage not in self._items or isinstance(item, doc.FloatingItem):
                self._items[passage] = item

    def finish(self) -> doc.DoclingDocument:
        for passage, item in self._items.items():
            if isinstance(item, doc.FloatingItem):
                item.captions = [self._items[each].get_ref() for each in passage.captions if each in self._items]
        return self._document

    def _printed(self, passage: passages.Passage, part: str | tables.Grid) -> list[doc.DocItem]:
        document, kind = self._document, passage.kind
        if isinstance(part, tables.Grid):
            caption = [document.add_text(doc.DocItemLabel.CAPTION, cells.text_of(part.caption))] if part.caption else []
            return [*caption, document.add_table(_table_data(part))]
        if kind is Kind.CODE:
            return [document.add_code(code.unfence(part)[1])]
        if kind is Kind.FORMULA:
            return [document.add_formula(part[2:-2].strip() if _is_one_formula(part) else part)]
        if level := passage.level:
            text = prose.plain(part)
            return [document.add_title(text) if level == 1 else document.add_heading(text, level=level - 1)]
        if kind in labels.MARGINS:
            is_header = labels.is_header(kind, passage.first.box)
            label = doc.DocItemLabel.PAGE_HEADER if is_header else doc.DocItemLabel.PAGE_FOOTER
            return [document.add_text(label, prose.plain(part))]
        if kind in _LABELS:
            return [document.add_text(_LABELS[kind], prose.plain(part))]
        return self._paragraphs(part)

    def _paragraphs(self, markdown: str) -> list[doc.DocItem]:
        items: list[doc.DocItem] = []
        lists: list[doc.ListGroup] = []
        for text, marker, depth in prose.paragraphs(markdown):
            del lists[depth:]
            if not depth:
                items.append(self._document.add_text(doc.DocItemLabel.TEXT, text))
                continue
            if len(lists) < depth:
                lists.append(self._document.add_list_group(parent=items[-1] if lists else None))
            items.append(self._document.add_list_item(text, marker[:1].isdigit(), marker, parent=lists[-1]))
        return items

    def _picture(self, piece: Piece, description: str) -> list[doc.DocItem]:
        """Generated text goes in a picture's `meta`, which names the model that made it."""
        reader = self._readers[piece.page]
        description = " ".join(filter(None, [description, *(cells.text_of(grid.caption) for grid in piece.grids)]))
        title = notes.data(piece.kind, doubted=bool(piece.doubts))
        items: list[doc.DocItem] = []
        grids: list[tables.Grid | None] = [*piece.grids]
        for grid in grids or [None]:
            meta: dict[str, Any] = {}
            if description and not items:
                meta["description"] = doc.DescriptionMetaField(text=description, created_by=reader)
            if grid:
                data = _table_data(grid)
                meta["tabular_chart"] = doc.TabularChartMetaField(title=title, chart_data=data, created_by=reader)
            item = self._document.add_picture(image=None if items else self._image(piece))
            item.meta = doc.PictureMeta(**meta) if meta else None
            items.append(item)
        return items

    def _image(self, piece: Piece) -> doc.ImageRef | None:
        if not piece.picture:
            return None
        box = self._place(piece.page, piece.box, 0, 0).bbox
        media_type = piece.picture[len("data:") : piece.picture.index(";")]
        size = doc.Size(width=box.width, height=box.height)
        image = {"mimetype": media_type, "dpi": 72, "size": size, "uri": piece.picture}
        # Docling takes only the types that Python knows, and WebP is not among them before 3.13.
        return doc.ImageRef.model_validate(image) if media_type in mimetypes.types_map.values() else None

    def _places(self, pieces: Sequence[Piece], length: int) -> list[doc.ProvenanceItem]:
        """Each piece has the share of the plain text that it has of the Markdown."""
        places, start, total = [], 0, sum(len(piece.text) for piece in pieces) or 1
        for piece in pieces:
            end = start + len(piece.text)
            places.append(self._place(piece.page, piece.box, length * start // total, length * end // total))
            start = end
        return places

    def _place(self, page: int, box: geometry.Box | None, start: int, end: int) -> doc.ProvenanceItem:
        size = self._document.pages[page + 1].size
        sides = (size.width, size.height) * 2
        edges = [edge * side / geometry.SCALE for edge, side in zip(box or geometry.WHOLE_PAGE, sides, strict=True)]
        bbox = doc.BoundingBox(l=edges[0], t=edges[1], r=edges[2], b=edges[3], coord_origin=doc.CoordOrigin.TOPLEFT)
        return doc.ProvenanceItem(page_no=page + 1, bbox=bbox, charspan=(start, end))


def _is_one_formula(markdown: str) -> bool:
    return markdown.startswith("$$") and markdown.endswith("$$") and "$$" not in markdown[2:-2]


def _table_data(grid: tables.Grid) -> doc.TableData:
    table_cells = [
        doc.TableCell(
            text=cells.text_of(cell.markup),
            start_row_offset_idx=row,
            end_row_offset_idx=row + cell.rowspan,
            start_col_offset_idx=column,
            end_col_offset_idx=column + cell.colspan,
            row_span=cell.rowspan,
            col_span=cell.colspan,
            column_header=row < grid.header_rows,
            row_header=cell.header and row >= grid.header_rows,
        )
        for row, column, cell in grid.placed()
    ]
    return doc.TableData(table_cells=table_cells, num_rows=len(grid.rows), num_cols=grid.width)
