"""A scan's own JPEG goes to the engine when it holds just the pixels that were drawn. It is a fraction of their PNG."""

import io

import numpy as np
from PIL import JpegImagePlugin

from ocrfleet_gateway.pages import pixels
from ocrfleet_gateway.pages.pixels import Array

_END = b"\xff\xd9"
_COMMENT, _FIRST_APP = 0xFE, 0xE0
_ADOBE = "APP14"
"""The one segment of metadata that says how to decode the colours."""


def matching(jpeg: bytes, drawn: Array) -> bytes | None:
    """The JPEG without its metadata, if an engine would decode it to exactly this drawing."""
    try:
        for name, payload in JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg)).applist:
            if name != _ADOBE:
                marker = _COMMENT if name == "COM" else _FIRST_APP + int(name.removeprefix("APP"))
                jpeg = jpeg.replace(bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2) + payload, b"", 1)
        picture = JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg))
        # Phones append further pictures, and even films.
        if picture.size[::-1] != drawn.shape[:2] or jpeg.find(_END) != len(jpeg) - len(_END):
            return None
        return jpeg if np.array_equal(pixels.without_unused_colour(_decoded(picture)), drawn) else None
    except (OSError, SyntaxError):
        return None


def _decoded(picture: JpegImagePlugin.JpegImageFile) -> Array:
    return np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture)
