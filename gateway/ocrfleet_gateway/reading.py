"""What an engine said about a page, before and after it is parsed."""

import dataclasses
from typing import NamedTuple

from ocrfleet_gateway.geometry import Box


class Token(NamedTuple):
    end: int
    """Where the token ends in the completion's text."""
    logprob: float


@dataclasses.dataclass(frozen=True, slots=True)
class Completion:
    """An engine's answer for one image."""

    text: str
    finish_reason: str
    """The engine's (`stop`, `length`, `repetition`...), or `loop` when the gateway cut the stream."""
    output_tokens: int = 0
    tokens: tuple[Token, ...] = ()
    """Only when log-probabilities were asked for."""


@dataclasses.dataclass(frozen=True, slots=True)
class Segment:
    """One labelled piece of a completion. A reading of a page is a list of these, in reading order."""

    label: str
    text: str
    box: Box | None
    """None where the model gave none, as in plain mode."""
    continues: bool = False
    tokens: tuple[Token, ...] = ()
    """With `end` counted in this segment's text."""
    label_confidence: float | None = None
    warnings: tuple[str, ...] = ()
