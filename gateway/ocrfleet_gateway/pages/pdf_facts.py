"""Sets a PDF page's text layer against its drawing: which words a reader really sees, and whether the drawing is whole."""

import cv2
import numpy as np

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages import pdf, pdf_objects, pdf_text, pixels
from ocrfleet_gateway.pages.ink import Ink
from ocrfleet_gateway.pages.pdf_text import Words
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.source import damaged

COVERAGE_GRID = 32
MOST_UNDRAWN_SHARE = 0.2
"""Of one font's letters. A few missing symbols leave a page readable; a missing alphabet does not."""


def picture_coverage(page: pdf.Page) -> float:
    """The share of the page under images. A scan may be one image, several layers or many strips."""
    covered = np.zeros((COVERAGE_GRID, COVERAGE_GRID), bool)
    for picture in page.contents.pictures:
        pixels.part(covered, picture.region)[:] = True
    return float(covered.mean())


def painted(words: Words) -> Words:
    """Without the words that are off the page, and those that an OCR program laid invisibly over a scan."""
    objects, owners = np.unique(words.objects, return_inverse=True)
    modes = np.array([pdf_objects.render_mode(text) for text in objects.tolist()])
    middles = (words.regions[:, :2] + words.regions[:, 2:]) / 2
    on_page = ((middles >= 0) & (middles <= 1)).all(axis=1)
    return words.only(on_page & ~np.isin(modes, list(pdf_objects.UNPAINTED_MODES))[owners])


def visible(page: pdf.Page, words: Words, grey: Array, ink: Ink) -> Words:
    """Without the painted words that leave no mark: white on white, blacked out, clipped or under a picture."""
    words = words.only(ink.touches(words.regions))
    if _may_be_covered(page, words):
        without = pixels.grey(page.draw_without_text(*grey.shape[::-1]))
        words = words.only(Ink(cv2.absdiff(grey, without), photographed=False).touches(words.regions))
    return words


def check_fonts(words: Words) -> None:
    """pdfium draws nothing for a letter that no installed font has, and the page would read as if it were not there."""
    sides = words.end_glyphs[:, 0, 2:] - words.end_glyphs[:, 0, :2]
    suspects = words.only((sides <= 1e-9).any(axis=1) | ~np.isfinite(sides).all(axis=1))
    for text, owner in zip(suspects.spelled(), suspects.objects.tolist(), strict=True):
        if text[0].isalnum() and (name := pdf_text.absent_font(owner)) is not None:
            raise errors.UnreadableDocumentError(
                f"The page uses the font {name[:60]!r}, which is neither embedded nor installed; "
                "embed it, or install a font for its script (such as Noto).",
                code="missing_font",
            )


def check_pictures(page: pdf.Page) -> None:
    if not all(map(pdf_objects.decodes, page.contents.pictures)):
        raise damaged("page's image")


def _may_be_covered(page: pdf.Page, words: Words) -> bool:
    later = [picture for picture in page.contents.pictures if picture.texts_below]
    if not later or not len(words):
        return False
    order = {text: number for number, text in enumerate(page.contents.texts)}
    depths = np.array([order.get(text, 0) for text in words.objects.tolist()])
    x, y = ((words.regions[:, :2] + words.regions[:, 2:]) / 2).T
    return any(
        ((depths < picture.texts_below) & (x > left) & (x < right) & (y > top) & (y < bottom)).any()
        for picture in later
        for left, top, right, bottom in [picture.region]
    )
