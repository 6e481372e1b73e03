"""Confidence scores from the engine's token probabilities. Markers count towards none but a block's type."""

import bisect
import math
import re
import statistics
from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Indel

from ocrfleet_gateway import reading, result
from ocrfleet_gateway.grounding import cells

# Tags and the syntax that Markdown puts around a word are no part of it.
_WORD = re.compile(rf"{cells.TAG.pattern}|(?:!\[|\]\([^()\s]*+\))|(?P<word>(?:[^\s<|\]]|<(?![A-Za-z/])|\](?!\())++)")


def of_block(segment: reading.Segment) -> result.BlockConfidence:
    probabilities = _probabilities(segment)
    return result.BlockConfidence(
        average_content_confidence_score=statistics.fmean(probabilities) if probabilities else None,
        minimum_content_confidence_score=min(probabilities, default=None),
        block_type_confidence_score=segment.label_confidence,
    )


def of_page(segments: Sequence[reading.Segment], words: list[result.WordConfidence]) -> result.PageConfidence | None:
    """From the words where there are any, as Mistral does, and else from the tokens. None if the engine gave none."""
    scores = [word.confidence for word in words] or [each for segment in segments for each in _probabilities(segment)]
    if not scores:
        return None
    return result.PageConfidence(
        average_page_confidence_score=statistics.fmean(scores), minimum_page_confidence_score=min(scores)
    )


def of_words(segments: Sequence[reading.Segment], written: str, offset: int = 0) -> list[result.WordConfidence]:
    """Scores the words of `written`, the Markdown of these segments. What the gateway added has no score."""
    words: list[result.WordConfidence] = []
    position = 0
    for segment in segments:
        if (start := written.find(segment.text, position)) < 0:
            return list(_aligned(segments, written, offset))
        words += [_word(match, score, offset + start) for match, score in _scored_words(segment)]
        position = start + len(segment.text)
    return words


def _aligned(segments: Sequence[reading.Segment], written: str, offset: int) -> Iterator[result.WordConfidence]:
    """For text that was not copied as it stood, such as a table in another notation."""
    read = [scored for segment in segments for scored in _scored_words(segment)]
    shown = [match for match in _WORD.finditer(written) if match["word"]]
    for run in Indel.opcodes([match[0] for match, _ in read], [match[0] for match in shown]).as_matching_blocks():
        for (_, score), match in zip(read[run.a : run.a + run.size], shown[run.b : run.b + run.size], strict=True):
            yield _word(match, score, offset)


def _word(match: re.Match[str], score: float, offset: int) -> result.WordConfidence:
    return result.WordConfidence(text=match[0], confidence=score, start_index=offset + match.start())


def _probability(logprob: float) -> float:
    return math.exp(min(logprob, 0))


def _probabilities(segment: reading.Segment) -> list[float]:
    return [_probability(token.logprob) for token in segment.tokens]


def _scored_words(segment: reading.Segment) -> Iterator[tuple[re.Match[str], float]]:
    """Each word with the geometric mean of its tokens' probabilities."""
    ends = [token.end for token in segment.tokens]
    for match in _WORD.finditer(segment.text):
        tokens = segment.tokens[bisect.bisect_right(ends, match.start()) : bisect.bisect_left(ends, match.end()) + 1]
        if match["word"] and tokens:
            yield match, _probability(sum(token.logprob for token in tokens) / len(tokens))
