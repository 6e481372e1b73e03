"""Collects a document's pages until the last one tells whether it succeeded. Long results go to disk, not memory."""

import asyncio
import collections
import tempfile
from collections.abc import Iterator
from typing import BinaryIO, Self

import pydantic

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.export import formats
from ocrfleet_gateway.options import LayoutOptions
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Source

IN_MEMORY_BYTES = 2**20
_PAGES_NAMED = 5


def ask_for_enough(options: LayoutOptions, wanted: formats.Format) -> None:
    """Make sure that a reading has what its export is made of."""
    options.include_image_base64 |= wanted.needs_pictures
    options.include_blocks |= wanted.needs_blocks


class Failures:
    """The pages that could not be read, and the one error that stands for them."""

    def __init__(self) -> None:
        self.pages: list[result.Page] = []

    def note(self, page: result.Page) -> None:
        if page.status == "failed":
            self.pages.append(page)

    def error(self, total: int) -> errors.OcrError | None:
        problems = [page.error for page in self.pages if page.error]
        if not problems:
            return None
        # If an engine was away, the same request may well succeed later, and that matters most to the caller.
        passing = [problem for problem in problems if problem.type == errors.UnavailableError.type]
        code, _ = collections.Counter(problem.code for problem in passing or problems).most_common(1)[0]
        message = next(problem.message for problem in problems if problem.code == code)
        if len(self.pages) < total:
            numbers = ", ".join(str(page.index + 1) for page in self.pages[:_PAGES_NAMED])
            more = ", ..." if len(self.pages) > _PAGES_NAMED else ""
            message = f"{len(self.pages)} of {total} pages failed (page {numbers}{more}, counting from 1). {message}"
        if passing:
            return errors.UnavailableError(message, code=code, retry_after=30)
        return errors.UnreadableDocumentError(message, code=code)


class Spool:
    def __init__(self, summary: result.Summary) -> None:
        self.summary = summary
        self._failures = Failures()

    def __enter__(self) -> Self:
        self._lines = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)
        return self

    def __exit__(self, *_: object) -> None:
        self._lines.close()

    def add(self, page: result.Page) -> None:
        self._failures.note(page)
        self._lines.write(page.model_dump_json().encode() + b"\n")

    @property
    def error(self) -> errors.OcrError | None:
        return self._failures.error(self.summary.usage_info.pages_processed)

    @property
    def all_failed(self) -> bool:
        return len(self._failures.pages) == self.summary.usage_info.pages_processed

    def pages(self) -> Iterator[result.Page]:
        self._lines.seek(0)
        return map(result.Page.model_validate_json, self._lines)

    def json(self, envelope: pydantic.BaseModel) -> Iterator[bytes]:
        """`envelope` as JSON, with these pages as its `pages`."""
        yield envelope.model_dump_json(exclude={"pages"}).encode()[:-1] + b',"pages":['
        self._lines.seek(0)
        for number, line in enumerate(self._lines):
            yield b"," + line[:-1] if number else line[:-1]
        yield b"]}\n"

    async def export(
        self,
        wanted: formats.Format,
        out: BinaryIO,
        *,
        options: formats.ExportOptions,
        name: str,
        source: Source,
        renderer: Renderer,
    ) -> None:
        if wanted is formats.Format.JSON:
            await asyncio.to_thread(out.writelines, self.json(self.summary))
        elif wanted is formats.Format.MARKDOWN:
            await asyncio.to_thread(out.writelines, map(str.encode, formats.markdown_pieces(self.pages())))
        else:
            whole = result.OcrResponse(**dict(self.summary), pages=await asyncio.to_thread(lambda: list(self.pages())))
            await formats.export(whole, wanted, out, options=options, name=name, source=source, renderer=renderer)
