"""The export formats, and the one function that writes any of them.

An export depends on nothing but the result and, for `pdf`, its source. The result may come from a caller, so nothing
in it is trusted. Each exporter is imported when it is first used.
"""

import asyncio
import enum
import pkgutil
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, BinaryIO

import pydantic

from ocrfleet_gateway import errors
from ocrfleet_gateway.export import notes, pictures
from ocrfleet_gateway.grounding import markdown
from ocrfleet_gateway.result import OcrResponse, Page

if TYPE_CHECKING:
    from ocrfleet_gateway.pages.renderer import Renderer
    from ocrfleet_gateway.pages.source import Source

PAGE_SEPARATOR = "\n\n"


class Format(enum.StrEnum):
    MARKDOWN = "markdown"
    JSON = "json"
    TEXT = "text"
    HTML = "html"
    CHUNKS = "chunks"
    TABLES = "tables"
    PDF = "pdf"
    DOCLING = "docling"

    @property
    def media_type(self) -> str:
        return _FILE_TYPES[self][0]

    @property
    def suffix(self) -> str:
        return _FILE_TYPES[self][1]

    @property
    def needs_source(self) -> bool:
        return self is Format.PDF

    @property
    def needs_pictures(self) -> bool:
        """Read with `include_image_base64`, or the export has descriptions where the pictures would be."""
        return self is Format.HTML

    @property
    def needs_blocks(self) -> bool:
        """Read with `include_blocks`, or the export has no boxes and cannot tell margins from the body."""
        return self not in (Format.MARKDOWN, Format.JSON)


_FILE_TYPES = {
    Format.MARKDOWN: ("text/markdown; charset=utf-8", ".md"),
    Format.JSON: ("application/json", ".json"),
    Format.TEXT: ("text/plain; charset=utf-8", ".txt"),
    Format.HTML: ("text/html; charset=utf-8", ".html"),
    Format.CHUNKS: ("application/x-ndjson", ".chunks.jsonl"),
    Format.TABLES: ("application/zip", ".tables.zip"),
    Format.PDF: ("application/pdf", ".ocr.pdf"),
    Format.DOCLING: ("application/json", ".docling.json"),
}


class ExportOptions(pydantic.BaseModel, use_attribute_docstrings=True):
    chunk_size: int = pydantic.Field(default=2000, ge=200, le=1_000_000)
    """The most characters in the text of one of the `chunks`. The default is about 500 tokens of English."""


_DEFAULT_OPTIONS = ExportOptions()


async def export(
    result: OcrResponse,
    format: Format,  # noqa: A002  (the API's name for it)
    out: BinaryIO,
    *,
    options: ExportOptions = _DEFAULT_OPTIONS,
    name: str = "document",
    source: "Source | None" = None,
    renderer: "Renderer | None" = None,
) -> None:
    """Writes a result to `out`, off the event loop. `name` is the document's, for titles and citations.

    Given the source, `html` crops the pictures that the result lacks.
    """
    await asyncio.to_thread(_check_text, result)
    if format.needs_pictures and source and renderer:
        result = await pictures.filled_in(result, source, renderer)
    if format is not Format.PDF:
        await asyncio.to_thread(_write, result, format, out, options, name)
    elif source and renderer:
        write = await asyncio.to_thread(pkgutil.resolve_name, f"{__package__}.pdf.writer:write")
        await write(result, out, source, renderer)
    else:
        raise errors.InvalidRequestError(
            "A searchable PDF is made from the original pages; send the document with the result.",
            code="source_required",
            param="document",
        )


def page_markdown(page: Page) -> str:
    """A page for a Markdown file: extracted tables go back in place of their links, and extracted margins stay out."""
    note = f"> **{markdown.escaped(notes.failed_page(page))}**" if page.status == "failed" else ""
    return "\n\n".join(filter(None, (note, markdown.with_tables(page))))


def markdown_pieces(pages: Iterable[Page]) -> Iterator[str]:
    """A whole Markdown file, a page at a time."""
    for number, text in enumerate(filter(None, map(page_markdown, pages))):
        yield PAGE_SEPARATOR * bool(number) + text
    yield "\n"


def _check_text(result: OcrResponse) -> None:
    """JSON can spell half of a surrogate pair, which no file can hold."""
    try:
        result.model_dump_json(exclude={"pages"})
        for page in result.pages:
            page.model_dump_json()
    except ValueError:
        raise errors.InvalidRequestError(
            "The result holds half of a character (a lone surrogate); cut text between whole characters.",
            code="invalid_text",
            param="result",
        ) from None


def _write(result: OcrResponse, kind: Format, out: BinaryIO, options: ExportOptions, name: str) -> None:
    if kind is Format.JSON:
        # Page by page, so that other threads get their turn.
        out.write(result.model_dump_json(exclude={"pages"}).encode().removesuffix(b"}") + b',"pages":[')
        for number, page in enumerate(result.pages):
            out.write(b"," * bool(number) + page.model_dump_json().encode())
        out.write(b"]}\n")
    elif kind is Format.MARKDOWN:
        out.writelines(piece.encode() for piece in markdown_pieces(result.pages))
    else:
        pkgutil.resolve_name(f"{__package__}.{kind}:write")(result, out, options=options, name=name)
