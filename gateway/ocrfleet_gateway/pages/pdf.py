"""PDFs as documents: opening one, and drawing a page as a viewer does, with its annotations and form values."""

import contextlib
import math
from collections.abc import Iterator

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages import pdf_comments, pdf_objects, pdf_structure, pixels
from ocrfleet_gateway.pages.layout import Sheet
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import Region
from ocrfleet_gateway.pages.source import Limits, Source, damaged

POINTS_PER_INCH = 72
SMALLEST_PAGE_POINTS = 72
"""A page that seems smaller is likely measured in a larger unit, which pdfium ignores."""
_RENDER_FLAGS = pdfium.FPDF_ANNOT | pdfium.FPDF_REVERSE_BYTE_ORDER


class Page:
    def __init__(
        self, handle: pypdfium2.PdfPage, index: int, structure: pdf_structure.Structure, limits: Limits
    ) -> None:
        self.handle = handle
        self._index, self._structure = index, structure
        width, height = handle.get_size()
        left, bottom, right, top = handle.get_bbox()
        if not (right > left and top > bottom):
            raise damaged("page")
        self.warnings = pdf_comments.make_visible(handle)
        self.contents = pdf_objects.contents(handle)
        for picture in self.contents.pictures:
            limits.check_pixels(picture.width, picture.height)
        native_dpi = math.inf if pdfium.FPDFPage_GetAnnotCount(handle) else self.contents.native_dpi
        unit = structure.user_unit(index) if max(width, height) < SMALLEST_PAGE_POINTS else 1
        self.sheet = Sheet(width * unit / POINTS_PER_INCH, height * unit / POINTS_PER_INCH, native_dpi / unit)

    @property
    def is_intact(self) -> bool:
        """pdfium draws nothing, and says nothing, for what is damaged or too large for memory."""
        if self.contents.pictures:
            return all(map(pdf_objects.decodes, self.contents.pictures))
        return self._structure.has_contents_intact(self._index)

    def draw(self, region: Region, width: int, height: int) -> Array:
        native = self.sheet.width * region.width * self.sheet.native_dpi
        if 0.9 < width / native < 1.1:
            # pdfium's resampling blurs a scan that is all but the right size already. OpenCV's keeps it sharp.
            native_height = self.sheet.height * region.height * self.sheet.native_dpi
            return pixels.resized(self._render(region, round(native), max(round(native_height), 1)), width, height)
        return self._render(region, width, height)

    def stored_jpeg(self, width: int, height: int) -> bytes | None:
        """The page's only image, if it is a JPEG of this size."""
        pictures = self.contents.pictures
        fits = len(pictures) == 1 and (pictures[0].width, pictures[0].height) == (width, height)
        return pdf_objects.jpeg(self.handle, pictures[0]) if fits else None

    def draw_without(self, objects: set[int], region: Region, width: int, height: int) -> Array:
        for item in objects:
            pdf_objects.set_active(item, False)
        drawing = self._render(region, width, height)
        for item in objects:
            pdf_objects.set_active(item, True)
        return drawing

    def _render(self, region: Region, width: int, height: int) -> Array:
        canvas = np.full((height, width, 3), 255, np.uint8)
        page_width, page_height = round(width / region.width), round(height / region.height)
        place = (-round(region.left * page_width), -round(region.top * page_height), page_width, page_height, 0)
        bitmap = pdfium.FPDFBitmap_CreateEx(width, height, pdfium.FPDFBitmap_BGR, canvas.ctypes.data, width * 3)
        pdfium.FPDF_RenderPageBitmap(bitmap, self.handle, *place, _RENDER_FLAGS)
        if self.handle.formenv:
            pdfium.FPDF_FFLDraw(self.handle.formenv, bitmap, self.handle, *place, _RENDER_FLAGS)
        pdfium.FPDFBitmap_Destroy(bitmap)
        return pixels.without_unused_colour(canvas)


class Document:
    def __init__(self, source: Source, limits: Limits) -> None:
        self._limits = limits
        self.handle, password = _unlocked(source)
        self._structure = pdf_structure.Structure(Source(source.path, password))
        if refusal := _placeholder_refusal(self.handle, self._structure):
            self.close()
            raise refusal
        self.handle.init_forms()
        if self.handle.formenv:
            pdfium.FPDF_RemoveFormFieldHighlight(self.handle.formenv)
        self.page_count = len(self.handle)

    @contextlib.contextmanager
    def page(self, index: int) -> Iterator[Page]:
        try:
            handle = self.handle[index]
        except pypdfium2.PdfiumError:
            raise damaged("page") from None
        with contextlib.closing(handle):
            yield Page(handle, index, self._structure, self._limits)

    def close(self) -> None:
        self.handle.close()
        self._structure.close()


def _unlocked(source: Source) -> tuple[pypdfium2.PdfDocument, str | None]:
    # One password is often given for a whole folder, and must not shut out the files that open without any.
    for password in dict.fromkeys((source.password, None)):
        try:
            return pypdfium2.PdfDocument(source.path, password=password), password
        except pypdfium2.PdfiumError as error:
            if error.err_code == pdfium.FPDF_ERR_SECURITY:
                raise errors.UnreadableDocumentError(
                    "The PDF is locked with a certificate or DRM; export an unlocked copy.", code="locked_document"
                ) from None
            if error.err_code != pdfium.FPDF_ERR_PASSWORD:
                raise damaged("PDF") from None
    if source.password:
        raise errors.UnreadableDocumentError(
            "The password does not open this PDF; check it.", code="wrong_password", param="password"
        )
    raise errors.UnreadableDocumentError(
        "The PDF is locked; give its password.", code="password_required", param="password"
    )


def _placeholder_refusal(handle: pypdfium2.PdfDocument, structure: pdf_structure.Structure) -> errors.OcrError | None:
    """Two kinds of PDF have one page, which only says to get Acrobat. It must not pass for their content."""
    if len(handle) > 1:
        return None
    if handle.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
        return errors.UnsupportedDocumentError(
            "Dynamic XFA forms are not supported; open this one in Acrobat and print it to PDF.", code="xfa_form"
        )
    if handle.count_attachments() and structure.is_portfolio():
        return errors.UnsupportedDocumentError(
            "PDF portfolios are not supported; extract the files and send those.", code="pdf_portfolio"
        )
    return None
