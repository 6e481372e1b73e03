"""Finds numbers that the reading has otherwise than the text layer.

Numbers are counted first, so their order makes no difference. One that only one side has is reported when something
shows what it stands for: the words beside it, or a number on the other side that is nearly the same.
"""

import collections
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from ocrfleet_gateway.audit import notation
from ocrfleet_gateway.audit.passages import Passage, Role

# `1 234 567 890 123,45`, or a telephone number in pairs.
MOST_PARTS = 6
# Longer than any account number. It bounds the search for one that is nearly the same.
MOST_DIGITS = 40

_DASHED = re.compile(r"[-−–‐‑—][\s$€£\\{*]{0,4}(\d+(?:[.,]\d+)*)")
_NEGATIVE = re.compile(r"[-−–](?<![^ (\[|$][-−–])(\d+(?:[.,]\d+)*)")


class Change(NamedTuple):
    printed: str | None
    read: str | None
    segment: int


class Numbers:
    """The numbers of one side, and those of them that the other side is short of."""

    def __init__(self, side: Passage, spare: collections.Counter[str]) -> None:
        self.side, self.spare = side, spare
        self.tokens = side.tokens
        self.positions = [position for position, token in enumerate(side.tokens) if token < ":"]

    def at(self, position: int) -> str:
        return self.tokens[position] if 0 <= position < len(self.tokens) else ""

    def around(self, position: int) -> tuple[str, str]:
        return self.at(position - 1), self.at(position + 1)

    def is_spare(self, position: int) -> bool:
        return self.spare[self.tokens[position]] > 0

    def is_inside_a_line(self, position: int) -> bool:
        sources = self.side.sources
        return 0 < position < len(sources) - 1 and sources[position - 1] == sources[position + 1]

    def strays(self, other: "Numbers") -> list[int]:
        """Where the spare numbers stand: not between the same neighbours as on the other side."""
        spare = list(filter(self.is_spare, self.positions))
        settled = collections.Counter((other.tokens[each], other.around(each)) for each in other.positions if spare)
        found = []
        for position in spare:
            key = self.tokens[position], self.around(position)
            settled[key] -= 1
            if settled[key] < 0:
                found.append(position)
        return found

    def groups(self) -> Iterator[list[str]]:
        """Numbers that stand side by side, one of them spare: they may be the parts of one."""
        for start in self.positions:
            parts: list[str] = []
            spare = False
            for token in self.tokens[start : start + MOST_PARTS]:
                if token >= ":":
                    break
                parts = [*parts, token]
                if spare := spare or self.spare[token] > 0:
                    yield parts


def changes(printed: Numbers, read: Numbers) -> list[Change]:
    found = [*_moved(printed, read), *_signs(printed, read)]
    if any(map(printed.is_spare, printed.positions)) and any(map(read.is_spare, read.positions)):
        _forgive_spacing(printed, read)
        _forgive_scripts(printed, read)
    lost = printed.strays(read)
    gained = [position for position in read.strays(printed) if read.side.roles[position] is not Role.optional]
    for clues in (_both_neighbours, _either_neighbour, _nearly):
        found += _paired(printed, lost, read, gained, clues)
    found += (Change(number, None, read.side.sources[at]) for number, at in _left_out(printed, lost, read))
    found += (Change(None, number, read.side.sources[own]) for number, own in _put_in(read, gained, printed))
    return found


def _forgive_spacing(printed: Numbers, read: Numbers) -> None:
    by_digits = collections.defaultdict(list)
    for parts in printed.groups():
        by_digits[notation.digits("".join(parts))].append(parts)
    for parts in sorted(read.groups(), key=len):
        candidates = by_digits.get(notation.digits("".join(parts)), [])
        for others in candidates[-MOST_PARTS:]:
            still_spare = any(read.spare[part] > 0 for part in parts) and any(printed.spare[p] > 0 for p in others)
            if still_spare and parts != others and notation.same(parts, others):
                candidates.remove(others)
                read.spare.subtract(parts)
                printed.spare.subtract(others)
                break


def _forgive_scripts(printed: Numbers, read: Numbers) -> None:
    """A layer has `x21` for `x_1^2`."""
    in_maths = {read.tokens[position] for position in read.positions if read.side.roles[position] is Role.maths}
    for number in (printed.tokens[position] for position in printed.positions if in_maths):
        if printed.spare[number] > 0 and all(d in in_maths and read.spare[d] >= number.count(d) for d in number):
            printed.spare[number] -= 1
            read.spare.subtract(number)


def _both_neighbours(side: Numbers, position: int) -> Iterable[Hashable]:
    return [side.around(position)]


def _either_neighbour(side: Numbers, position: int) -> Iterable[Hashable]:
    return enumerate(side.around(position))


def _nearly(side: Numbers, position: int) -> Iterable[Hashable]:
    """Two numbers share one of these when a digit was changed, lost or added."""
    number = notation.digits(side.tokens[position])[:MOST_DIGITS]
    if side.side.roles[position] is Role.optional:
        return []
    return [number, *(number[:cut] + number[cut + 1 :] for cut in range(len(number)))]


def _paired(
    printed: Numbers,
    lost: list[int],
    read: Numbers,
    gained: list[int],
    clues: Callable[[Numbers, int], Iterable[Hashable]],
) -> Iterator[Change]:
    originals = collections.defaultdict(list)
    for position in reversed(lost if gained else []):
        for clue in clues(printed, position):
            originals[clue].append(position)
    for position in gained:
        for clue in clues(read, position):
            candidates = originals.get(clue, [])
            while candidates and not printed.is_spare(candidates[-1]):
                candidates.pop()
            if candidates and read.is_spare(position):
                change = Change(printed.tokens[candidates.pop()], read.tokens[position], read.side.sources[position])
                printed.spare[change.printed or ""] -= 1
                read.spare[change.read or ""] -= 1
                yield change
                break


def _alone(side: Numbers, strays: list[int], other: Numbers) -> Iterator[tuple[int, int]]:
    """Numbers between two words that stand together on the other side: their position, and that of the gap."""
    wanted = {
        side.around(position): position
        for position in strays
        if side.is_spare(position)
        and side.side.roles[position] is Role.text
        and side.is_inside_a_line(position)
        and len(side.tokens[position]) > 1
    }
    for gap in range(len(other.tokens) - 1 if wanted else 0):
        pair = other.tokens[gap], other.tokens[gap + 1]
        if pair in wanted and other.is_inside_a_line(gap):
            yield wanted.pop(pair), gap


def _left_out(printed: Numbers, lost: list[int], read: Numbers) -> Iterator[tuple[str, int]]:
    return ((printed.tokens[own], gap) for own, gap in _alone(printed, lost, read))


def _put_in(read: Numbers, gained: list[int], printed: Numbers) -> Iterator[tuple[str, int]]:
    return ((read.tokens[own], own) for own, _ in _alone(read, gained, printed))


def _moved(printed: Numbers, read: Numbers) -> Iterator[Change]:
    """Numbers that changed places, which counting cannot see."""
    originals, readings = _between_words(printed), _between_words(read)
    for neighbours, position in readings.items():
        original = originals.get(neighbours)
        if position is None or original is None or printed.is_spare(original) or read.is_spare(position):
            continue
        if printed.tokens[original] != read.tokens[position] and printed.is_inside_a_line(original):
            yield Change(printed.tokens[original], read.tokens[position], read.side.sources[position])


def _between_words(side: Numbers) -> dict[tuple[str, str], int | None]:
    """The number between each pair of words; None where the pair comes twice."""
    found: dict[tuple[str, str], int | None] = {}
    for position in side.positions:
        before, after = neighbours = side.around(position)
        if len(before) > 2 and len(after) > 2 and before > ":" and after > ":":
            found[neighbours] = None if neighbours in found else position
    return found


def _signs(printed: Numbers, read: Numbers) -> Iterator[Change]:
    """A minus that one side has and the other has no dash for."""
    printed_text, read_text = " ".join(printed.side.texts), " ".join(read.side.texts)
    for text, side, other_text, other in (
        (printed_text, printed, read_text, read),
        (read_text, read, printed_text, printed),
    ):
        negative = collections.Counter(_NEGATIVE.findall(text))
        if not negative:
            continue
        unmatched = negative - collections.Counter(_DASHED.findall(other_text))
        places = {read.tokens[position]: position for position in read.positions}
        for number in unmatched:
            if number in places and side.spare[number] <= 0 and other.spare[number] <= 0:
                pair = (f"-{number}", number) if side is printed else (number, f"-{number}")
                yield Change(*pair, read.side.sources[places[number]])
