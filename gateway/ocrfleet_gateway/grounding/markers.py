"""Finds the `![label](x1,y1,x2,y2)` markers in a grounded completion, and makes their boxes sound."""

import bisect
import re
from typing import NamedTuple

from ocrfleet_gateway import geometry
from ocrfleet_gateway.grounding import code, labels

NO_BOX = "The model gave no box for this block, so its box is the whole page."
REPAIRED_BOX = "The model's box for this block was inverted, empty or off the page, and was repaired."

_MARKER = re.compile(r"!\[(?P<label>[A-Za-z][\w -]{0,39}+)(?P<plus>\+?)\]\((?P<box>[-0-9., ]{0,80}+)\)")
_CUT_MARKER = re.compile(r"(?:(?<=\n)!|!\[[\w-]{0,40}+\+?(?:\](?P<box>\([-0-9., ]{0,80}+)?)?)\s*\Z")
_LONGEST_MARKER = 140
_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_FENCE = re.compile(r"\s*+(?:```|~~~)")
_FENCE_AFTER_MARKER = re.compile(r"(?:^|(?<=[0-9]\)))[ \t]*+(`{3,12}(?=[^`\n]*+$)|~{3,12}(?!~))", re.MULTILINE)


class Marker(NamedTuple):
    start: int
    end: int
    label: str
    continues: bool
    box: geometry.Box | None
    warnings: tuple[str, ...]


def find(text: str) -> list[Marker]:
    """The markers, in order. What looks like one inside code is part of the code."""
    candidates = [match for match in _MARKER.finditer(code.mask_inline(text)) if "," in match["box"] or _is_bare(match)]
    edges = _fence_edges(text, candidates)
    found: list[Marker] = []
    for match in candidates:
        if edges and bisect.bisect(edges, match.start()) % 2:
            continue
        if found and labels.kind(found[-1].label) is labels.Kind.CODE and _is_inside_a_line(text, match, found[-1]):
            continue
        found.append(Marker(*match.span(), match["label"].strip(), bool(match["plus"]), *_box(match["box"])))
    return found


def without_cut_marker(text: str, *, finished: bool) -> str:
    """Drops the half of a marker that the token limit left at the end."""
    cut = _CUT_MARKER.search(text, max(len(text) - _LONGEST_MARKER, 0))
    return text[: cut.start()] if cut and (cut["box"] or not finished) else text


def _is_bare(match: re.Match[str]) -> bool:
    return not match["box"].strip() and labels.is_known(match["label"])


def _is_inside_a_line(text: str, match: re.Match[str], previous: Marker) -> bool:
    before = text[max(previous.end, match.start() - _LONGEST_MARKER) : match.start()].rstrip(" ")
    return text[match.start() - 1] != "\n" and bool(before) and not before.endswith(("```", "~~~"))


def _fence_edges(text: str, candidates: list[re.Match[str]]) -> list[int]:
    """The start and end of each closed fence. A fence that the model forgot to close hides no marker."""
    if "```" not in text and "~~~" not in text:
        return []
    # A fence that seems to close this block may belong to the next block of code instead.
    code_markers = [
        match.start()
        for match in candidates
        if labels.kind(match["label"]) is labels.Kind.CODE and (match["plus"] or _FENCE.match(text, match.end()))
    ]
    edges: list[int] = []
    never_closed: set[str] = set()
    position = 0
    while opening := _FENCE_AFTER_MARKER.search(text, position):
        position = opening.end()
        closing = None if opening[1] in never_closed else code.next_fence(text, opening[1], position)
        if closing is None:
            never_closed.add(opening[1])
        elif not closing[1].strip() and (
            bisect.bisect(code_markers, position) == bisect.bisect(code_markers, closing.start())
        ):
            edges += (position, closing.start())
            position = closing.end()
    return edges


def _box(text: str) -> tuple[geometry.Box | None, tuple[str, ...]]:
    numbers = [round(float(number)) for number in _NUMBER.findall(text)]
    if len(numbers) != len(geometry.Box._fields):
        return None, (NO_BOX,)
    x1, y1, x2, y2 = numbers
    if 0 <= x1 < x2 <= geometry.SCALE and 0 <= y1 < y2 <= geometry.SCALE:
        return geometry.Box(x1, y1, x2, y2), ()
    return sound(geometry.Box(x1, y1, x2, y2)), (REPAIRED_BOX,)


def sound(box: geometry.Box) -> geometry.Box:
    """The nearest box that lies on the page and has an area."""
    (x1, x2), (y1, y2) = _extent(box.x1, box.x2), _extent(box.y1, box.y2)
    return geometry.Box(x1, y1, x2, y2)


def _extent(one: int, other: int) -> tuple[int, int]:
    low = min(max(min(one, other), 0), geometry.SCALE - 1)
    return low, min(max(one, other, low + 1), geometry.SCALE)
