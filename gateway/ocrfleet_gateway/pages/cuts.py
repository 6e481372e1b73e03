"""Cuts a page into parts at white space."""

import itertools
import math

import cv2
import numpy as np

from ocrfleet_gateway.pages import pixels
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import WHOLE, Region

SEARCH_SHARE = 0.3
"""A cut may move back by this share of a part's length to find white space."""
GUTTER = 0.008
"""The least width of the space between two columns, as a share of the page's."""
MOST_GAPS_IN_PROSE = 0.16


def _positions(profile: Array, longest: float) -> list[int]:
    """Cuts from 0 to the end of a profile of ink, no further apart than `longest`, each in the best gap in reach."""
    cuts = [0]
    longest = max(longest, 2)
    while (rest := len(profile) - cuts[-1]) > longest:
        even = rest / math.ceil(rest / longest)  # So that no sliver is left at the end.
        low = cuts[-1] + max(int(even * (1 - SEARCH_SHARE)), 1)
        high = cuts[-1] + int(min(even * (1 + SEARCH_SHARE), longest))
        cuts.append(low + _middle_of_widest_gap(profile[low : max(high, low + 1)]))
    return [*cuts, len(profile)]


def bands(mask: Array, region: Region, longest: float, *, across: bool = False) -> list[Region]:
    """An upright region in parts from top to bottom, or from left to right; `longest` is a share of the region."""
    if across:
        flipped = bands(mask.T, Region(region.top, region.left, region.bottom, region.right), longest)
        return [Region(part.top, part.left, part.bottom, part.right) for part in flipped]
    profile = np.count_nonzero(pixels.part(mask, region), axis=1)
    cuts = _positions(profile, longest * len(profile))
    return [Region(0, a / len(profile), 1, b / len(profile)).within(region) for a, b in itertools.pairwise(cuts)]


def split(mask: Array, region: Region) -> list[Region]:
    """An upright region in two or more parts, in reading order."""
    return [part.within(region) for part in _columns(pixels.part(mask, region)) or _halves(pixels.part(mask, region))]


def _columns(mask: Array) -> list[Region]:
    """What is above two columns of prose, each column, and what is below: halves would read out of order."""
    height, width = mask.shape
    reach = max(round(GUTTER * width / 2), 1)
    if width < 20 * reach:
        return []
    blocked = cv2.dilate(mask, np.ones((5, 2 * reach + 1), np.uint8))
    gutters = ((x, *_longest_run(blocked[:, x] == 0)) for x in range(int(0.4 * width), int(0.6 * width)))
    x, top, bottom = max(gutters, key=lambda gutter: gutter[2] - gutter[1])
    # The gutter runs on until it meets ink, so its ends move back to the nearest rows that are clear across the page.
    clear = top + np.flatnonzero(~blocked[top:bottom].any(axis=1))
    if not len(clear) or np.count_nonzero(mask[clear[0] : clear[-1]]) < np.count_nonzero(mask) / 2:
        return []
    profile = np.count_nonzero(mask[clear[0] : clear[-1]], axis=0)
    first, last = np.searchsorted(np.cumsum(profile), np.array([0.01, 0.99]) * profile.sum())
    # Prose fills the width. A table has more gaps or wider ones, and its rows must stay whole.
    if np.mean(profile[first : last + 1] <= profile.max() / 4) > MOST_GAPS_IN_PROSE:
        return []
    middle, upper, lower = x / width, int(clear[0]) / height, int(clear[-1] + 1) / height
    parts = (
        Region(0, 0, 1, upper),
        Region(0, upper, middle, lower),
        Region(middle, upper, 1, lower),
        Region(0, lower, 1, 1),
    )
    return [part for part in parts if part.height]


def _halves(mask: Array) -> list[Region]:
    """Cut between lines, where the ink is evenly shared."""
    profile = np.count_nonzero(mask, axis=1)
    if len(profile) < 4:
        return [WHOLE]
    low, high = np.searchsorted(np.cumsum(profile), np.array([0.35, 0.65]) * profile.sum()).tolist()
    if profile[low : high + 1].min() >= profile.max() / 4:
        low, high = len(profile) // 4, len(profile) * 3 // 4  # One line holds most of the ink, and must stay whole.
    cut = min(max(low + _middle_of_widest_gap(profile[low : high + 1]), 1), len(profile) - 1) / len(profile)
    return [Region(0, 0, 1, cut), Region(0, cut, 1, 1)]


def _middle_of_widest_gap(profile: Array) -> int:
    """Borders and rules may run through every gap, so a gap is where there is least ink."""
    return sum(_longest_run(profile <= profile.min() * 1.1)) // 2


def _longest_run(flags: Array) -> tuple[int, int]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    start, end = edges[np.argmax(edges[:, 1] - edges[:, 0])].tolist() if len(edges) else (0, 0)
    return start, end
