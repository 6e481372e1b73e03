"""Compares a reading with the page's trusted text layer."""

import collections
from collections.abc import Iterator, Sequence, Set

from ocrfleet_gateway import reading
from ocrfleet_gateway.audit import figures, ink, layout, passages, wording
from ocrfleet_gateway.audit.doubt import Doubt, Kind
from ocrfleet_gateway.geometry import WHOLE_PAGE, Box
from ocrfleet_gateway.pages.facts import PageFacts

# A wrong number misleads as much as the loss of half a line.
NUMBER_LETTERS = 30
QUOTED_CHARACTERS = 60


def doubts(segments: Sequence[reading.Segment], facts: PageFacts, *, ignoring: Set[int]) -> Iterator[Doubt]:
    printed = passages.printed(facts, segments)
    read = passages.read((pair for pair in enumerate(segments) if pair[0] not in ignoring), facts)
    printed_counts, read_counts = collections.Counter(printed.tokens), collections.Counter(read.tokens)
    missing, surplus = printed_counts - read_counts, read_counts - printed_counts
    page_letters = max(wording.size("".join(printed.tokens)), NUMBER_LETTERS)

    skipped = wording.stretches(printed, missing, read, surplus)
    if skipped:
        letters = sum(stretch.letters for stretch in skipped)
        near = facts.lines[skipped[0].source].text[:QUOTED_CHARACTERS].strip()
        message = f"About {letters} printed characters are missing from the reading, near “{near}”."
        yield Doubt(Kind.skipped_text, message, letters / page_letters)

    invented = wording.stretches(read, surplus, printed, missing)
    for segment, letters in _outside_pictures(invented, segments, facts).items():
        message = f"About {letters} characters of the reading are not printed on the page."
        yield Doubt(Kind.invented_text, message, letters / page_letters, segment)

    yield from _numbers(figures.changes(printed, read, _positions(skipped), _positions(invented)), page_letters)


def _outside_pictures(
    stretches: list[wording.Stretch], segments: Sequence[reading.Segment], facts: PageFacts
) -> dict[int, int]:
    """Letters by segment, leaving out what would fit in the pictures under its box, or in any when it has none."""
    by_segment: collections.Counter[int] = collections.Counter()
    by_place: collections.Counter[Box] = collections.Counter()
    for stretch in stretches:
        by_segment[stretch.source] += stretch.letters
        by_place[segments[stretch.source].box or WHOLE_PAGE] += stretch.letters
    if not stretches or not facts.pictures:
        return by_segment
    room = ink.print_in_pictures(facts)
    too_many = {box for box, letters in by_place.items() if letters > room[layout.cells(box)].sum()}
    return {index: letters for index, letters in by_segment.items() if (segments[index].box or WHOLE_PAGE) in too_many}


def _numbers(changes: list[figures.Change], page_letters: int) -> Iterator[Doubt]:
    # However many are wrong, the reading stays better than none.
    weight = NUMBER_LETTERS / (page_letters + NUMBER_LETTERS * len(changes))
    by_segment = collections.defaultdict(list)
    for change in changes:
        by_segment[change.segment].append(change)
    for segment, (first, *others) in by_segment.items():
        read, printed = (first.read or "no number")[:QUOTED_CHARACTERS], (first.printed or "none")[:QUOTED_CHARACTERS]
        more = f", and differs in {len(others)} more" if others else ""
        if first.is_guess:
            message = f"The reading lacks a printed {printed} and has one {read} too many{more}."
        else:
            message = f"The reading has {read} where the page prints {printed}{more}."
        yield Doubt(Kind.changed_number, message, weight * (1 + len(others)), segment)


def _positions(stretches: list[wording.Stretch]) -> set[int]:
    return {position for stretch in stretches for position in stretch.positions}
