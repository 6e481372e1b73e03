"""Turns a completion into labelled segments.

Any text parses, in time linear in its length. Only markers, the white space around blocks and what `repairs` names
are left out.
"""

import bisect
import math
import operator
import re
from collections.abc import Iterator, Sequence

from ocrfleet_crds import catalog
from ocrfleet_gateway import reading
from ocrfleet_gateway.grounding import labels, markers, plain, repairs

_END = operator.attrgetter("end")
_CARRIAGE_RETURN = re.compile(r"\r(?=\n)")
_BEFORE_CODE = re.compile(r"(?:[ \t]*+\n)++|[ \t]*+")
_LAST_THINKING_TAG = re.compile(r"</think>\s*+\Z")


class _Text:
    """Text with the probabilities of its tokens, which follow it through cuts."""

    __slots__ = ("text", "tokens")

    def __init__(self, text: str, tokens: Sequence[reading.Token]):
        self.text, self.tokens = text, tokens

    def between(self, start: int, end: int) -> "_Text":
        if not self.tokens or start >= end:
            return _Text(self.text[start:end], ())
        first, last = bisect.bisect_right(self.tokens, start, key=_END), bisect.bisect_left(self.tokens, end, key=_END)
        tokens = [reading.Token(min(stop, end) - start, logprob) for stop, logprob in self.tokens[first : last + 1]]
        return _Text(self.text[start:end], tokens)

    def without(self, spans: Sequence[repairs.Span]) -> "_Text":
        if not spans:
            return self
        pieces: list[str] = []
        tokens: list[reading.Token] = []
        position = length = 0
        for start, end in [*spans, (len(self.text), len(self.text))]:
            kept = self.between(position, start)
            pieces.append(kept.text)
            tokens += [reading.Token(length + stop, logprob) for stop, logprob in kept.tokens]
            position, length = end, length + len(kept.text)
        return _Text("".join(pieces), tokens)

    def stripped(self) -> "_Text":
        return self.between(len(self.text) - len(self.text.lstrip()), len(self.text.rstrip()))

    def repaired(self, kind: labels.Kind) -> "_Text":
        if kind is labels.Kind.CODE:
            # Code that starts on the line after its marker keeps its indentation.
            before = _BEFORE_CODE.match(self.text)
            return self.between(before.end() if before else 0, len(self.text.rstrip()))
        text = self.stripped()
        deletions = repairs.of_formula(text.text) if kind is labels.Kind.FORMULA else repairs.deletions(text.text)
        return text.without(deletions).stripped() if deletions else text


def parse(completion: reading.Completion, mode: catalog.Mode) -> list[reading.Segment]:
    """The segments of a completion in reading order, with boxes in the coordinates of the image that was read."""
    whole = _Text(completion.text, completion.tokens)
    whole = whole.without([match.span() for match in _CARRIAGE_RETURN.finditer(whole.text)])
    # Repairs leave code alone, but a closing tag that nothing opened is stray even after code.
    if (last_tag := _LAST_THINKING_TAG.search(whole.text)) and whole.text.rfind("<think>") <= 0:
        whole = whole.between(0, last_tag.start())
    if mode is catalog.Mode.PLAIN:
        return list(_unmarked(whole, warnings=()))

    text = markers.without_cut_marker(whole.text, finished=completion.finish_reason == "stop")
    found = markers.find(text)
    starts = [*(marker.start for marker in found), len(text)]
    segments = list(_unmarked(whole.between(0, starts[0]), warnings=(markers.NO_BOX,)))
    for marker, end in zip(found, starts[1:], strict=True):
        body = whole.between(marker.end, end).repaired(labels.kind(marker.label))
        segments.append(
            reading.Segment(
                label=marker.label,
                text=body.text,
                box=marker.box,
                continues=marker.continues,
                tokens=tuple(body.tokens),
                label_confidence=_label_confidence(whole, marker) if whole.tokens else None,
                warnings=marker.warnings,
            )
        )
    return segments


def _unmarked(whole: _Text, warnings: tuple[str, ...]) -> Iterator[reading.Segment]:
    # Repairing first lets a formula or a heading be recognised behind an escape or a stray tag.
    whole = whole.repaired(labels.Kind.TEXT)
    for kind, start, end in plain.split(whole.text):
        body = whole.between(start, end).stripped()
        yield reading.Segment(kind.value, body.text, None, tokens=tuple(body.tokens), warnings=warnings)


def _label_confidence(whole: _Text, marker: markers.Marker) -> float | None:
    """The probability that the model gave to the label as a whole."""
    start = marker.start + len("![")
    tokens = whole.between(start, start + len(marker.label)).tokens
    return math.exp(min(sum(token.logprob for token in tokens), 0)) if tokens else None
