"""Counts each number on both sides, and settles the differences that are only of spacing."""

import collections
from collections.abc import Iterable, Iterator

from ocrfleet_gateway.audit import notation
from ocrfleet_gateway.audit.passages import Passage, Role

# `1 234 567 890 123,45`, or a telephone number in pairs.
MOST_PARTS = 6


def is_number(token: str) -> bool:
    return "0" <= token < ":"


class Numbers:
    """The numbers of one side. Both sides share one balance: how many more of each are printed than were read."""

    def __init__(self, side: Passage, balance: collections.Counter[str], sign: int) -> None:
        self.side, self.tokens = side, side.tokens
        self._balance, self._sign = balance, sign
        padded = ["", *side.tokens, ""]
        self.neighbours = {
            position: (padded[position], padded[position + 2])
            for position, token in enumerate(side.tokens)
            if token < ":"
        }
        """The tokens before and after each number, by its position."""

    def spare(self, number: str) -> int:
        """How many more of it this side has than the other."""
        return self._sign * self._balance.get(number, 0)

    def is_spare(self, position: int) -> bool:
        return self.spare(self.tokens[position]) > 0

    def strike(self, numbers: Iterable[str]) -> None:
        for number in numbers:
            self._balance[number] -= self._sign

    def is_inside_a_line(self, position: int) -> bool:
        sources = self.side.sources
        return 0 < position < len(sources) - 1 and sources[position - 1] == sources[position + 1]

    def strays(self, other: "Numbers") -> list[int]:
        """The numbers that the other side does not have between the same neighbours."""
        places = collections.Counter((other.tokens[position], around) for position, around in other.neighbours.items())
        found = []
        for position, around in self.neighbours.items():
            if places.get(place := (self.tokens[position], around)):
                places[place] -= 1
            else:
                found.append(position)
        return found

    def groups(self, starts: Iterable[int]) -> Iterator[list[str]]:
        """Numbers that stand side by side, one of them spare: they may be the parts of one."""
        for start in starts:
            spare = False
            for end in range(start, start + MOST_PARTS):
                if end not in self.neighbours:
                    break
                if spare := spare or self.is_spare(end):
                    yield self.tokens[start : end + 1]


def forgive(printed: Numbers, lost: list[int], read: Numbers, gained: list[int]) -> None:
    """Strikes out, among the strays of the two sides, the numbers that are only written in other pieces."""
    if any(map(printed.is_spare, lost)) and any(map(read.is_spare, gained)):
        _forgive_spacing(printed, lost, read, gained)
        _forgive_scripts(printed, lost, read)


def _forgive_spacing(printed: Numbers, lost: list[int], read: Numbers, gained: list[int]) -> None:
    by_digits = collections.defaultdict(list)
    for parts in printed.groups(lost):
        by_digits[notation.digits("".join(parts))].append(parts)
    for parts in sorted(read.groups(gained), key=len):
        candidates = by_digits.get(notation.digits("".join(parts)), [])
        if not candidates or max(map(read.spare, parts)) <= 0:
            continue
        for index in range(max(len(candidates) - MOST_PARTS, 0), len(candidates)):
            others = candidates[index]
            if parts != others and max(map(printed.spare, others)) > 0 and notation.same(parts, others):
                read.strike(parts)
                printed.strike(candidates.pop(index))
                break


def _forgive_scripts(printed: Numbers, lost: list[int], read: Numbers) -> None:
    """A layer has `x21` for `x_1^2`."""
    in_maths = {read.tokens[position] for position in read.neighbours if read.side.roles[position] is Role.maths}
    for number in (printed.tokens[position] for position in lost if printed.is_spare(position)):
        if all(digit in in_maths and read.spare(digit) >= number.count(digit) for digit in set(number)):
            printed.strike([number])
            read.strike(number)
