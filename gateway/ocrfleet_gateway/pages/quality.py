"""Judges the writing in a picture of a page: whether a hand made it, and what makes it hard to read."""

import cv2
import numpy as np

from ocrfleet_gateway.pages import marks
from ocrfleet_gateway.pages.marks import Marks

FEWEST_GLYPHS = 20
"""With fewer, nothing here can be told."""
COMPARED_GLYPHS = 300
SAME_SHAPE = 0.9
"""The correlation of two impressions of one letter of type."""
MOST_REPEATED_BY_HAND = 0.12
MOST_LEVEL_BY_HAND = 0.62
FEWEST_IN_A_ROW = 0.45
"""The share of marks with a neighbour beside them: most of any writing, and little of a photograph."""

SKEW_DEGREES = 2.0
"""A sheet feeder stays under this, and the models read such pages as they read straight ones."""
MOST_SKEW_DEGREES = 20
FAINT_CONTRAST = 80
"""Grey levels between paper and the darkest part of most letters. Black on white has 200 or more."""
NOISY_GRAIN, NOISY_SPECKS = 9, 1500
STAIN_SPREAD = 24
"""Grey levels between the lightest and the darkest paper that is written on."""


def is_handwritten(found: Marks) -> bool:
    """Type repeats its shapes and stands on a level line, in any script. A hand does neither."""
    if len(found.letters) < FEWEST_GLYPHS:
        return False
    letters, neighbours = found.beside
    if len(letters) < FEWEST_IN_A_ROW * min(len(found.letters), marks.SAMPLED_LETTERS):
        return False
    tops, bottoms = np.abs(letters - neighbours)[:, [1, 3]].T
    level = np.minimum(tops, bottoms) <= max(1, 0.04 * found.glyph_size)
    return bool(level.mean() < MOST_LEVEL_BY_HAND and _repeated_share(found) < MOST_REPEATED_BY_HAND)


def defects(found: Marks) -> tuple[str, ...]:
    """Measured where the writing is, so that a photograph or a dark border on a clean page counts for nothing."""
    if len(found.letters) < FEWEST_GLYPHS:
        return ()
    letters = marks.sample(found.letters, marks.SAMPLED_LETTERS)
    contrast = np.array([found.darkness[top:bottom, left:right].max() for left, top, right, bottom in letters])
    paper = found.paper[letters[:, 1], letters[:, 0]]
    # A screenshot's panels differ in shade too, but each is flat, and a slide's gradient has no grain.
    is_uneven = np.ptp(np.percentile(paper, [5, 95])) > STAIN_SPREAD and np.sort(np.bincount(paper))[
        -4:
    ].sum() < 0.6 * len(paper)
    has = {
        "stained": is_uneven and found.grain > 0,
        "noisy": found.grain > NOISY_GRAIN or _loose_specks(found) > NOISY_SPECKS,
        "skewed": abs(_skew_degrees(found)) > SKEW_DEGREES,
        "faint": np.percentile(contrast, 75) < FAINT_CONTRAST,
    }
    return tuple(name for name, present in has.items() if present)


def _repeated_share(found: Marks) -> float:
    letters = marks.sample(found.letters, COMPARED_GLYPHS)
    crops = (found.darkness[top:bottom, left:right] for left, top, right, bottom in letters)
    shapes = np.array([cv2.resize(crop, (10, 10), interpolation=cv2.INTER_AREA).ravel() for crop in crops], np.float32)
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-6
    alike = shapes @ shapes.T > SAME_SHAPE
    for sides in (letters[:, 2:] - letters[:, :2]).T:
        alike &= np.abs(sides[:, None] - sides) <= np.maximum(1, 0.07 * sides)
    np.fill_diagonal(alike, False)
    return float(alike.any(axis=1).mean())


def _loose_specks(found: Marks) -> int:
    """Specks all over the page: dots, full stops and halftones gather in a few places."""
    x, y = found.specks[:, :2].T
    rows, columns = found.darkness.shape
    counts = np.histogram2d(y, x, bins=16, range=((0, rows), (0, columns)))[0]
    return int(np.percentile(counts, 25) * counts.size)


def _skew_degrees(found: Marks) -> float:
    """The slope at which the letters' feet gather into the fewest lines."""
    x, y = found.letters[:, 2:].T
    degrees = np.arange(-MOST_SKEW_DEGREES, MOST_SKEW_DEGREES + 0.1, 0.5)
    heights = (y - np.outer(np.tan(np.radians(degrees)), x)) / (found.glyph_size / 2)
    gathered = [np.square(np.bincount(row)).sum() for row in (heights - heights.min()).astype(int)]
    return float(degrees[np.argmax(gathered)])
