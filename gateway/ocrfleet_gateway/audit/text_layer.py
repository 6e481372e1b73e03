"""Compares a reading with the page's trusted text layer."""

import collections
from collections.abc import Iterator, Sequence, Set

from ocrfleet_gateway import reading
from ocrfleet_gateway.audit import figures, ink, passages, wording
from ocrfleet_gateway.audit.doubt import Doubt, Kind
from ocrfleet_gateway.pages.facts import PageFacts

# A wrong number misleads as much as a lost line does.
NUMBER_LETTERS = 60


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
    # Without a box there is no telling whether text was read in a picture, only whether it would fit.
    unplaced = sum(stretch.letters for stretch in invented if segments[stretch.source].box is None)
    if unplaced and unplaced <= ink.letters_in_pictures(facts):
        invented = [stretch for stretch in invented if segments[stretch.source].box]
    by_segment: collections.Counter[int] = collections.Counter()
    for stretch in invented:
        by_segment[stretch.source] += stretch.letters
    for segment, letters in by_segment.items():
        message = f"About {letters} characters of the reading are not printed on the page."
        yield Doubt(Kind.invented_text, message, letters / page_letters, segment)

    for change in figures.changes(printed, read, _positions(skipped), _positions(invented)):
        message = f"The reading has {change.read or 'no number'} where the page prints {change.printed or 'none'}."
        yield Doubt(Kind.changed_number, message, NUMBER_LETTERS / page_letters, change.segment)


def _positions(stretches: list[wording.Stretch]) -> set[int]:
    return {position for stretch in stretches for position in stretch.positions}
