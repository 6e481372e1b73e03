"""Finds the writing in a picture of a page: its letters and its lines.

Boxes here are rows of left, top, right and bottom, in pixels.
"""

import functools

import cv2
import numpy as np

from ocrfleet_gateway.pages import pixels
from ocrfleet_gateway.pages.pixels import Array

PAPER_SAMPLING, PAPER_WINDOW = 8, 11
"""The paper's shade is a median over 88 pixels: wider than a stroke, narrower than a stain."""
FAINTEST_STROKE = 18
SMALLEST_GLYPH = 4
SAMPLED_LETTERS = 120
CLOSE_GAP, LEAST_CROWDING = 0.5, 0.21
LINE_ASPECT = 2.5
SNIPPET_GLYPHS = 18
GLYPHS_PER_EM = 1.75
"""Most letters are a little over half as tall as their font's size."""
TRANSPOSED = [1, 0, 3, 2]


class Marks:
    def __init__(self, grey: Array) -> None:
        samples = np.ascontiguousarray(grey[::PAPER_SAMPLING, ::PAPER_SAMPLING])
        shades = cv2.medianBlur(samples, PAPER_WINDOW)
        offsets = samples.astype(np.float32) - shades
        is_light_ink = np.sum(offsets.clip(0) ** 2) > 1.5 * np.sum(offsets.clip(max=0) ** 2)

        self.paper = cv2.resize(shades, grey.shape[::-1])
        """The shade of the paper under each pixel."""
        self.darkness = cv2.subtract(grey, self.paper) if is_light_ink else cv2.subtract(self.paper, grey)
        """How far each pixel is from the paper towards the ink, be that darker or lighter."""
        self.grain = 1.48 * float(np.median(np.abs(offsets)))
        """The standard deviation of bare paper."""

        level = cv2.threshold(self.darkness[::3, ::3], 0, 255, cv2.THRESH_OTSU)[0]
        boxes = pixels.patches(pixels.above(self.darkness, max(level, FAINTEST_STROKE, min(3.5 * self.grain, 80))))
        short, long = _short_and_long_sides(boxes)
        self.specks = boxes[long < SMALLEST_GLYPH]
        is_glyph = (long >= SMALLEST_GLYPH) & (short < max(grey.shape) / 10) & (long < 14 * short)
        self.glyphs = boxes[is_glyph]
        """What could be a letter or a joined-up word, and is no speck, rule, frame or picture."""

        # Weighted, or dust and the dots of a halftone would outvote the letters.
        sizes = np.minimum(long, 1.5 * short)[is_glyph]
        self.glyph_size = float(np.quantile(sizes, 0.5, weights=sizes, method="inverted_cdf")) if len(sizes) else 0.0
        """The same whichever way the page is turned."""
        self.letters = self.glyphs[long[is_glyph] >= 0.7 * self.glyph_size]
        """Glyphs without punctuation and accents."""

    @functools.cached_property
    def beside(self) -> tuple[Array, Array]:
        """Of a sample of letters, those with another just to their right; and those others."""
        return self._next(self.letters)

    @functools.cached_property
    def crowding(self) -> tuple[float, float]:
        """The shares of letters that have another close on their right, and close below: a line is the denser way."""
        across, down = (
            float(np.sum(neighbours[:, 0] - letters[:, 2] < CLOSE_GAP * self.glyph_size))
            for letters, neighbours in (self.beside, self._next(self.letters[:, TRANSPOSED]))
        )
        sampled = max(min(len(self.letters), SAMPLED_LETTERS), 1)
        return across / sampled, down / sampled

    @property
    def is_writing(self) -> bool:
        """The marks of a photograph do not line up."""
        return max(self.crowding) >= LEAST_CROWDING

    @functools.cached_property
    def rows(self) -> Array:
        """Runs of glyphs from side to side."""
        return self._runs(self.glyphs, self.darkness.shape)

    def snippets(self, *, across: bool) -> Array:
        """Runs either way, in pieces so short that on a skewed page each still holds one line only."""
        longest = max(round(SNIPPET_GLYPHS * self.glyph_size), 2)
        if across:
            return self._runs(self.glyphs, self.darkness.shape, longest)
        return self._runs(self.glyphs[:, TRANSPOSED], self.darkness.shape[::-1], longest)[:, TRANSPOSED]

    def _next(self, letters: Array) -> tuple[Array, Array]:
        if not len(letters):
            return letters, letters
        chosen = sample(letters, SAMPLED_LETTERS)
        left, top, right, bottom = chosen.T[..., None]
        others = np.ascontiguousarray(letters.T)
        shared = np.minimum(bottom, others[3]) - np.maximum(top, others[1])
        is_level = (others[0] > left) & (3 * shared > np.minimum(bottom - top, others[3] - others[1]))
        gaps = np.where(is_level, others[0] - right, np.iinfo(np.int32).max)
        is_near = gaps.min(axis=1) < 1.5 * self.glyph_size
        return chosen[is_near], letters[gaps.argmin(axis=1)[is_near]]

    def _runs(self, glyphs: Array, shape: tuple[int, ...], longest: int | None = None) -> Array:
        """Paints the middle of each glyph, stretched to reach the next: lines join up, and stay apart."""
        cores = np.zeros(shape, np.uint8)
        reach = round(1.2 * self.glyph_size)
        short, _ = _short_and_long_sides(glyphs)
        for left, top, right, bottom in glyphs[short < 3 * self.glyph_size].tolist():
            inset = (bottom - top) // 4
            cores[top + inset : bottom - inset, left : right + reach] = 255
        if longest:
            cores[:, ::longest] = 0
        margin = round(0.3 * self.glyph_size)
        runs = (pixels.patches(cores) + np.array([0, -margin, -reach, margin])).clip(0, shape[::-1] * 2)
        width, height = (runs[:, 2:] - runs[:, :2]).T
        return np.asarray(runs[(height >= self.glyph_size) & (width > 0.8 * height)])


def sample(boxes: Array, most: int) -> Array:
    return boxes.take(np.linspace(0, len(boxes) - 1, min(len(boxes), most)).astype(int), axis=0)


def long_runs(runs: Array) -> Array:
    """Those that are clearly lines of writing, the most slender first."""
    short, long = _short_and_long_sides(runs)
    order = np.argsort(short / long, kind="stable")
    return np.asarray(runs[order][(long > LINE_ASPECT * short)[order]])


def _short_and_long_sides(boxes: Array) -> tuple[Array, Array]:
    width, height = (boxes[:, 2:] - boxes[:, :2]).T
    return np.minimum(width, height), np.maximum(width, height)
