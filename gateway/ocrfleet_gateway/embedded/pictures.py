"""Where a page has pictures: large patches of ink that are not print, and not merely lines ruled around print."""

from collections.abc import Sequence

import cv2
import numpy as np

from ocrfleet_gateway.embedded import boxes
from ocrfleet_gateway.embedded.boxes import Pixels
from ocrfleet_gateway.embedded.lines import Line, Rect, around

MIN_SIDE = 0.04
"""Of the page's longer side. Smaller patches are bullets, ticks and specks."""
MAX_AREA = 0.8
"""Of the page. A larger patch behind print is a background or a scan's border."""
MAX_PRINT = 0.12
"""The share of a patch that print may cover. With more, it is a table, a form or a box of text."""
MIN_INK = 0.004
"""The share of a patch that must be inked, not counting straight rules."""
LABEL_WORDS = 4
"""An axis label or a legend entry is no longer than this."""


def find(page: Pixels, lines: Sequence[Line]) -> dict[Rect, list[Line]]:
    """Each picture with the print that belongs to it."""
    ink = boxes.ink(page)
    printed = np.zeros_like(ink)
    for line in lines:
        printed[_pixels(line.on_page)] = 1
    reach = max(max(ink.shape) // 200, 2)
    patches = cv2.morphologyEx(ink & (1 - printed), cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    drawn = _without_rules(ink, reach) & (1 - printed)

    found: list[Rect] = []
    bounds = cv2.connectedComponentsWithStats(patches)[2][1:, :4]
    large = bounds[bounds[:, 2:].min(axis=1) >= MIN_SIDE * max(ink.shape)].tolist()
    for left, top, width, height in sorted(large, key=lambda box: -box[2] * box[3]):
        rect = Rect(left, top, left + width, top + height)
        if (lines and width * height > MAX_AREA * ink.size) or any(other.holds(rect) for other in found):
            continue
        if printed[_pixels(rect)].mean() <= MAX_PRINT and drawn[_pixels(rect)].mean() >= MIN_INK:
            found.append(rect)
    return _with_labels(found, lines)


def _pixels(rect: Rect) -> tuple[slice, slice]:
    return slice(int(rect.top), int(rect.bottom) + 1), slice(int(rect.left), int(rect.right) + 1)


def _without_rules(ink: Pixels, reach: int) -> Pixels:
    def runs_of(height: int, width: int) -> Pixels:
        return np.asarray(cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((height, width), np.uint8)), np.uint8)

    rules = (runs_of(1, 4 * reach) | runs_of(4 * reach, 1)) & (1 - runs_of(reach, reach))
    return np.where(rules, 0, ink)


def _with_labels(pictures: list[Rect], lines: Sequence[Line]) -> dict[Rect, list[Line]]:
    found, free = {}, list(lines)
    for rect in pictures:
        labels = [line for line in free if _is_label(line, rect)]
        # Sentences on a picture are the page's own text, on a background.
        if sum(len(line.words) > LABEL_WORDS for line in free if rect.holds(line.on_page)) <= 2:
            found[around([rect, *(line.on_page for line in labels)])] = labels
            taken = set(labels)
            free = [line for line in free if line not in taken]
    return found


def _is_label(line: Line, picture: Rect) -> bool:
    if len(line.words) > LABEL_WORDS:
        return False
    if picture.holds(line.on_page):
        return True
    # An axis reaches past the bars or the curve that were found.
    near = Rect(
        picture.left - 4 * line.size, picture.top - 2 * line.size, picture.right, picture.bottom + 2 * line.size
    )
    return len(line.words) == 1 and any(map(str.isdigit, line.text)) and near.holds(line.on_page)
