"""Where a drawn page has ink, whatever the colour of its paper."""

import functools

import cv2
import numpy as np

from ocrfleet_gateway.pages import pixels
from ocrfleet_gateway.pages.facts import INK_GRID
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import Region

CONTRAST = 28
"""Grey levels by which ink is darker than something close by. Tints, stains and shadows change more slowly."""
RULE_PIXELS = 16
"""At half size, a straight stroke this long is a rule or the side of a box, not a part of a letter."""
PICTURE_CELL = 4
SMALLEST_PICTURE_CELLS = 2


def contrast(grey: Array) -> Array:
    """How much darker each pixel is than the lightest one near it. Light print on dark shows as its outline."""
    return cv2.subtract(cv2.dilate(grey, pixels.square(5)), grey)


class Ink:
    def __init__(self, grey: Array, *, photographed: bool) -> None:
        self._contrast = contrast(pixels.halved(grey))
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
        left, top, width, height = cv2.boundingRect(rest)
        if not width:
            return rest
        rows = slice(max(top - RULE_PIXELS, 0), top + height + RULE_PIXELS)
        near = rows, slice(max(left - RULE_PIXELS, 0), left + width + RULE_PIXELS)
        for shape in ((1, RULE_PIXELS + 1), (RULE_PIXELS + 1, 1)):
            rules = cv2.morphologyEx(self.mask[near], cv2.MORPH_OPEN, np.ones(shape, np.uint8))
            rest[near] = cv2.subtract(rest[near], rules)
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
    joined = cv2.morphologyEx(cells, cv2.MORPH_CLOSE, pixels.square(7), borderType=cv2.BORDER_REFLECT)
    boxes = pixels.patches(joined)
    is_large = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= SMALLEST_PICTURE_CELLS
    return [Region(*edges) for edges in (boxes[is_large] / (size * 2)).tolist()]
