"""The two sides that are compared: what the text layer prints and what the engine read, as words and numbers."""

import dataclasses
import enum
from collections.abc import Iterable, Sequence

from ocrfleet_gateway import reading
from ocrfleet_gateway.audit import layout, words
from ocrfleet_gateway.grounding import labels
from ocrfleet_gateway.pages.facts import PageFacts

# A line with this many words is body text even on a picture, which is then a background or a frame.
SENTENCE_WORDS = 7


class Role(enum.Enum):
    text = enum.auto()
    """The other side must have it."""
    maths = enum.auto()
    """A text layer spells and orders a formula in its own way."""
    optional = enum.auto()
    """Margins and the insides of pictures: the other side may have it or not."""


@dataclasses.dataclass(slots=True)
class Passage:
    """Three lists of one length."""

    tokens: list[str] = dataclasses.field(default_factory=list)
    roles: list[Role] = dataclasses.field(default_factory=list)
    sources: list[int] = dataclasses.field(default_factory=list)
    """The index of the line or segment that a token is from."""

    def add(self, tokens: list[str], role: Role, source: int) -> None:
        self.tokens += tokens
        self.roles += [role] * len(tokens)
        self.sources += [source] * len(tokens)


def printed(facts: PageFacts, segments: Sequence[reading.Segment]) -> Passage:
    pictures = [*facts.pictures, *(s.box for s in segments if s.box and labels.is_generated(s.label))]
    pictured = layout.Cover(pictures)
    margins = layout.margin_lines(facts.lines)
    passage = Passage()
    for index, line in enumerate(facts.lines):
        tokens = words.tokens(line.text)
        optional = index in margins or (len(tokens) < SENTENCE_WORDS and pictured.holds(line.box))
        passage.add(tokens, Role.optional if optional else Role.text, index)
    return passage


def read(segments: Iterable[tuple[int, reading.Segment]], facts: PageFacts) -> Passage:
    pictured = layout.Cover(facts.pictures, minus=[line.box for line in facts.lines])
    passage = Passage()
    for index, segment in segments:
        optional = labels.is_generated(segment.label) or bool(segment.box and pictured.touches(segment.box))
        text, descriptions = words.split_pictures(segment.text)
        pieces = [(text, True)] if segment.label == "formula" else words.split_maths(text)
        for piece, is_maths in pieces:
            role = Role.optional if optional else Role.maths if is_maths else Role.text
            piece = words.without_tags(piece)
            passage.add(words.tokens(words.without_commands(piece) if is_maths else piece), role, index)
        for description in descriptions:
            passage.add(words.tokens(description), Role.optional, index)
    return passage
