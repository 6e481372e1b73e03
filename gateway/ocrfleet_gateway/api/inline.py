"""Moves documents that are written into a JSON body, as base64 data URIs, out to files, a piece at a time."""

import binascii
import codecs
import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO
from urllib import parse

import pybase64

from ocrfleet_gateway import errors

PIECE_BYTES = 2**16
_DATA_URI_VALUE = re.compile(rb'"(?:document_url|image_url|url)"\s*:\s*"(?=data:)')
_LONGEST_KEY = 256
_HEADER = re.compile(rb"data:[^,]{0,500};base64,", re.IGNORECASE)
_LONGEST_ESCAPE = len(rb"\u002B")


def lift(body: Path, keep: Callable[[Iterator[bytes]], str], *, most_left: int) -> bytes:
    """The JSON in `body`, with each data URI handed to `keep` as decoded pieces and replaced by what that returns."""
    left = bytearray()
    with body.open("rb") as file:
        while piece := file.read(PIECE_BYTES):
            searched = max(len(left) - _LONGEST_KEY, 0)
            left += piece
            if value := _DATA_URI_VALUE.search(left, searched):
                file.seek(value.end() - len(left), os.SEEK_CUR)
                left[value.end() :] = keep(_decoded(_up_to_quote(file))).encode()
            if len(left) > most_left:
                raise errors.TooLargeError(f"Apart from its documents, the request is over {most_left // 2**20} MB.")
    return bytes(left)


def decode(uri: str) -> Iterator[bytes]:
    """For a data URI that `lift` could not see, as in a body saved as UTF-16."""
    return _decoded(iter([uri.encode(errors="replace")]))


def _up_to_quote(file: BinaryIO) -> Iterator[bytes]:
    while piece := file.read(PIECE_BYTES):
        if (end := piece.find(b'"')) >= 0:
            file.seek(end - len(piece), os.SEEK_CUR)
            yield piece[:end]
            return
        yield piece
    raise errors.InvalidRequestError(
        "The body is not valid JSON (it ends inside a document); send it again.", code="invalid_json"
    )


def _decoded(uri: Iterator[bytes]) -> Iterator[bytes]:
    first = next(uri)
    if not (header := _HEADER.match(first)):
        raise _refusal("A data URI must be base64, as in data:application/pdf;base64,JVBERi0...")
    spare = b""
    try:
        for piece in map(_plain_base64, _with_whole_escapes(itertools.chain([first[header.end() :]], uri))):
            piece = spare + piece
            whole = len(piece) - len(piece) % 4
            yield pybase64.b64decode(piece[:whole], validate=True)
            spare = piece[whole:]
        yield pybase64.b64decode(spare + b"=" * (-len(spare) % 4), validate=True)
    except (binascii.Error, UnicodeError):
        raise _refusal("The document's base64 is damaged or cut short; encode the file again.") from None


def _with_whole_escapes(pieces: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for piece in pieces:
        piece = held + piece
        escape_at = max(piece.rfind(b"\\", -_LONGEST_ESCAPE), piece.rfind(b"%", -_LONGEST_ESCAPE))
        end = escape_at if escape_at >= 0 else len(piece)
        yield piece[:end]
        held = piece[end:]
    yield held


def _plain_base64(piece: bytes) -> bytes:
    """Encoders wrap lines, escape `/`, `+` and `=` for JSON or for a URL, or use the URL-safe alphabet."""
    if b"\\" in piece:
        piece = codecs.decode(piece.replace(b"\\/", b"/"), "unicode_escape").encode("ascii")
    if b"%" in piece:
        piece = parse.unquote_to_bytes(piece)
    return piece.translate(bytes.maketrans(b"-_", b"+/"), delete=b" \t\r\n")


def _refusal(message: str) -> errors.InvalidRequestError:
    return errors.InvalidRequestError(message, code="invalid_base64", param="document")
