"""Opens a document by what its bytes say it is, and keeps it open in this worker while it is in use."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator

from isal import isal_zlib

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages import image, pdf
from ocrfleet_gateway.pages.source import MEGABYTE, Fingerprint, Limits, Source, cannot_open

Document = pdf.Document | image.Document
Page = pdf.Page | image.Page

PDF_HEADER_WITHIN = 1024
"""Viewers accept this much of anything before `%PDF`."""
MOST_OPEN = 4
UNUSED_SECONDS = 2.0
"""An open file holds its disk space after it is deleted."""
REOPEN_PAGES, REOPEN_BYTES = 100, 16 * MEGABYTE
"""pdfium keeps all that it has parsed until the document is closed."""
SETTLED_NS = 20_000_000
"""File times tick coarsely: a file younger than this could change again and keep its fingerprint."""
CHECKED_BYTES = 4 * MEGABYTE
"""Up to this size, a checksum of such a file costs less than opening it again."""


@dataclasses.dataclass
class _Open:
    document: Document
    uses_left: int
    checksum: int | None
    """Of a file that has not settled yet."""
    last_used: float = 0.0


_open: dict[tuple[Source, Fingerprint, Limits], _Open] = {}


@contextlib.contextmanager
def opened(source: Source, limits: Limits) -> Iterator[Document]:
    fingerprint = source.fingerprint()
    key = source, fingerprint, limits
    settled = abs(time.time_ns() - fingerprint.changed_ns) > SETTLED_NS
    entry = _open.pop(key, None)
    if entry and entry.checksum is not None and entry.checksum != _checksum(source):
        entry.document.close()
        entry = None
    if not entry:
        # An upload is opened at once. Keeping it open saves loading its fonts again for the next page.
        checksum = None if settled or fingerprint.size > CHECKED_BYTES else _checksum(source)
        document = _load(source, fingerprint.size, limits)
        uses = min(REOPEN_PAGES, REOPEN_BYTES * document.page_count // fingerprint.size)
        entry = _Open(document, uses if settled or checksum is not None else 0, checksum)
    elif settled:
        entry.checksum = None
    try:
        yield entry.document
    except BaseException:
        entry.uses_left = 0
        raise
    finally:
        entry.uses_left -= 1
        entry.last_used = time.monotonic()
        _open[key] = entry
        close_unused()


@contextlib.contextmanager
def page(source: Source, limits: Limits, index: int) -> Iterator[Page]:
    with opened(source, limits) as document:
        if not 0 <= index < document.page_count:
            raise errors.InvalidRequestError(
                f"There is no page {index}; ask for one from 0 to {document.page_count - 1}.",
                code="page_out_of_range",
                param="pages",
            )
        with document.page(index) as loaded:
            yield loaded


def any_open() -> bool:
    return bool(_open)


def close_unused() -> None:
    for key, entry in list(_open.items()):  # Least recently used first.
        if len(_open) > MOST_OPEN or entry.uses_left <= 0 or time.monotonic() - entry.last_used >= UNUSED_SECONDS:
            _open.pop(key).document.close()


def _checksum(source: Source) -> int:
    try:
        with source.path.open("rb") as file:
            return isal_zlib.crc32(file.read(CHECKED_BYTES))
    except OSError as error:
        raise cannot_open(error) from None


def _load(source: Source, size: int, limits: Limits) -> Document:
    if size > limits.file_bytes:
        raise errors.TooLargeError(
            f"The file is larger than the limit of {limits.file_bytes / MEGABYTE:.4g} MB; split it or raise the limit.",
            code="file_too_large",
        )
    document = _decode(source, limits)
    if document.page_count > limits.pages:
        document.close()
        raise errors.TooLargeError(
            f"The document has more than the limit of {limits.pages:,} pages; split it or raise the limit.",
            code="too_many_pages",
        )
    return document


def _decode(source: Source, limits: Limits) -> Document:
    try:
        with source.path.open("rb") as file:
            head = file.read(PDF_HEADER_WITHIN + len(b"%PDF"))
    except OSError as error:
        raise cannot_open(error) from None
    if not head:
        raise errors.UnreadableDocumentError("The file is empty; check that it was saved whole.", code="empty_document")
    if kind := image.format_of(head):
        return image.Document(source.path, kind, limits)
    if b"%PDF" in head and not head.startswith(b"PK"):  # An archive may hold a PDF uncompressed.
        return pdf.Document(source, limits)
    raise errors.UnsupportedDocumentError(
        "This file type is not supported; send a PDF, PNG, JPEG, TIFF, WebP, HEIC, BMP or GIF.",
        code="unsupported_format",
    )
