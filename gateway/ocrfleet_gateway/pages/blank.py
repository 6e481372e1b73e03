"""Whether a page is blank. Nothing is read from a page that is, so every doubt counts as content."""

import functools
import math

import cv2
import numpy as np

from ocrfleet_gateway.pages import documents, ink, pixels
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import WHOLE

FAINTEST_ON_PAPER, FAINTEST_ON_FLAT = 14, 5
"""Grey levels of contrast that make a mark. On real paper, print that shows through from the back has less."""
BLURRED_CONTRAST = 60
SPECK, FLAW_LENGTH, FLAW_HEIGHT, FAINT_FLAW_HEIGHT = 4, 15, 5, 7
"""In pixels, on a drawing of FULL_SIZE, where a 7-point digit is 10 high."""
FULL_SIZE = 1500
MOST_FLAWS = 6
EDGE_BAND = 0.04
"""A scanner's shadow and the edge of the sheet lie this close to the border."""
LEGIBLE_DPI, MOST_PIXELS = 100, 30_000_000
_GROWTH = 3
"""Pixels that smoothing and joining add to a mark."""


def is_uniform(drawing: Array) -> bool:
    first = tuple(np.atleast_1d(drawing[0, 0]).tolist())
    return bool((drawing[::16, ::16] == first).all() and cv2.inRange(drawing, first, first).all())


def is_bare_paper(page: documents.Page, drawing: Array) -> bool:
    """Whether a scan shows nothing but grain, dust, tint and the edges of the sheet."""
    if not _is_bare(drawing):
        return False
    # On a poster-sized sheet, a word is no larger than a speck until it is seen closer.
    sheet = page.sheet
    size = sheet.dimensions(min(LEGIBLE_DPI, sheet.native_dpi, math.sqrt(MOST_PIXELS / (sheet.width * sheet.height))))
    return size.width < 1.5 * drawing.shape[1] or _is_bare(page.draw(WHOLE, size.width, size.height))


def _is_bare(drawing: Array) -> bool:
    if is_uniform(drawing):
        return True
    rows, columns = drawing.shape[:2]
    band = int(EDGE_BAND * min(rows, columns))
    inside = np.s_[band : rows - band, band : columns - band]
    # At a quarter of the size, what is out of focus has edges too. Most pages with content leave here.
    small = pixels.halved(pixels.halved(drawing[inside]))
    if np.mean(_contrast(small) > BLURRED_CONTRAST) > 0.01:
        return False

    contrast = _contrast(cv2.blur(drawing, (2, 2)))
    # Grain is as strong everywhere, so the quieter part of the page measures it even under dense print.
    grain = float(np.percentile(contrast[::7, ::7], 40))
    level = FAINTEST_ON_PAPER + 3 * min(grain, 10) if grain else FAINTEST_ON_FLAT
    marks = pixels.above(contrast, level)
    boxes = pixels.patches(cv2.dilate(marks, pixels.square(3)))
    left, top, right, bottom = boxes.T
    width, height = right - left - _GROWTH, bottom - top - _GROWTH

    in_band = (right < band) | (bottom < band) | (left > columns - band) | (top > rows - band)
    is_edge = in_band & (np.maximum(width, height) > 20 * np.minimum(width, height))
    is_frame = (width > columns - 2 * band) & (height > rows - 2 * band) & (not marks[inside].any())
    scale = min(max(rows, columns) / FULL_SIZE, 1)
    rest = boxes[~(is_edge | is_frame | (np.maximum(width, height) <= SPECK * scale))]
    return len(rest) <= MOST_FLAWS and all(_is_flaw(contrast[y1:y2, x1:x2], level, scale) for x1, y1, x2, y2 in rest)


def _is_flaw(contrast: Array, level: float, scale: float) -> bool:
    """A fibre or a spot in the paper: short, and either lower than the smallest letter or barely there."""
    height, width = (side - _GROWTH for side in contrast.shape)
    is_faint = contrast.max() < 2 * level
    return bool(width <= FLAW_LENGTH * scale and height <= (FAINT_FLAW_HEIGHT if is_faint else FLAW_HEIGHT) * scale)


def _contrast(drawing: Array) -> Array:
    """In the channel that has most: yellow on white is all but lost in grey."""
    return functools.reduce(np.maximum, cv2.split(ink.contrast(drawing)))
