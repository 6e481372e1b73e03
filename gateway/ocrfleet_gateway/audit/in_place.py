"""Finds a number that differs where the print around it was read right.

Counting cannot see that when two numbers changed places, or when the page has the same few digits many times.
"""

import collections
from collections.abc import Iterator

from ocrfleet_gateway.audit import balance, notation
from ocrfleet_gateway.audit.balance import Numbers
from ocrfleet_gateway.audit.passages import Role

# Tokens on each side, as far as the printed line goes: what follows a line depends on the order of reading.
REACH = 2
LEAST_CHARACTERS = 5

_Context = tuple[tuple[str, ...], tuple[str, ...]]


def replaced(printed: Numbers, lost: list[int], read: Numbers, gained: list[int]) -> Iterator[tuple[int, int]]:
    """The positions of a printed number and of the one that was read in its place."""
    originals: dict[_Context, list[int]] = collections.defaultdict(list)
    for position in _with_twins(printed, lost) if gained else ():
        # A word on each side is enough, and further out may stand the number that this one changed places with.
        reach = 1 if _is_between_words(printed, position) else REACH
        before, after = context = _context(printed, position, reach, reach)
        if len("".join(before + after)) >= LEAST_CHARACTERS:
            originals[context].append(position)
    shapes = {(len(before), len(after)) for before, after in originals}
    readings: dict[_Context, list[int]] = collections.defaultdict(list)
    for position in _with_twins(read, gained):
        for context in {_context(read, position, *shape) for shape in shapes} & originals.keys():
            readings[context].append(position)

    taken = set()
    for context, positions in readings.items():
        missing = _without(printed, originals[context], read, positions)
        for original, position in zip(missing, _without(read, positions, printed, originals[context]), strict=False):
            if position not in taken and _is_a_misreading(printed, original, read, position, context):
                taken.add(position)
                yield original, position


def _with_twins(side: Numbers, strays: list[int]) -> list[int]:
    """Of several numbers that are alike between the same neighbours, any may be the stray."""
    places = {(side.tokens[position], side.neighbours[position]) for position in strays}
    return [position for position, around in side.neighbours.items() if (side.tokens[position], around) in places]


def _is_between_words(side: Numbers, position: int) -> bool:
    neighbours = side.neighbours[position]
    return side.is_inside_a_line(position) and all(len(word) > 2 and not balance.is_number(word) for word in neighbours)


def _context(side: Numbers, position: int, before: int, after: int) -> _Context:
    sources = side.side.sources
    near = [
        other
        for other in range(max(position - before, 0), min(position + after + 1, len(sources)))
        if sources[other] == sources[position]
    ]
    return tuple(side.tokens[near[0] : position]), tuple(side.tokens[position + 1 : near[-1] + 1])


def _without(side: Numbers, positions: list[int], other: Numbers, others: list[int]) -> Iterator[int]:
    matches = collections.Counter(other.tokens[position] for position in others)
    for position in positions:
        matches[side.tokens[position]] -= 1
        if matches[side.tokens[position]] < 0:
            yield position


def _is_a_misreading(printed: Numbers, original: int, read: Numbers, position: int, context: _Context) -> bool:
    one, other = printed.tokens[original], read.tokens[position]
    if read.side.roles[position] is Role.generated or notation.same([one], [other]):
        return False
    if _is_between_words(printed, original):
        return True
    # A layer breaks its line at a limit or a fraction, and orders them in its own way.
    return len(one) == len(other) and (all(context) or read.side.roles[position] is not Role.maths)
