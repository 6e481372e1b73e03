"""Finds numbers that the reading has otherwise than the text layer.

Numbers are counted first, so their order makes no difference. One that only one side has is reported when something
shows what it stands for: the words beside it, or a number on the other side that is nearly the same.
"""

import collections
import itertools
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from typing import NamedTuple

from ocrfleet_gateway.audit import balance, in_place, notation
from ocrfleet_gateway.audit.balance import Numbers
from ocrfleet_gateway.audit.passages import Passage, Role

# Fewer digits than this may be the marks of footnotes, or parts of a formula.
ROW_DIGITS = 5
# A unit or a short label may stand between the numbers of a row.
ROW_STEP = 3

_DASHED = re.compile(r"[-−–‐‑—][\s$€£\\{*]{0,4}([0-9]+(?:[.,][0-9]+)*)")
_NEGATIVE = re.compile(r"[-−–](?<![^ (\[|$][-−–])([0-9]+(?:[.,][0-9]+)*)")
_ASIDES = (Role.optional, Role.generated)

_Clues = Callable[[Numbers, int], Iterable[Hashable]]


class Change(NamedTuple):
    printed: str | None
    read: str | None
    segment: int | None
    is_guess: bool = False
    """Each is left over on its side, and little shows that one stands for the other."""


def changes(layer: Passage, reading: Passage, skipped: Set[int], invented: Set[int]) -> list[Change]:
    """The numbers at the `skipped` and `invented` positions have been reported already, with their passages."""
    counts: collections.Counter[str] = collections.Counter()
    printed, read = Numbers(layer, counts, 1), Numbers(reading, counts, -1)
    counts.update(printed.tokens[position] for position in printed.neighbours if position not in skipped)
    counts.subtract(read.tokens[position] for position in read.neighbours if position not in invented)
    lost = [position for position in printed.strays(read) if position not in skipped]
    gained = [position for position in read.strays(printed) if position not in invented]

    found = list(_signs(printed, read))
    replaced = dict(in_place.replaced(printed, lost, read, gained))
    for original, position in replaced.items():
        if original not in skipped and position not in invented:
            found.append(_settled(printed, original, read, position))
    lost, gained = sorted({*lost} - replaced.keys()), sorted({*gained} - {*replaced.values()})
    if not any(counts.values()):
        return found
    balance.forgive(printed, lost, read, gained)
    gained = [position for position in gained if reading.roles[position] is not Role.generated]
    for clues in (_both_neighbours, _nearly_with_a_neighbour):
        found += _paired(printed, lost, read, gained, clues)
    for clues in (_either_neighbour, _nearly_anywhere):
        found += (change._replace(is_guess=True) for change in _paired(printed, lost, read, gained, clues))
    found += _hidden(printed, lost, read, gained)
    found += (Change(layer.tokens[own], None, reading.sources[gap]) for own, gap in _alone(printed, lost, read))
    found += (Change(None, reading.tokens[own], reading.sources[own]) for own, _ in _alone(read, gained, printed))
    return [*found, *_lost_rows(printed, lost, {change.printed for change in found})]


def _both_neighbours(side: Numbers, position: int) -> Iterable[Hashable]:
    return [side.neighbours[position]]


def _nearly_with_a_neighbour(side: Numbers, position: int) -> Iterable[Hashable]:
    return itertools.product(notation.variants(side.tokens[position]), enumerate(side.neighbours[position]))


def _either_neighbour(side: Numbers, position: int) -> Iterable[Hashable]:
    return [] if side.side.roles[position] in _ASIDES else enumerate(side.neighbours[position])


def _nearly_anywhere(side: Numbers, position: int) -> Iterable[Hashable]:
    return [] if side.side.roles[position] in _ASIDES else notation.variants(side.tokens[position])


def _paired(printed: Numbers, lost: list[int], read: Numbers, gained: list[int], clues: _Clues) -> Iterator[Change]:
    """Spare numbers of the two sides that have a clue in common."""
    gained = list(filter(read.is_spare, gained))
    originals = collections.defaultdict(list)
    for position in filter(printed.is_spare, reversed(lost) if gained else []):
        for clue in clues(printed, position):
            originals[clue].append(position)
    for position in filter(read.is_spare, gained if originals else []):
        for clue in clues(read, position):
            candidates = originals.get(clue, [])
            while candidates and not printed.is_spare(candidates[-1]):
                candidates.pop()
            if candidates:
                yield _settled(printed, candidates.pop(), read, position)
                break


def _settled(printed: Numbers, original: int, read: Numbers, position: int) -> Change:
    printed.strike([printed.tokens[original]])
    read.strike([read.tokens[position]])
    return Change(printed.tokens[original], read.tokens[position], read.side.sources[position])


def _hidden(printed: Numbers, lost: list[int], read: Numbers, gained: list[int]) -> Iterator[Change]:
    """A 2 read as 4 leaves no 4 spare when the page number 4 was left out."""
    for side in (printed, read):
        side.strike(side.tokens[position] for position in side.neighbours if side.side.roles[position] in _ASIDES)
    lost = [position for position in lost if printed.side.roles[position] not in _ASIDES]
    gained = [position for position in gained if read.side.roles[position] not in _ASIDES]
    balance.forgive(printed, lost, read, gained)
    yield from _paired(printed, lost, read, gained, _both_neighbours)
    lost = [position for position in lost if not _may_be_primes(printed.tokens[position])]
    yield from _paired(printed, lost, read, gained, _nearly_with_a_neighbour)


def _may_be_primes(number: str) -> bool:
    """A layer made by TeX has a 0 for each prime."""
    return not number.strip("0")


def _alone(side: Numbers, strays: list[int], other: Numbers) -> Iterator[tuple[int, int]]:
    """Numbers between two words that stand together on the other side: their position, and that of the gap.

    A single digit is let pass, since it is most often the mark of a footnote.
    """
    wanted = {
        side.neighbours[position]: position
        for position in filter(side.is_spare, strays)
        if side.side.roles[position] is Role.text
        and side.is_inside_a_line(position)
        and len(side.tokens[position]) > 1
        and not _may_be_primes(side.tokens[position])
    }
    for gap, pair in enumerate(itertools.pairwise(other.tokens if wanted else [])):
        if pair in wanted and other.is_inside_a_line(gap):
            yield wanted.pop(pair), gap


def _lost_rows(printed: Numbers, lost: list[int], changed: Set[str | None]) -> Iterator[Change]:
    """Numbers that are missing close together: a table's row may be too short to count as a passage."""
    runs: list[list[int]] = []
    for position in filter(printed.is_spare, lost):
        if printed.side.roles[position] is not Role.text:
            continue
        if not runs or position - runs[-1][-1] > ROW_STEP:
            runs.append([])
        runs[-1].append(position)
    for run in runs:
        # The parts of a spaced number that was changed are left over too, and are no row.
        if not all(changed.isdisjoint(printed.neighbours[position]) for position in run):
            continue
        row = [printed.tokens[position] for position in run]
        all_missing = all(printed.spare(number) >= count for number, count in collections.Counter(row).items())
        if (
            all_missing
            and len(row) > 1
            and sum(len(number) for number in row if not _may_be_primes(number)) >= ROW_DIGITS
        ):
            printed.strike(row)
            yield Change(" ".join(row), None, None)


def _signs(printed: Numbers, read: Numbers) -> Iterator[Change]:
    """A minus that one side has and the other has no dash for."""
    layer, reading = " ".join(printed.side.texts), " ".join(read.side.texts)
    for text, other, printed_sign, read_sign in ((layer, reading, "-", ""), (reading, layer, "", "-")):
        if not (negative := collections.Counter(_NEGATIVE.findall(text))):
            continue
        segments = {read.tokens[position]: read.side.sources[position] for position in read.neighbours}
        for number in negative - collections.Counter(_DASHED.findall(other)):
            if number in segments and not read.spare(number):
                yield Change(printed_sign + number, read_sign + number, segments[number])
