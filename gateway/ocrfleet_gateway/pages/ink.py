"""Where a drawn page has ink, whatever the colour of its paper, and whether it has any at all."""

import functools

import cv2
import numpy as np

from ocrfleet_gateway.pages import pixels
from ocrfleet_gateway.pages.facts import INK_GRID
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import Region

CONTRAST = 28
"""Grey levels by which ink is darker than something close by. Tints, stains and shadows change more slowly."""
FAINTEST = 14
"""The least contrast of anything that keeps a scan from being blank. Print showing through the sheet has less."""
SPECK_PIXELS = 4
EDGE_BAND = 0.04
"""A scanner's shadow and the edge of the sheet lie this close to the border."""
RULE_PIXELS = 16
"""At half size, a straight stroke this long is a rule or the side of a box, not a part of a letter."""
PICTURE_CELL = 4
SMALLEST_PICTURE_CELLS = 2


def _square(side: int) -> Array:
    return np.ones((side, side), np.uint8)


def _contrast(grey: Array) -> Array:
    """How much darker each pixel is than the lightest one near it. Light print on dark shows as its outline."""
    return cv2.subtract(cv2.dilate(grey, _square(5)), grey)


class Ink:
    def __init__(self, grey: Array, *, photographed: bool) -> None:
        height, width = grey.shape
        self._contrast = _contrast(cv2.resize(grey, (width // 2, height // 2), interpolation=cv2.INTER_AREA))
        grain = float(np.median(self._contrast[::7, ::7])) if photographed else 0
        self.mask = pixels.above(self._contrast, CONTRAST + min(2 * grain, CONTRAST))
        """At half size: 255 where there is ink."""

    def grid(self) -> bytes:
        rows, columns = (np.linspace(0, side, INK_GRID + 1).astype(int) for side in self.mask.shape)
        inked = np.diff(np.diff(self._sums[rows][:, columns], axis=0), axis=1)
        return bytes(np.ceil(255 * inked / np.outer(np.diff(rows), np.diff(columns)).clip(1)).astype(np.uint8))

    @property
    def total(self) -> int:
        return int(self._sums[-1, -1])

    @functools.cached_property
    def _sums(self) -> Array:
        return cv2.integral(self.mask & 1)

    def touches(self, regions: Array) -> Array:
        """For each region, whether anything at all is drawn in it, however pale."""
        left, top, right, bottom = self._pixel_edges(regions).T
        sums = self._sums
        found: Array = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] > 0
        for index in np.flatnonzero(~found):
            found[index] = self._contrast[top[index] : bottom[index], left[index] : right[index]].max(initial=0) > 6
        return found

    def outside(self, regions: Array) -> Array:
        """The mask without these regions and without straight rules."""
        rest = self.mask.copy()
        for left, top, right, bottom in self._pixel_edges(regions).tolist():
            rest[top:bottom, left:right] = 0
        if not cv2.countNonZero(rest):
            return rest
        for shape in ((1, RULE_PIXELS + 1), (RULE_PIXELS + 1, 1)):
            rest &= ~cv2.morphologyEx(self.mask, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        return rest

    def _pixel_edges(self, regions: Array) -> Array:
        edges = regions.clip(0, 1) * (self.mask.shape[::-1] * 2)
        return np.hstack([np.floor(edges[:, :2]), np.ceil(edges[:, 2:])]).astype(int)


def clusters(mask: Array) -> list[Region]:
    """The patches of a mask, with near neighbours joined."""
    if not cv2.countNonZero(mask):
        return []
    size = max(mask.shape[1] // PICTURE_CELL, 1), max(mask.shape[0] // PICTURE_CELL, 1)
    cells = pixels.above(cv2.resize(mask, size, interpolation=cv2.INTER_AREA), 255 / 8)
    joined = cv2.morphologyEx(cells, cv2.MORPH_CLOSE, _square(7), borderType=cv2.BORDER_REFLECT)
    boxes = pixels.patches(joined)
    is_large = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= SMALLEST_PICTURE_CELLS
    return [Region(*edges) for edges in (boxes[is_large] / (size * 2)).tolist()]


def is_uniform(drawing: Array) -> bool:
    first = tuple(np.atleast_1d(drawing[0, 0]).tolist())
    return bool((drawing[::16, ::16] == first).all() and cv2.inRange(drawing, first, first).all())


def is_bare_paper(drawing: Array) -> bool:
    """Whether a scan shows nothing but grain, dust, tint and the edges of the sheet."""
    smooth = cv2.blur(drawing, (2, 2))
    contrast = _contrast(smooth)
    if contrast.ndim == 3:  # Yellow on white is all but lost in grey.
        contrast = functools.reduce(np.maximum, cv2.split(contrast))
    # Grain is as strong everywhere, so the quieter part of the page measures it even under dense print.
    grain = float(np.percentile(contrast[::7, ::7], 40))
    marks = pixels.above(contrast, FAINTEST + 3 * min(grain, FAINTEST))
    if cv2.countNonZero(marks) > marks.size / 20:
        return False
    x, y, right, bottom = pixels.patches(cv2.dilate(marks, _square(3))).T
    width, height = right - x, bottom - y
    rows, columns = marks.shape
    is_speck = np.maximum(width, height) <= SPECK_PIXELS + 3  # The blur and the dilation add three.
    band = EDGE_BAND * min(rows, columns)
    inner = marks[int(band) : rows - int(band), int(band) : columns - int(band)]
    in_band = (right < band) | (bottom < band) | (x > columns - band) | (y > rows - band)
    is_border = (x == 0) | (y == 0) | (right == columns) | (bottom == rows)
    is_frame = (width > columns / 2) & (height > rows / 2) & (not inner.any())
    is_edge = in_band & (is_border | (np.maximum(width, height) > 20 * np.minimum(width, height)))
    return bool((is_speck | is_edge | is_frame).all())
