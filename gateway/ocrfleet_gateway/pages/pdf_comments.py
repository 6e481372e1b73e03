"""Typed comments that were saved without an appearance. Viewers draw them from their text, and pdfium draws nothing."""

import ctypes
import math
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from ocrfleet_gateway.pages import pdf_text

USUAL_POINTS = 12
LETTER_EMS, LINE_EMS = 0.75, 1.2
"""Room for a line of Helvetica's capitals."""
_FONT_SIZE = re.compile(r"(?<![\d.])([1-9]\d{0,2}(?:\.\d{1,6})?) +Tf")
_DRAWN_HERE = b"OcrfleetDrawn"
"""A key that marks a comment in memory, since a page may be opened again while its document is open."""


def make_visible(page: pypdfium2.PdfPage) -> tuple[str, ...]:
    """Give each such comment an appearance, in memory only. Returns warnings."""
    lost = False
    for annotation, text in _bare(page):
        place = pdfium.FS_RECTF()
        pdfium.FPDFAnnot_GetRect(annotation, place)
        size = _FONT_SIZE.search(pdf_text.annotation_string(annotation, b"DA"))
        drawing = _wide(_instructions(text, place, float(size[1]) if size else USUAL_POINTS))
        is_set = pdfium.FPDFAnnot_SetAP(annotation, pdfium.FPDF_ANNOT_APPEARANCEMODE_NORMAL, drawing)
        pdfium.FPDFAnnot_SetStringValue(annotation, _DRAWN_HERE, _wide("yes"))
        lost |= not is_set or len(text.encode("cp1252", "ignore")) < len(text)
    return ("A typed comment has no saved appearance, and some of its letters could not be drawn.",) if lost else ()


def _bare(page: pypdfium2.PdfPage) -> Iterator[tuple[Any, str]]:
    for annotation in pdf_text.annotations(page):
        if pdfium.FPDFAnnot_GetSubtype(annotation) != pdfium.FPDF_ANNOT_FREETEXT:
            continue
        is_bare = pdfium.FPDFAnnot_HasKey(annotation, _DRAWN_HERE) or not pdfium.FPDFAnnot_HasKey(annotation, b"AP")
        if is_bare and (text := pdf_text.shown_text(annotation, None).strip()):
            yield annotation, text


def _instructions(text: str, place: Any, points: float) -> str:
    """The text in Helvetica, which pdfium uses for a font that it cannot find, made smaller until it fits."""
    width, height = abs(place.right - place.left), abs(place.top - place.bottom)
    points = max(min(points, math.sqrt(width * height / (len(text) * LETTER_EMS * LINE_EMS))), 1)
    while True:
        letters = max(int(min(width / (points * LETTER_EMS), len(text))), 1)
        lines = [line for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, letters)]
        if len(lines) * points * LINE_EMS <= height or points <= 1:
            break
        points *= 0.8
    left, top = min(place.left, place.right), max(place.top, place.bottom)
    shown = " T* ".join(f"<{line.encode('cp1252', 'replace').hex()}> Tj" for line in lines)
    return f"BT /Helv {points:f} Tf {points * LINE_EMS:f} TL {left:f} {top - points * 0.95:f} Td {shown} ET"


def _wide(text: str) -> Any:
    return ctypes.cast(ctypes.create_string_buffer(f"{text}\0".encode("utf-16-le")), pdfium.FPDF_WIDESTRING)
