"""Moves documents that are written into a JSON body, as base64 data URIs, out to files, a piece at a time."""

import binascii
import codecs
import mmap
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib import parse

import pybase64

from ocrfleet_gateway import errors

_DATA_URI_VALUE = re.compile(rb'"(?:document_url|image_url|url)"\s*:\s*"(?=data:)')
_HEADER = re.compile(rb"data:[^,]{0,500};base64,", re.IGNORECASE)
_PIECE_BYTES = 2**20
_LONGEST_ESCAPE = len(rb"\u002B")


def lift(body: Path, keep: Callable[[Iterator[bytes]], str], *, most_left: int) -> bytes:
    """The JSON in `body`, with each data URI handed to `keep` as decoded pieces and replaced by what that returns."""
    left = bytearray()
    with body.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view:
        position = 0
        while position < len(view):
            value = _DATA_URI_VALUE.search(view, position)
            start = value.end() if value else len(view)
            if len(left) + start - position > most_left:
                raise errors.TooLargeError(f"Apart from its documents, the request is over {most_left // 2**20} MB.")
            left += view[position:start]
            position = view.find(b'"', start) if value else start
            if position < 0:
                break
            if value:
                left += keep(_decoded(view, start, position)).encode()
    return bytes(left)


def decode(uri: str) -> Iterator[bytes]:
    """For a data URI that `lift` could not see, as in a body saved as UTF-16."""
    data = uri.encode(errors="replace")
    return _decoded(data, 0, len(data))


def _decoded(view: mmap.mmap | bytes, start: int, end: int) -> Iterator[bytes]:
    if not (header := _HEADER.match(view[start : min(end, start + 600)])):
        raise _refusal("A data URI must be base64, as in data:application/pdf;base64,JVBERi0...")
    spare = b""
    try:
        for piece in _plain_base64(view, start + header.end(), end):
            piece = spare + piece
            whole = len(piece) - len(piece) % 4
            yield pybase64.b64decode(piece[:whole], validate=True)
            spare = piece[whole:]
        yield pybase64.b64decode(spare + b"=" * (-len(spare) % 4), validate=True)
    except (binascii.Error, UnicodeError):
        raise _refusal("The document's base64 is damaged or cut short; encode the file again.") from None


def _plain_base64(view: mmap.mmap | bytes, start: int, end: int) -> Iterator[bytes]:
    """Encoders wrap lines, escape `/`, `+` and `=` for JSON or for a URL, or use the URL-safe alphabet."""
    to_standard = bytes.maketrans(b"-_", b"+/")
    while start < end:
        piece = view[start : min(start + _PIECE_BYTES, end)]
        escape_at = max(piece.rfind(b"\\", -_LONGEST_ESCAPE), piece.rfind(b"%", -_LONGEST_ESCAPE))
        if escape_at > 0 and start + len(piece) < end:
            piece = piece[:escape_at]
        start += len(piece)
        if b"\\" in piece:
            piece = codecs.decode(piece.replace(b"\\/", b"/"), "unicode_escape").encode("ascii")
        if b"%" in piece:
            piece = parse.unquote_to_bytes(piece)
        yield piece.translate(to_standard, delete=b" \t\r\n")


def _refusal(message: str) -> errors.InvalidRequestError:
    return errors.InvalidRequestError(message, code="invalid_base64", param="document")
