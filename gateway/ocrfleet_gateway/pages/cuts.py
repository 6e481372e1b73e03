"""Cuts a page into parts at white space."""

import itertools
import math

import numpy as np

from ocrfleet_gateway.pages import pixels
from ocrfleet_gateway.pages.pixels import Array
from ocrfleet_gateway.pages.raster import Region

SEARCH_SHARE = 0.3
"""A cut may move back by this share of a part's length to find white space."""


def positions(profile: Array, longest: float) -> list[int]:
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
    cuts = positions(profile, longest * len(profile))
    return [Region(0, a / len(profile), 1, b / len(profile)).within(region) for a, b in itertools.pairwise(cuts)]


def halves(mask: Array, region: Region) -> list[Region]:
    """An upright region in two parts, cut between lines where the ink is evenly shared."""
    profile = np.count_nonzero(pixels.part(mask, region), axis=1)
    if len(profile) < 4:
        return [region]
    low, high = np.searchsorted(np.cumsum(profile), np.array([0.35, 0.65]) * profile.sum()).tolist()
    if profile[low : high + 1].min() >= profile.max() / 4:
        low, high = len(profile) // 4, len(profile) * 3 // 4  # One line holds most of the ink, and must stay whole.
    cut = min(max(low + _middle_of_widest_gap(profile[low : high + 1]), 1), len(profile) - 1) / len(profile)
    return [Region(0, 0, 1, cut).within(region), Region(0, cut, 1, 1).within(region)]


def _middle_of_widest_gap(profile: Array) -> int:
    """Borders and rules may run through every gap, so a gap is where there is least ink."""
    edges = np.flatnonzero(np.diff(profile <= profile.min() * 1.1, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    widest = np.argmax(ends - starts)
    return int(starts[widest] + ends[widest]) // 2
