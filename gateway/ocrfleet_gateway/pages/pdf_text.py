"""Reads a PDF page's text layer out of pdfium: where each word is, how large, and which way it runs.

A call into pdfium for each character would cost as much as drawing the page. So only the first and the last
character of each word are measured.
"""

import ctypes
import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium

from ocrfleet_gateway.pages import pdf_objects
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import Region

LONGEST_WORD = 12
"""Longer runs, as in scripts without spaces, are measured in pieces of this many characters."""
CAPITAL_HEIGHT = 0.7
_OTHER_SPACES = (0x09, 0x0A, 0x0D, 0xA0, 0x3000)
_SOFT_HYPHENS = (0x02, 0xFFFE)
"""pdfium's marks for a hyphen that ends a line. It puts no line break after them."""
_UNSEEN_ANNOTATION = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_TEXT_FIELDS = {pdfium.FPDF_FORMFIELD_TEXTFIELD, pdfium.FPDF_FORMFIELD_COMBOBOX}

_ADDRESS, _INT = ctypes.c_void_p, ctypes.c_int
_char_box = pdf_objects.plain(pdfium.FPDFText_GetCharBox, _INT, _ADDRESS, _INT, *[_ADDRESS] * 4)
_char_code = pdf_objects.plain(pdfium.FPDFText_GetUnicode, ctypes.c_uint, _ADDRESS, _INT)
_char_matrix = pdf_objects.plain(pdfium.FPDFText_GetMatrix, _INT, _ADDRESS, _INT, _ADDRESS)
_char_size = pdf_objects.plain(pdfium.FPDFText_GetFontSize, ctypes.c_double, _ADDRESS, _INT)
_char_object = pdf_objects.plain(pdfium.FPDFText_GetTextObject, _ADDRESS, _ADDRESS, _INT)


@dataclasses.dataclass(frozen=True)
class Words:
    """A page's words in the order they are stored. Each array has one row a word."""

    text: str
    starts: Array
    ends: Array
    runs: Array
    """The number of the word's run: what pdfium takes for one line of text."""
    end_glyphs: Array
    """The regions of its first and its last glyph, on the page as displayed."""
    shapeless: Array
    """Its first glyph is empty or from a fallback font: pdfium has no outline, so that region is a guess."""
    inches: Array
    """Its font size."""
    turns: Array
    """Clockwise quarter turns of the page that would make it upright."""
    objects: Array
    """The address of its text object."""

    def __len__(self) -> int:
        return len(self.starts)

    @functools.cached_property
    def regions(self) -> Array:
        first, last = self.end_glyphs[:, 0], self.end_glyphs[:, 1]
        return np.hstack([np.minimum(first[:, :2], last[:, :2]), np.maximum(first[:, 2:], last[:, 2:])])

    @property
    def middles(self) -> Array:
        return np.add(self.regions[:, :2], self.regions[:, 2:]) / 2

    @property
    def lengths(self) -> Array:
        return np.subtract(self.ends, self.starts)

    def only(self, chosen: Array) -> "Words":
        if chosen.all():
            return self
        return Words(self.text, *(getattr(self, field.name)[chosen] for field in dataclasses.fields(self)[1:]))

    def spelled(self) -> list[str]:
        return [self.text[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]


def words(page: pypdfium2.PdfPage) -> Words:
    text_page = page.get_textpage()  # Closed with the page.
    handle = pdf_objects.address(text_page)
    codes = _codes(text_page)
    hyphens = np.isin(codes, _SOFT_HYPHENS, kind="sort")
    codes[hyphens] = ord("-")
    starts, ends = _word_bounds(codes, hyphens)
    breaks = np.cumsum((codes == ord("\n")) | np.roll(hyphens, 1))
    _, first_words, runs, counts = np.unique(breaks[starts], return_index=True, return_inverse=True, return_counts=True)

    # A run may open with a bullet or a footnote's mark, so its middle word speaks for it.
    along, up = (vectors[runs] for vectors in _em_vectors(handle, starts[first_words + counts // 2].tolist()))
    boxes = _glyph_boxes(handle, np.column_stack([starts, ends - 1]).ravel().tolist()).reshape(-1, 2, 4)
    points = np.hypot(*up.T)
    shapeless = np.minimum(boxes[..., 2] - boxes[..., 0], boxes[..., 3] - boxes[..., 1]) <= points[:, None] / 500
    boxes += shapeless[..., None] * np.hstack([up.clip(max=0), up.clip(0)])[:, None] * CAPITAL_HEIGHT
    return Words(
        text=codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass"),
        starts=starts,
        ends=ends,
        runs=runs,
        end_glyphs=_displayed(boxes, page),
        shapeless=shapeless[:, 0],
        inches=points / 72,
        turns=(np.rint(np.arctan2(along[:, 1], along[:, 0]) / (np.pi / 2)).astype(int) - page.get_rotation() // 90) % 4,
        objects=np.array([_char_object(handle, start) or 0 for start in starts.tolist()], np.uint64),
    )


def annotations(page: pypdfium2.PdfPage) -> Iterator[Any]:
    """Each is closed when the next is asked for."""
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        yield annotation
        pdfium.FPDFPage_CloseAnnot(annotation)


def annotation_string(annotation: Any, key: bytes) -> str:
    return _string(pdfium.FPDFAnnot_GetStringValue, annotation, key)


def typed_in(page: pypdfium2.PdfPage) -> Iterator[tuple[str, Region]]:
    """Form values and typed comments, which a viewer shows and the text layer lacks."""
    for annotation in annotations(page):
        if text := shown_text(annotation, page.formenv).strip():
            place = pdfium.FS_RECTF()
            pdfium.FPDFAnnot_GetRect(annotation, place)
            matrix = pdf_objects.display_matrix(page)
            yield text, Region(*matrix.on_rect(place.left, place.bottom, place.right, place.top))


def absent_font(text_object: int) -> str | None:
    """The name of the text's font, unless the PDF embeds it."""
    font = pdfium.FPDFTextObj_GetFont(ctypes.cast(text_object, pdfium.FPDF_PAGEOBJECT))
    if not font or pdfium.FPDFFont_GetIsEmbedded(font):
        return None
    return str(pypdfium2.PdfFont(font).get_base_name(errors="ignore"))


def _codes(text_page: pypdfium2.PdfTextPage) -> Array:
    count = max(text_page.count_chars(), 0)
    buffer = (ctypes.c_ushort * (count + 1))()
    if pdfium.FPDFText_GetText(text_page, 0, count, buffer) == count + 1:
        return np.array(buffer, np.uint32)[:count]
    # The bulk call leaves out control characters, and then its positions are not those of the glyphs.
    handle = pdf_objects.address(text_page)
    return np.fromiter(map(_char_code, itertools.repeat(handle), range(count)), np.uint32).clip(max=0x10FFFF)


def _word_bounds(codes: Array, hyphens: Array) -> tuple[Array, Array]:
    """A word is also parted where it leaves Latin-1, since that is where a font's letters may be missing."""
    kinds = (codes != ord(" ")).view(np.uint8) + (codes > 0xFF)
    kinds[np.isin(codes, _OTHER_SPACES, kind="sort")] = 0
    opens = (kinds != np.roll(kinds, 1)) | np.roll(hyphens, 1)
    positions = np.arange(len(codes))
    edges = np.flatnonzero((positions - np.maximum.accumulate(positions * opens)) % LONGEST_WORD == 0)
    edges = np.append(edges, len(codes))
    is_word = kinds[edges[:-1]] > 0
    return edges[:-1][is_word], edges[1:][is_word]


def _glyph_boxes(handle: int, indexes: list[int]) -> Array:
    """Left, bottom, right, top."""
    boxes = pdf_objects.fill(np.zeros((len(indexes), 4)), [0, 2, 1, 3], _char_box, itertools.repeat(handle), indexes)
    boxes[~np.isfinite(boxes)] = 0
    return boxes


def _displayed(boxes: Array, page: pypdfium2.PdfPage) -> Array:
    a, b, c, d, e, f = pdf_objects.display_matrix(page).get()
    corners = boxes.reshape(-1, 2) @ [[a, b], [c, d]] + [e, f]
    one, other = corners[::2], corners[1::2]
    return np.hstack([np.minimum(one, other), np.maximum(one, other)]).reshape(boxes.shape)


def _em_vectors(handle: int, indexes: list[int]) -> tuple[Array, Array]:
    """One em along each character's line and one em up from it, in the page's own coordinates."""
    matrices = np.zeros((len(indexes), 6), np.float32)
    pdf_objects.fill(matrices, [0], _char_matrix, itertools.repeat(handle), indexes)
    scaled = matrices * np.array([_char_size(handle, index) for index in indexes])[:, None]
    scaled[~np.isfinite(scaled)] = 0
    return scaled[:, 0:2], scaled[:, 2:4]


def shown_text(annotation: Any, form: Any) -> str:
    kind = pdfium.FPDFAnnot_GetSubtype(annotation)
    if pdfium.FPDFAnnot_GetFlags(annotation) & _UNSEEN_ANNOTATION:
        return ""
    if kind == pdfium.FPDF_ANNOT_FREETEXT:
        return annotation_string(annotation, b"Contents")
    if kind != pdfium.FPDF_ANNOT_WIDGET or not form:
        return ""
    field = pdfium.FPDFAnnot_GetFormFieldType(form, annotation)
    if (
        field not in _TEXT_FIELDS
        or pdfium.FPDFAnnot_GetFormFieldFlags(form, annotation) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD
    ):
        return ""
    for option in range(pdfium.FPDFAnnot_GetOptionCount(form, annotation)):  # A choice shows its label, not its value.
        if pdfium.FPDFAnnot_IsOptionSelected(form, annotation, option):
            return _string(pdfium.FPDFAnnot_GetOptionLabel, form, annotation, option)
    return _string(pdfium.FPDFAnnot_GetFormFieldValue, form, annotation)


def _string(getter: Any, *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = (pdfium.FPDF_WCHAR * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "ignore")
