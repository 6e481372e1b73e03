"""How far one reading of a page agrees with another, from 0 to 1."""

import itertools
from collections.abc import Sequence

from rapidfuzz.distance import Indel

from ocrfleet_gateway import result
from ocrfleet_gateway.audit import words

FULL_MARKS_IOU = 0.75
"""The overlap at which LightOn's box score counts two boxes as the same."""


def text(page: result.Page, reference: result.Page) -> float:
    """The share of words that both have in the same order. Markup and generated text do not count."""
    return 0.0 if page.status == "failed" else Indel.normalized_similarity(_words(page), _words(reference))


def boxes(blocks: Sequence[result.Block], reference: Sequence[result.Block]) -> float:
    """LightOn's box score: pairs of one label, matched greedily by overlap, over the larger count of boxes."""
    pairs = [
        (one.bbox.iou(other.bbox), i, j)
        for (i, one), (j, other) in itertools.product(enumerate(blocks), enumerate(reference))
        if one.label == other.label and one.bbox.shared_area(other.bbox)
    ]
    total, used, used_reference = 0.0, set(), set()
    for overlap, i, j in sorted(pairs, reverse=True):
        if i not in used and j not in used_reference:
            total += min(overlap / FULL_MARKS_IOU, 1)
            used.add(i)
            used_reference.add(j)
    return total / max(len(blocks), len(reference)) if blocks or reference else 1.0


def _words(page: result.Page) -> list[str]:
    if page.blocks:
        markdown = "\n".join(block.content for block in page.blocks if not block.generated)
    else:
        markdown = with_margins(page)
    return words.tokens(words.without_tags(words.split_pictures(markdown)[0]))


def with_margins(page: result.Page) -> str:
    return "\n\n".join(filter(None, (page.header, page.markdown, page.footer)))
