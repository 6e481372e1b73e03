"""The two sides that are compared: what the text layer prints and what the engine read, as words and numbers."""

import dataclasses
import enum
import re
from collections.abc import Iterable, Sequence

from ocrfleet_gateway import reading
from ocrfleet_gateway.audit import layout, margins, words
from ocrfleet_gateway.grounding import labels
from ocrfleet_gateway.pages.facts import PageFacts

# A line with this many words is body text even on a picture, which is then a background or a frame.
SENTENCE_WORDS = 7
# How many cells from a drawing its labels stand, where no box says how far the figure goes.
LABEL_REACH = 5
# Shares of a box that lie in pictures.
INSIDE = 0.8
PARTLY_INSIDE = 0.4
# A header this short may be a logo's lettering, which no layer has.
MARGIN_CHARACTERS = 120

# TeX draws ≠ and ↦ with glyphs that a layer has as the digits 6 and 7.
_TEX_GLYPH = re.compile(r"6(?<![\d.,]6)(?=[=∈≡⊂⊆∼≤≥])|7(?<![\d.,]7)(?=−?→)")
_OPERATOR = re.compile(r"[=\u2190-\u2211\u2213-\u22ff\U0001d400-\U0001d7ff]")


class Role(enum.Enum):
    text = enum.auto()
    """The other side must have it."""
    maths = enum.auto()
    """A text layer spells and orders a formula in its own way."""
    optional = enum.auto()
    """Margins and the insides of pictures: the other side may have it or not."""
    generated = enum.auto()
    """The model's own words, about a picture."""


@dataclasses.dataclass(slots=True)
class Passage:
    """Each token has a role and a source."""

    tokens: list[str] = dataclasses.field(default_factory=list)
    roles: list[Role] = dataclasses.field(default_factory=list)
    sources: list[int] = dataclasses.field(default_factory=list)
    """The index of the line or segment that a token is from."""
    texts: list[str] = dataclasses.field(default_factory=list)
    """What the tokens were taken from."""
    asides: list[str] = dataclasses.field(default_factory=list)
    """The tokens that the other side need not have."""

    def add(self, text: str, tokens: list[str], role: Role, source: int) -> None:
        self.texts.append(text)
        self.tokens += tokens
        self.roles += [role] * len(tokens)
        self.sources += [source] * len(tokens)
        if role in (Role.optional, Role.generated):
            self.asides += tokens


def printed(facts: PageFacts, segments: Sequence[reading.Segment]) -> Passage:
    pictured = _figures(facts, segments)
    marginal = margins.lines(facts)
    passage = Passage()
    for index, line in enumerate(facts.lines):
        tokens = words.tokens(_TEX_GLYPH.sub(" ", line.text))
        optional = (
            index in marginal
            or _is_pattern(tokens)
            or (len(tokens) < SENTENCE_WORDS and pictured.share(line.box) >= INSIDE)
        )
        role = Role.optional if optional else Role.maths if _is_formula(line.text, tokens) else Role.text
        passage.add(line.text, tokens, role, index)
    return passage


def read(segments: Iterable[tuple[int, reading.Segment]], facts: PageFacts) -> Passage:
    pictured = layout.Cover(facts.pictures, minus=[line.box for line in facts.lines])
    passage = Passage()
    for index, segment in segments:
        whole: Role | None = None
        if labels.is_generated(segment.label):
            whole = Role.generated
        elif (labels.is_margin(segment.label) and len(segment.text) < MARGIN_CHARACTERS) or (
            segment.box and pictured.share(segment.box) >= PARTLY_INSIDE
        ):
            whole = Role.optional
        text, asides = words.split_pictures(segment.text)
        pieces = [(text, True)] if labels.kind(segment.label) is labels.Kind.FORMULA else words.split_maths(text)
        for markup, is_maths in pieces:
            role = whole or (Role.maths if is_maths else Role.text)
            piece, commands = words.split_commands(words.without_tags(markup))
            passage.add(piece, words.tokens(piece), role, index)
            asides += commands
        if asides:
            passage.add("", words.tokens(" ".join(asides)), Role.generated, index)
    return passage


def _figures(facts: PageFacts, segments: Sequence[reading.Segment]) -> layout.Cover:
    """Where the layer's text may be a figure's labels."""
    if not any(segment.box for segment in segments):
        return layout.Cover(facts.pictures, pad=LABEL_REACH)
    drawn = layout.Cover(facts.pictures)
    # A chart may be all straight lines. But an `image` where nothing is drawn stands for text that was not read.
    claimed = [
        segment.box
        for segment in segments
        if segment.box
        and labels.is_generated(segment.label)
        and (labels.kind(segment.label) is labels.Kind.CHART or drawn.share(segment.box))
    ]
    return layout.Cover([*facts.pictures, *claimed])


def _is_pattern(tokens: list[str]) -> bool:
    """Maps hatch their areas, and forms draw their tick boxes, with one glyph of a symbol font."""
    return bool(tokens) and len(tokens[0]) == 1 and tokens[0].isalpha() and len(set(tokens)) == 1


def _is_formula(text: str, tokens: list[str]) -> bool:
    return bool(_OPERATOR.search(text)) and sum(len(token) > 3 and token.isascii() for token in tokens) < 3
