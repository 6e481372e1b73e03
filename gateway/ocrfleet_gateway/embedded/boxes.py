"""Repairs to the detector's boxes, which can bridge a gutter, run down a column of digits or miss lone print."""

import collections
import itertools
import math

import cv2
import numpy as np
import numpy.typing as npt

Pixels = npt.NDArray[np.uint8]
Quad = npt.NDArray[np.float32]
"""Four corners, clockwise from the top left."""

CONTRAST = 48
"""Grey levels between ink and paper. A table's shading is fainter."""
GUTTER = 0.45
"""In line heights. LaTeX leaves about 0.7 between columns, and a space is about 0.25."""
MAX_STRAYS = 300
"""Noise or a drawing leaves thousands of unboxed marks. Only the longest runs of them are read."""
MIN_PRINT = 4
"""Pixels. No smaller character can be read."""


def ink(page: Pixels) -> Pixels:
    """1 where the page is not the colour of its paper."""
    grey = cv2.cvtColor(page, cv2.COLOR_RGB2GRAY)
    return (np.abs(grey.astype(np.int16) - int(np.median(grey[::4, ::4]))) > CONTRAST).astype(np.uint8)


def sides(quad: Quad) -> tuple[float, float]:
    return math.dist(quad[0], quad[1]), math.dist(quad[0], quad[3])


def fitted(quads: list[Quad], inked: Pixels) -> list[Quad]:
    """Boxes that end where their print does, and never reach across a gutter."""
    bounds = np.array([[*quad.min(axis=0), *quad.max(axis=0)] for quad in quads])
    pieces = []
    for index, quad in enumerate(quads):
        width, height = sides(quad)
        if width < 6 * height:
            pieces += _unstacked(quad, inked) if height > 1.5 * width else [quad]
            continue
        top, bottom = (quad[1] - quad[0]) / width, (quad[2] - quad[3]) / width
        for start, end in _spans(quad, inked, np.delete(bounds, index, axis=0)):
            a, b = start - quad[0][0], end - quad[0][0]
            corners = [quad[0] + a * top, quad[0] + b * top, quad[3] + b * bottom, quad[3] + a * bottom]
            pieces.append(np.array(corners, np.float32))
    return pieces


def _unstacked(quad: Quad, inked: Pixels) -> list[Quad]:
    """A table's column of single digits is often taken for one sideways line, whose letters would stand closer."""
    left, top, width, height = cv2.boundingRect(quad)
    area = inked[top : top + height, left : left + width]
    area = area * ((area.mean(axis=0) < 0.9)[None, :] & (area.mean(axis=1) < 0.9)[:, None])  # Without the rules.
    marked = np.flatnonzero(area.any(axis=1)) + top
    runs = [(run[0], run[-1] + 1) for run in np.split(marked, np.flatnonzero(np.diff(marked) > 1) + 1) if run.size]
    tallest = max((end - start for start, end in runs), default=0)
    if len(runs) < 2 or tallest > 1.5 * width or any(b[0] - a[1] < 0.3 * tallest for a, b in itertools.pairwise(runs)):
        return [quad]
    return [_quad(left, (start + end) / 2 - 0.8 * tallest, width, 1.6 * tallest) for start, end in runs]


def _quad(left: float, top: float, width: float, height: float) -> Quad:
    return np.array([(0, 0), (width, 0), (width, height), (0, height)], np.float32) + np.array([left, top], np.float32)


def _spans(quad: Quad, inked: Pixels, others: npt.NDArray[np.float32]) -> list[tuple[float, float]]:
    height, middle = sides(quad)[1], quad[:, 1].mean()
    left, top, width, depth = cv2.boundingRect(quad)
    marked = np.flatnonzero(inked[top + depth // 6 : top + depth - depth // 6, left : left + width].any(axis=0)) + left
    if not marked.size:
        return [(left, left + width)]
    runs = [(run[0], run[-1] + 1) for run in np.split(marked, np.flatnonzero(np.diff(marked) > GUTTER * height) + 1)]
    # Print too faint to count as ink must not be trimmed away.
    start = runs[0][0] if runs[0][0] - left < height else left
    end = runs[-1][1] if left + width - runs[-1][1] < height else left + width
    beside = others[(others[:, 1] < middle) & (middle < others[:, 3])]
    starts_near = others[np.abs(others[:, 1] - top) < 8 * height, 0]
    spans: list[tuple[float, float]] = []
    for (_, before), (after, _) in itertools.pairwise(runs):
        if before - start < height and ((beside[:, 0] < left) & (beside[:, 2] >= before)).any():
            start = after  # The last letter of the line to the left.
        elif end - after < height and ((beside[:, 0] <= after) & (beside[:, 2] > left + width)).any():
            return [*spans, (start, before)]
        elif min(before - start, end - after) > 3 * height and (np.abs(starts_near - after) < 0.5 * height).sum() > 1:
            spans.append((start, before))
            start = after
    return [*spans, (start, end)]


def completed(quads: list[Quad], inked: Pixels) -> tuple[list[Quad], list[Quad]]:
    """The boxes, with those of single characters redrawn; and boxes for marks in none of them that may be print."""
    _, components, stats, _ = cv2.connectedComponentsWithStats(inked)
    labels, bounds = np.asarray(components, np.intp), np.asarray(stats[:, :4], np.intp)
    wide, high = bounds[:, 2], bounds[:, 3]
    heights = [height for width, height in map(sides, quads) if width > 1.5 * height]
    line = float(np.median(heights)) if heights else None
    is_character = (wide > 0.25 * high) & (wide < 1.1 * high) & (high >= MIN_PRINT)
    if line:
        is_character &= (high > 0.3 * line) & (high < line)

    redrawn = []
    taken: set[int] = set()
    for quad in quads:
        left, top, width, height = cv2.boundingRect(quad)
        touched = set(np.unique(labels[max(top, 0) : top + height, max(left, 0) : left + width]).tolist()) - {0}
        marks = np.array(sorted(touched), np.intp)
        # A box on a lone character is often askew, or holds half of it and half of the one below.
        if line and touched and is_character[marks].all() and _are_stacked(bounds[marks]):
            redrawn += [_around(bounds[[mark]]) for mark in sorted(touched - taken)]
        else:
            redrawn.append(_widened(quad, bounds[marks]))
        taken |= touched

    free = (high >= MIN_PRINT) & (high < max(inked.shape) / 10) & (wide < 8 * high)
    free[[0, *taken]] = False
    marks = np.flatnonzero(free)
    runs = [marks[run] for run in _side_by_side(bounds[marks], inked.shape)]
    likely = [run for run in runs if len(run) > 2 or is_character[run].any() or (wide[run] > 1.5 * high[run]).any()]
    return redrawn, [_around(bounds[run]) for run in sorted(likely, key=len, reverse=True)[:MAX_STRAYS]]


def _are_stacked(bounds: npt.NDArray[np.intp]) -> bool:
    """One mark, or two with a line's spacing between them."""
    tops, heights = bounds[:, 1], bounds[:, 3]
    return len(bounds) == 1 or (len(bounds) == 2 and bool(np.ptp(tops) > 1.2 * heights.max()))


def _widened(quad: Quad, touched: npt.NDArray[np.intp]) -> Quad:
    """A box that ends inside a letter takes in the rest of it."""
    (left, top), (right, bottom) = quad.min(axis=0), quad.max(axis=0)
    x, y, wide, high = touched.T
    letters = (top < y + high / 2) & (y + high / 2 < bottom) & (np.maximum(wide, high) < 1.5 * sides(quad)[1])
    before, after = left - x[letters].min(initial=int(left)), (x + wide)[letters].max(initial=int(right)) - right
    return np.asarray(np.add(quad, [(-before, 0), (after, 0), (after, 0), (-before, 0)]), np.float32)


def _side_by_side(bounds: npt.NDArray[np.intp], shape: tuple[int, ...]) -> list[list[int]]:
    """The marks, grouped into those that stand level and no further apart than words do."""
    joined = np.zeros(shape, np.uint8)
    for left, top, width, height in bounds.tolist():
        joined[
            top + height // 4 : top + height - height // 4,
            max(left - height * 3 // 4, 0) : left + width + height * 3 // 4,
        ] = 1
    groups = np.asarray(cv2.connectedComponents(joined, connectivity=4)[1])
    runs = collections.defaultdict(list)
    for index, (left, top, _, height) in enumerate(bounds.tolist()):
        runs[groups[top + height // 2, left]].append(index)
    return list(runs.values())


def _around(bounds: npt.NDArray[np.intp]) -> Quad:
    (left, top), (right, bottom) = bounds[:, :2].min(axis=0), (bounds[:, :2] + bounds[:, 2:]).max(axis=0)
    margin = (bottom - top) / 4
    return _quad(left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin)
