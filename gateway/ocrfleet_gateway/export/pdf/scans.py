"""A frame of an image file as a PDF page, with no loss: a JPEG as it is, and anything else deflated."""

import dataclasses
import shutil
import zlib
from pathlib import Path

import numpy as np
import pikepdf
from pikepdf import Name, canvas
from PIL import ExifTags, Image

from ocrfleet_gateway.pages import image, pdf
from ocrfleet_gateway.pages.raster import WHOLE

# The format's limits on the side of a page.
_SMALLEST_POINTS, _LARGEST_POINTS = 3, 14_400
_A4_POINTS = (595, 842)
_COLOUR_SPACES = {"L": "/DeviceGray", "RGB": "/DeviceRGB"}
_UPRIGHT = 1
# For each EXIF orientation, how the stored picture lies in the unit square.
_PLACEMENTS = {
    1: (1, 0, 0, 1, 0, 0),
    2: (-1, 0, 0, 1, 1, 0),
    3: (-1, 0, 0, -1, 1, 1),
    4: (1, 0, 0, -1, 0, 1),
    5: (0, -1, -1, 0, 1, 1),
    6: (0, -1, 1, 0, 0, 1),
    7: (0, 1, 1, 0, 0, 0),
    8: (0, 1, -1, 0, 1, 0),
}


@dataclasses.dataclass(frozen=True)
class Scan:
    """A frame's pixels, encoded in a file."""

    path: Path
    points: tuple[float, float]
    size: tuple[int, int]
    mode: str
    encoding: str
    bits: int = 8
    orientation: int = _UPRIGHT


def store(page: image.Page, original: Path, path: Path) -> Scan:
    sheet = page.sheet
    scale = min(pdf.POINTS_PER_INCH, _LARGEST_POINTS / max(sheet.width, sheet.height))
    points = max(sheet.width * scale, _SMALLEST_POINTS), max(sheet.height * scale, _SMALLEST_POINTS)
    with Image.open(original) as file:
        if file.format in ("JPEG", "MPO") and file.mode in _COLOUR_SPACES:
            orientation = file.getexif().get(ExifTags.Base.Orientation)
            shutil.copyfile(original, path)
            upright = orientation if orientation in _PLACEMENTS else _UPRIGHT
            return Scan(path, points, file.size, file.mode, "/DCTDecode", orientation=upright)

    size = sheet.dimensions(sheet.native_dpi)
    samples = page.draw(WHOLE, size.width, size.height)
    is_bilevel = samples.ndim == 2 and not ((samples > 0) & (samples < 255)).any()
    path.write_bytes(zlib.compress((np.packbits(samples, axis=1) if is_bilevel else samples).tobytes(), 3))
    mode = "L" if samples.ndim == 2 else "RGB"
    return Scan(path, points, (size.width, size.height), mode, "/FlateDecode", bits=1 if is_bilevel else 8)


def empty(path: Path) -> Scan:
    """A white page, which keeps the place of a frame that cannot be decoded."""
    path.write_bytes(zlib.compress(b"\xff"))
    return Scan(path, _A4_POINTS, (1, 1), "L", "/FlateDecode")


def add_page(document: pikepdf.Pdf, scan: Scan) -> pikepdf.Page:
    picture = document.make_stream(
        scan.path.read_bytes(),
        Type=Name.XObject,
        Subtype=Name.Image,
        Width=scan.size[0],
        Height=scan.size[1],
        ColorSpace=Name(_COLOUR_SPACES[scan.mode]),
        BitsPerComponent=scan.bits,
        Filter=Name(scan.encoding),
    )
    page = document.add_blank_page(page_size=scan.points)
    name = page.add_resource(picture, Name.XObject, Name("/Scan"))
    placement = pikepdf.Matrix(*_PLACEMENTS[scan.orientation]) @ pikepdf.Matrix().scaled(*scan.points)
    page.Contents = document.make_stream(
        canvas.ContentStreamBuilder().push().cm(placement).draw_xobject(name).pop().build()
    )
    return page
