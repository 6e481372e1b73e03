"""What a PDF page is made of: its images, and whether anything else is painted."""

import ctypes
import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium

from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import Region

BACKDROP_PATHS = 2
"""Programs that wrap a scan in a PDF often paint a white rectangle or two first."""
THICKEST_RULE = 3
MOST_COVERS = 1000
"""A page with more shapes is a map or a drawing, where labels and shapes overlap by design."""
_IMAGE_CORNERS = np.array([[0, 0, 1], [0, 1, 1], [1, 0, 1], [1, 1, 1]])

Placed = tuple[int, pypdfium2.PdfMatrix, int]
"""An object's address, the matrix of the form that holds it, and how many text objects were painted before it."""


def plain(function: Any, result: Any, *arguments: Any) -> Any:
    """A pdfium function for calls made thousands of times a page: addresses are integers, and the GIL is kept."""
    return ctypes.PYFUNCTYPE(result, *arguments)(ctypes.cast(function, ctypes.c_void_p).value or 0)


def fill(rows: Array, columns: Sequence[int], function: Any, *arguments: Iterable[int]) -> Array:
    """Calls a `plain` function once a row, with the addresses of these columns last, and pdfium writes them."""
    first, step = rows.ctypes.data, rows.shape[1] * rows.itemsize
    places = (range(first + column * rows.itemsize, first + rows.nbytes, step) for column in columns)
    list(map(function, *arguments, *places))
    return rows


def address(handle: Any) -> int:
    return ctypes.cast(handle.raw, ctypes.c_void_p).value or 0


_ADDRESS, _INT = ctypes.c_void_p, ctypes.c_int
_page_object = plain(pdfium.FPDFPage_GetObject, _ADDRESS, _ADDRESS, _INT)
_form_object = plain(pdfium.FPDFFormObj_GetObject, _ADDRESS, _ADDRESS, ctypes.c_ulong)
_object_type = plain(pdfium.FPDFPageObj_GetType, _INT, _ADDRESS)
_render_mode = plain(pdfium.FPDFTextObj_GetTextRenderMode, _INT, _ADDRESS)
_fill_colour = plain(pdfium.FPDFPageObj_GetFillColor, _INT, *[_ADDRESS] * 5)
_bounds = plain(pdfium.FPDFPageObj_GetBounds, _INT, *[_ADDRESS] * 5)
_draw_mode = plain(pdfium.FPDFPath_GetDrawMode, _INT, *[_ADDRESS] * 3)
_object_matrix = plain(pdfium.FPDFPageObj_GetMatrix, _INT, _ADDRESS, _ADDRESS)
_pixel_size = plain(pdfium.FPDFImageObj_GetImagePixelSize, _INT, *[_ADDRESS] * 3)
set_active = plain(pdfium.FPDFPageObj_SetIsActive, _INT, _ADDRESS, _INT)


class Picture(NamedTuple):
    address: int
    region: Region
    width: int
    height: int
    dpi: float
    texts_below: int
    """How many of the page's text objects were painted before it."""


@dataclasses.dataclass
class Contents:
    pictures: list[Picture] = dataclasses.field(default_factory=list)
    texts: list[int] = dataclasses.field(default_factory=list)
    """Addresses of the text objects, in the order they are painted."""
    shapes: list[Placed] = dataclasses.field(default_factory=list)
    shapes_on_pictures: bool = False

    @property
    def native_dpi(self) -> float:
        """The finest picture's, on a page that shows nothing else."""
        if len(self.shapes) > BACKDROP_PATHS or self.shapes_on_pictures or not self.pictures:
            return math.inf
        if any(paints(self.texts)):
            return math.inf
        return max(picture.dpi for picture in self.pictures)


def display_matrix(page: pypdfium2.PdfPage) -> pypdfium2.PdfMatrix:
    """From the page's own coordinates to 0-1 on the page as displayed: after its crop box and its rotation."""
    left, bottom, right, top = page.get_bbox()
    matrix = pypdfium2.PdfMatrix().translate(-left, -top).scale(1 / (right - left), -1 / (top - bottom))
    for _ in range(page.get_rotation() // 90):
        matrix = matrix.multiply(pypdfium2.PdfMatrix(0, 1, -1, 0, 1, 0))
    return matrix


def contents(page: pypdfium2.PdfPage) -> Contents:
    found, images = Contents(), []
    texts, shapes, shapes_before = found.texts, found.shapes, {}
    objects = map(_page_object, itertools.repeat(address(page)), range(pdfium.FPDFPage_CountObjects(page)))
    for kind, item, outer in _flattened(list(objects), pypdfium2.PdfMatrix()):
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            texts.append(item)
        elif kind != pdfium.FPDF_PAGEOBJ_IMAGE:
            shapes.append((item, outer, len(texts)))
        else:
            images.append((item, outer, len(texts)))
            shapes_before[item] = len(shapes)
    found.pictures = _pictures(images, display_matrix(page)) if images else []
    found.shapes_on_pictures = bool(found.pictures) and shapes_before[found.pictures[0].address] < len(shapes)
    return found


def paints(texts: list[int]) -> Iterator[bool]:
    """For each text object, whether it puts any colour down. OCR programs and note-taking apps add some that do not."""
    colour = (ctypes.c_uint * 4)()
    red = ctypes.addressof(colour)
    for text in texts:
        if (mode := _render_mode(text)) == pdfium.FPDF_TEXTRENDERMODE_FILL:
            yield not _fill_colour(text, red, red + 4, red + 8, red + 12) or colour[3] > 0
        else:
            yield mode != pdfium.FPDF_TEXTRENDERMODE_INVISIBLE


def covers(page: pypdfium2.PdfPage, found: Contents) -> Array:
    """The images and filled shapes that were painted after some text: each one's region, then how many texts."""
    rows = [[*picture.region, picture.texts_below] for picture in found.pictures[-MOST_COVERS:] if picture.texts_below]
    to_display = display_matrix(page)
    mode, edges = (ctypes.c_int * 2)(), (ctypes.c_float * 4)()
    fill_mode, left = ctypes.addressof(mode), ctypes.addressof(edges)
    for shape, outer, texts_below in found.shapes if len(found.shapes) <= MOST_COVERS else ():
        if texts_below and _draw_mode(shape, fill_mode, fill_mode + 4) and mode[0]:
            _bounds(shape, left, left + 4, left + 8, left + 12)
            if min(edges[2] - edges[0], edges[3] - edges[1]) > THICKEST_RULE:
                rows.append([*outer.multiply(to_display).on_rect(*edges), texts_below])
    return np.array(rows).reshape(-1, 5)


def decodes(picture: Picture) -> bool:
    bitmap = pdfium.FPDFImageObj_GetBitmap(ctypes.cast(picture.address, pdfium.FPDF_PAGEOBJECT))
    pdfium.FPDFBitmap_Destroy(bitmap)
    return bool(bitmap)


def jpeg(page: pypdfium2.PdfPage, picture: Picture) -> bytes | None:
    # Without its page, the wrapper would own the object and free it.
    image = pypdfium2.PdfObject(ctypes.cast(picture.address, pdfium.FPDF_PAGEOBJECT), page=page)
    return bytes(image.get_data(decode_simple=True)) if image.get_filters(skip_simple=True) == ["DCTDecode"] else None


def _flattened(objects: list[int], outer: pypdfium2.PdfMatrix) -> Iterator[tuple[int, int, pypdfium2.PdfMatrix]]:
    for item, kind in zip(objects, map(_object_type, objects), strict=True):
        if kind == pdfium.FPDF_PAGEOBJ_FORM:
            form = ctypes.cast(item, pdfium.FPDF_PAGEOBJECT)
            inner = [_form_object(item, index) for index in range(pdfium.FPDFFormObj_CountObjects(form))]
            yield from _flattened(inner, _matrix(form).multiply(outer))
        else:
            yield kind, item, outer


def _matrix(handle: Any) -> pypdfium2.PdfMatrix:
    matrix = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(handle, matrix)
    return pypdfium2.PdfMatrix.from_raw(matrix)


def _pictures(images: list[Placed], to_display: pypdfium2.PdfMatrix) -> list[Picture]:
    """Those that show on the page. A map may have thousands, so they are measured together."""
    items, outers, texts_below = zip(*images, strict=True)
    own = fill(np.zeros((len(items), 6), np.float32), [0], _object_matrix, items)
    sizes = fill(np.zeros((len(items), 2), np.uint32), [0, 1], _pixel_size, items)
    with np.errstate(all="ignore"):
        placed = _affine(own) @ _affine([outer.get() for outer in outers])
        corners = (_IMAGE_CORNERS @ (placed @ _affine(to_display.get())))[..., :2].clip(0, 1)
        low, high = corners.min(axis=1), corners.max(axis=1)
        sides = np.hypot(placed[:, :2, 0], placed[:, :2, 1])
        dpis = 72 * (sizes / sides).max(axis=1)
    dpis[dpis == 0] = math.inf
    regions = map(Region._make, np.hstack([low, high]).tolist())
    pictures = map(Picture, items, regions, *sizes.T.tolist(), dpis.tolist(), texts_below)
    return list(itertools.compress(pictures, ((high > low) & (sides > 0)).all(axis=1)))


def _affine(matrices: Any) -> Array:
    """PDF's six numbers as 3 x 3 matrices."""
    six = np.reshape(matrices, (-1, 3, 2))
    full = np.zeros((len(six), 3, 3))
    full[..., :2], full[:, 2, 2] = six, 1
    return full
