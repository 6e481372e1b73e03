"""Sets a PDF page's text layer against its drawing: which words a reader sees, and which could not be drawn."""

import collections
import itertools

import cv2
import numpy as np

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages import pdf, pdf_objects, pdf_text, pixels
from ocrfleet_gateway.pages.ink import Ink
from ocrfleet_gateway.pages.pdf_text import Words
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import Region

COVERAGE_GRID = 32
MOST_LOST_LETTERS = 5


def picture_coverage(page: pdf.Page) -> float:
    """The share of the page under images. A scan may be one image, several layers or many strips."""
    if not (pictures := page.contents.pictures):
        return 0
    covered = np.zeros((COVERAGE_GRID, COVERAGE_GRID), bool)
    edges = np.fromiter(itertools.chain.from_iterable(picture.region for picture in pictures), float)
    cells = np.rint(edges * COVERAGE_GRID).reshape(-1, 4) / COVERAGE_GRID
    for region in set(map(tuple, cells.tolist())):
        pixels.part(covered, Region(*region))[:] = True
    return float(covered.mean())


def painted(words: Words) -> Words:
    """Without the words that are off the page, and those that are laid invisibly over it."""
    objects, owners = np.unique(words.objects, return_inverse=True)
    paints = np.fromiter(pdf_objects.paints(objects.tolist()), bool)
    return words.only(paints[owners] & ((words.middles >= 0) & (words.middles <= 1)).all(axis=1))


def visible(page: pdf.Page, words: Words, grey: Array, ink: Ink) -> Words:
    """Without the painted words that leave no mark: white on white, clipped, blacked out, or painted over."""
    shows = ink.touches(words.regions)
    for index in np.flatnonzero(shows & words.shapeless):
        # An embedded font without outlines is an OCR program's, and the ink there is the scan's.
        shows[index] = pdf_text.absent_font(int(words.objects[index])) is not None
    words = words.only(shows)
    if (covered := _under_something(page, words)).any():
        # What lies on top may be a highlight or a watermark, so only drawing the page without these words can tell.
        regions, (rows, columns) = words.regions[covered].clip(0, 1), grey.shape
        top = min(int(regions[:, 1].min() * rows), rows - 1)
        bottom = min(int(regions[:, 3].max() * rows) + 1, rows)
        band = Region(0, top / rows, 1, bottom / rows)
        without = page.draw_without(set(words.objects[covered].tolist()), band, columns, bottom - top)
        change = np.zeros_like(grey)
        change[top:bottom] = cv2.absdiff(grey[top:bottom], pixels.grey(without))
        words = words.only(~covered | Ink(change, photographed=False).touches(words.regions))
    return words


def check_fonts(words: Words, ink: Ink) -> tuple[str, ...]:
    """pdfium draws nothing for a letter that no installed font has. A few of those are a warning, more an error."""
    if not words.shapeless.any():
        return ()
    suspects = words.only(words.shapeless)
    first = suspects.end_glyphs[:, 0]
    cores = 0.7 * first + 0.3 * first[:, [2, 3, 0, 1]]  # Clear of the neighbours' ink.
    is_large_enough = ((first[:, 2:] - first[:, :2]) * ink.mask.shape[::-1] >= 1).all(axis=1)
    undrawn = suspects.only(is_large_enough & ~ink.touches(cores))
    lost: collections.Counter[str] = collections.Counter()
    for text, owner in zip(undrawn.spelled(), undrawn.objects.tolist(), strict=True):
        # A lost bullet is no loss, but on an empty page an unknown character may well be a letter.
        if (text[0].isalnum() or not ink.total) and (font := pdf_text.absent_font(owner)) is not None:
            lost[font] += len(text)
    if not lost:
        return ()
    cause = f"font {max(lost, key=lost.__getitem__)[:60]!r} is not embedded, and no installed font has its letters"
    if lost.total() > min(MOST_LOST_LETTERS, words.lengths.sum() / 10):
        raise errors.UnreadableDocumentError(
            f"The page's {cause}; embed it, or install one for its script, such as Noto.", code="missing_font"
        )
    return (f"A few letters are missing from the page: its {cause}.",)


def check_substitutes(words: Words) -> tuple[str, ...]:
    """For a text layer that does not fit its glyphs: with a stand-in font, it may be the glyphs that are wrong."""
    font = pdf_text.absent_font(int(np.sort(words.objects)[len(words) // 2]))
    return () if font is None else (f"The font {font[:60]!r} is not embedded, so the page may show the wrong letters.",)


def _under_something(page: pdf.Page, words: Words) -> Array:
    covered = np.zeros(len(words), bool)
    if len(words) and len(covers := pdf_objects.covers(page.handle, page.contents)):
        order = {text: number for number, text in enumerate(page.contents.texts)}
        depths = np.array([order.get(text, 0) for text in words.objects.tolist()])
        x, y = words.middles.T
        for some in np.array_split(covers, len(covers) // 64 + 1):
            left, top, right, bottom, texts_below = some.T[..., None]
            covered |= ((depths < texts_below) & (x > left) & (x < right) & (y > top) & (y < bottom)).any(axis=0)
    return covered
