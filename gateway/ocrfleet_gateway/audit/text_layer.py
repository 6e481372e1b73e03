"""Compares a reading with the page's trusted text layer."""

import collections
from collections.abc import Iterator, Sequence, Set

from ocrfleet_gateway import reading
from ocrfleet_gateway.audit import figures, passages, wording
from ocrfleet_gateway.audit.doubt import Doubt, Kind
from ocrfleet_gateway.geometry import WHOLE_PAGE
from ocrfleet_gateway.pages.facts import PageFacts

# A wrong number misleads as much as a lost line does.
NUMBER_LETTERS = 60
# What a picture the size of the page could hold, were it a picture of text.
PAGE_LETTERS = 4000


def doubts(segments: Sequence[reading.Segment], facts: PageFacts, *, ignoring: Set[int]) -> Iterator[Doubt]:
    printed = passages.printed(facts, segments)
    read = passages.read((pair for pair in enumerate(segments) if pair[0] not in ignoring), facts)
    printed_counts, read_counts = collections.Counter(printed.tokens), collections.Counter(read.tokens)
    missing, surplus = printed_counts - read_counts, read_counts - printed_counts
    page_letters = max(len("".join(printed.tokens)), NUMBER_LETTERS)

    if skipped := wording.stretches(printed, missing, wording.spelling(read, surplus)):
        letters = sum(stretch.letters for stretch in skipped)
        line = facts.lines[skipped[0].source]
        message = f"About {letters} printed characters are missing from the reading, near “{line.text[:60]}”."
        yield Doubt(Kind.skipped_text, message, letters / page_letters)

    invented = wording.stretches(read, surplus, wording.spelling(printed, missing))
    if segments and all(segment.box is None for segment in segments):
        room = PAGE_LETTERS * sum(picture.area for picture in facts.pictures) / WHOLE_PAGE.area
        if sum(stretch.letters for stretch in invented) <= room:
            invented = []
    by_segment: collections.Counter[int] = collections.Counter()
    for stretch in invented:
        by_segment[stretch.source] += stretch.letters
    for segment, letters in by_segment.items():
        message = f"About {letters} characters of the reading are not printed on the page."
        yield Doubt(Kind.invented_text, message, letters / page_letters, segment)

    # The numbers of a skipped or invented passage are not changed ones as well.
    for side, spare, stretches in ((printed, missing, skipped), (read, surplus, invented)):
        spare.subtract(side.tokens[position] for stretch in stretches for position in stretch.positions)
    for change in figures.changes(figures.Numbers(printed, missing), figures.Numbers(read, surplus)):
        message = f"The reading has {change.read or 'no number'} where the page prints {change.printed or 'none'}."
        yield Doubt(Kind.changed_number, message, NUMBER_LETTERS / page_letters, change.segment)
