"""Image files as documents: which frames are pages, and each frame as a viewer shows it."""

import contextlib
import itertools
import math
import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageOps, ImageSequence, TiffImagePlugin

from ocrfleet_gateway.pages import pixels
from ocrfleet_gateway.pages.layout import MOST_PIXELS, Sheet
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import Region
from ocrfleet_gateway.pages.source import Limits, damaged

Image.MAX_IMAGE_PIXELS = None  # `Limits` has the say.
pi_heif.register_heif_opener(thumbnails=False, decode_threads=1)

SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF....WEBP",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
    "BMP": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    "GIF": rb"GIF8[79]a",
}
ASSUMED_DPI = 96
MOST_PIXEL_ASPECT = 4.5
"""Fax pixels are up to four times as high as wide. Densities further apart than that are a mistake in the file."""
DECODED_PIXELS = 4 * MOST_PIXELS
"""Larger frames are reduced as they are decoded: this is twice the finest resolution on each axis."""
_THUMBNAIL_OR_MASK = 0b101
_WHITE_IS_ZERO = 0
_DECODER_ERRORS = (OSError, SyntaxError, ValueError, EOFError, TypeError, LookupError, RuntimeError, struct.error)


def format_of(head: bytes) -> str | None:
    return next((kind for kind, signature in SIGNATURES.items() if re.match(signature, head, re.DOTALL)), None)


class Page:
    def __init__(self, frame: Image.Image, path: Path) -> None:
        self._path, self._jpeg_size = path, frame.size if frame.format == "JPEG" else None
        across, down = _density(frame)
        width, height = frame.width / across, frame.height / down
        if frame.format == "TIFF" and _lies_on_its_side(frame):  # Pillow gives a TIFF's size as already turned.
            width, height = frame.width / down, frame.height / across
        elif _lies_on_its_side(frame):
            width, height = height, width
        native_dpi = max(across, down)
        self._pixels = _decoded(frame)
        decoded_dpi = max(self._pixels.shape[1] / width, self._pixels.shape[0] / height)
        self.sheet = Sheet(width, height, min(native_dpi, decoded_dpi))

    def draw(self, region: Region, width: int, height: int) -> Array:
        return pixels.resized(pixels.part(self._pixels, region), width, height)

    def stored_jpeg(self, width: int, height: int) -> bytes | None:
        """The file, if it is a JPEG of this size and no longer than its pixels."""
        fits = self._jpeg_size == (width, height) and self._path.stat().st_size < 3 * width * height
        return self._path.read_bytes() if fits else None


class Document:
    def __init__(self, path: Path, kind: str, limits: Limits) -> None:
        self._path, self._kind, self._limits = path, kind, limits
        self._last: tuple[int, Page] | None = None
        with self._decoding(), contextlib.ExitStack() as stack:
            # It stays open, because Pillow reaches a frame only by way of all those before it.
            stream = stack.enter_context(path.open("rb"))
            self._file = stack.enter_context(contextlib.closing(Image.open(stream, formats=[kind])))
            self._frames = list(itertools.islice(_page_frames(self._file), limits.pages + 1)) or [0]
            self.page_count = len(self._frames)
            if self.page_count == 1:
                self._seek(0)
            self.close = stack.pop_all().close

    @contextlib.contextmanager
    def page(self, index: int) -> Iterator[Page]:
        if self._last is None or self._last[0] != index:
            with self._decoding():
                self._seek(index)
                self._last = index, Page(self._file, self._path)
            if self.page_count == 1:
                self.close()  # Frees the pixels at their full size.
        yield self._last[1]

    def _seek(self, index: int) -> None:
        self._file.seek(self._frames[index])
        self._limits.check_pixels(*self._file.size)

    @contextlib.contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except _DECODER_ERRORS:
            raise damaged(f"{self._kind} image") from None


def _page_frames(file: Image.Image) -> Iterator[int]:
    """A phone JPEG's further frames are previews and depth maps, and a TIFF may carry thumbnails."""
    if file.format in {"MPO", "JPEG"}:
        return
    if file.format != "TIFF":  # Stepping through an animation would decode it.
        yield from range(getattr(file, "n_frames", 1))
        return
    for number, frame in enumerate(ImageSequence.Iterator(file)):
        if not (_tag(frame, ExifTags.Base.NewSubfileType) or 0) & _THUMBNAIL_OR_MASK:
            yield number


def _tag(frame: Image.Image, tag: int) -> int | None:
    return frame.tag_v2.get(tag) if isinstance(frame, TiffImagePlugin.TiffImageFile) else None


def _lies_on_its_side(frame: Image.Image) -> bool:
    return frame.getexif().get(ExifTags.Base.Orientation) in {5, 6, 7, 8}


def _density(frame: Image.Image) -> tuple[float, float]:
    """Pixels per inch, across and down the stored frame."""
    across, down = map(float, frame.info.get("dpi") or frame.info.get("resolution") or (0, 0))
    if not (across > 0 and down > 0 and 1 / MOST_PIXEL_ASPECT < across / down < MOST_PIXEL_ASPECT):
        return ASSUMED_DPI, ASSUMED_DPI
    return (across, down) if across > 10 else (ASSUMED_DPI, ASSUMED_DPI * down / across)  # Only a ratio was given.


def _decoded(frame: Image.Image) -> Array:
    # A strip is read in tiles, so it is its short side that must keep its detail.
    surplus = min(math.sqrt(frame.width * frame.height / DECODED_PIXELS), min(frame.size) / math.sqrt(MOST_PIXELS))
    wanted = (math.ceil(frame.width / max(surplus, 1)), math.ceil(frame.height / max(surplus, 1)))
    frame.draft(None, wanted)
    factor = max(frame.width // wanted[0], 1)
    frame.load()
    is_inverted = _tag(frame, ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    if frame.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        frame = ImageOps.exif_transpose(frame)
    if frame.mode.startswith(("I", "F")):
        levelled = pixels.resized(_levelled(np.asarray(frame)), frame.width // factor, frame.height // factor)
        return 255 - levelled if is_inverted else levelled  # Pillow sees to this for shallower samples.
    is_grey = Image.getmodebase(frame.mode) == "L"
    mode = "RGBA" if frame.has_transparency_data else "L" if is_grey else "RGB"
    if frame.mode != mode:
        frame = frame.convert(mode)
    if factor > 1:
        frame = frame.reduce(factor)
    return pixels.without_unused_colour(np.asarray(_on_paper(frame) if mode == "RGBA" else frame))


def _levelled(samples: Array) -> Array:
    """Deep samples as 8 bits. Their range is not in the file (12 bits in 16, floats to 1 or 255), so it is measured."""
    samples = np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
    black, white = min(float(samples.min()), 0), float(samples.max())
    samples -= black
    samples *= 255 / ((white - black) or 1)
    return samples.round(out=samples).astype(np.uint8)


def _on_paper(frame: Image.Image) -> Image.Image:
    """On white, unless all that is drawn is light: a dark theme's text would vanish there."""
    alpha = frame.getchannel("A")
    levels = frame.convert("L").histogram(alpha)
    is_light_drawing = 0 < sum(levels) < frame.width * frame.height / 2 and sum(levels[:200]) < sum(levels) * 0.02
    paper = Image.new("RGB", frame.size, "black" if is_light_drawing else "white")
    paper.paste(frame, mask=alpha)
    return paper
