"""Arrays of pixels: resizing, turning and encoding them.

An array is rows x columns when the page is grey, and rows x columns x RGB when it has colour.
"""

import struct
from typing import Any

import cv2
import numpy as np
import numpy.typing as npt
import pybase64
from isal import isal_zlib

from ocrfleet_gateway.pages.raster import Region

Array = npt.NDArray[Any]

BAND_ROWS = 64
"""So many rows of a page stay in the processor's cache from one step to the next."""
JPEG_QUALITY = 88
JPEG_LONGEST_EDGE = 65_000
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_GREY, _PNG_RGB = 0, 2
_ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


def grey(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def without_unused_colour(pixels: Array) -> Array:
    """One channel where all three are the same: a third of the bytes to compress, and for the engine to decode."""
    if pixels.ndim == 2:
        return pixels
    single = np.empty(pixels.shape[:2], np.uint8)
    for top in range(0, len(pixels), BAND_ROWS):
        band = pixels[top : top + BAND_ROWS]
        shades = cv2.cvtColor(band, cv2.COLOR_RGB2GRAY, single[top : top + BAND_ROWS])
        if cv2.norm(band, cv2.cvtColor(shades, cv2.COLOR_GRAY2RGB), cv2.NORM_INF):
            return pixels
    return single


def part(pixels: Array, region: Region) -> Array:
    """A view, of one pixel at least."""
    rows, columns = pixels.shape[:2]
    top, left = min(round(region.top * rows), rows - 1), min(round(region.left * columns), columns - 1)
    return pixels[top : max(round(region.bottom * rows), top + 1), left : max(round(region.right * columns), left + 1)]


def resized(pixels: Array, width: int, height: int) -> Array:
    if pixels.shape[:2] == (height, width):
        return pixels
    shrinks = width < pixels.shape[1] * 0.9 and height < pixels.shape[0] * 0.9
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)


def halved(pixels: Array) -> Array:
    """An odd last row or column is dropped: OpenCV averages whole pairs many times faster."""
    rows, columns = (max(side // 2, 1) for side in pixels.shape[:2])
    return cv2.resize(pixels[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)


def turned(pixels: Array, turns: int) -> Array:
    """After so many clockwise quarter turns."""
    return cv2.rotate(pixels, _ROTATIONS[turns % 4]) if turns % 4 else pixels


def png(pixels: Array) -> bytes:
    """Unfiltered rows through ISA-L's deflate: many times quicker than libpng to write, and quicker to read."""
    height, width = pixels.shape[:2]
    deflate, chunks = isal_zlib.compressobj(1), []
    band = np.zeros((BAND_ROWS, 1 + pixels[0].size), np.uint8)  # Each row opens with its filter's number.
    for top in range(0, height, BAND_ROWS):
        rows = band[: height - top]
        rows[:, 1:] = pixels[top : top + BAND_ROWS].reshape(len(rows), -1)
        chunks.append(deflate.compress(rows.data))
    header = struct.pack("!IIBBxxx", width, height, 8, _PNG_GREY if pixels.ndim == 2 else _PNG_RGB)
    data = _chunk(b"IDAT", [*chunks, deflate.flush()])
    return b"".join([_PNG_SIGNATURE, *_chunk(b"IHDR", [header]), *data, *_chunk(b"IEND", [])])


def _chunk(name: bytes, pieces: list[bytes]) -> list[bytes]:
    checksum = isal_zlib.crc32(name)
    for piece in pieces:
        checksum = isal_zlib.crc32(piece, checksum)
    return [struct.pack("!I", sum(map(len, pieces))), name, *pieces, struct.pack("!I", checksum)]


def jpeg(pixels: Array) -> bytes:
    ordered = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", ordered, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def data_url(media_type: str, data: bytes) -> bytes:
    return f"data:{media_type};base64,".encode() + pybase64.b64encode(data)


def square(side: int) -> Array:
    return np.ones((side, side), np.uint8)


def above(values: Array, level: float) -> Array:
    """A mask: 255 where a value is over the level."""
    return cv2.threshold(values, level, 255, cv2.THRESH_BINARY)[1]


def patches(mask: Array) -> Array:
    """The left, top, right and bottom of each connected part of a mask. Tracing them is quicker than labelling."""
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    boxes = np.array([cv2.boundingRect(outline) for outline in outlines], np.int32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes[nesting[0, :, 3] < 0] if outlines else boxes  # The others are holes.
