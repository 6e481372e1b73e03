"""Finds blocks that a reading has more often than the page."""

import collections
from collections.abc import Sequence

from ocrfleet_gateway import reading
from ocrfleet_gateway.grounding import labels
from ocrfleet_gateway.pages.facts import PageFacts

# Two boxes that overlap this much are one place on the page.
SAME_PLACE = 0.6
# Pages do repeat headings, labels and instructions.
PARAGRAPH_LETTERS = 160
# Bounds the cost on a reading that is one block over and over.
COMPARED = 16


def find(segments: Sequence[reading.Segment], facts: PageFacts) -> list[int]:
    """The indices of the extra copies. A copy in another place is left to a trusted layer to judge."""
    earlier: dict[str, list[reading.Segment]] = collections.defaultdict(list)
    found = []
    for index, segment in enumerate(segments):
        if not segment.text or labels.is_generated(segment.label):
            continue
        copies = earlier[segment.text]
        if copies and _is_extra(segment, copies, facts):
            found.append(index)
        else:
            copies.append(segment)
    return found


def _is_extra(segment: reading.Segment, copies: Sequence[reading.Segment], facts: PageFacts) -> bool:
    if segment.box and any(copy.box and copy.box.iou(segment.box) >= SAME_PLACE for copy in copies[-COMPARED:]):
        return True
    return facts.text_layer != "trusted" and segment.box is None and len(segment.text) >= PARAGRAPH_LETTERS
