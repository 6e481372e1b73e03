"""Finds text that only one side has: skipped when it is the layer's, invented when it is the reading's.

Words are counted, not aligned, so reading order makes no difference and the cost is linear. A stretch of words
that the other side is short of is then looked for, letter by letter, among that side's own spare words. That
forgives hyphenation, spacing and misread letters.
"""

import collections
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from ocrfleet_gateway.audit.passages import Passage, Role

# About five words. Less than that is a label or a misreading, not a passage.
LEAST_LETTERS = 24
# A run of this many letters in common shows that two spellings are of the same words.
GRAM = 5


class Stretch(NamedTuple):
    source: int
    """The line or segment where it starts."""
    positions: list[int]
    letters: int


def stretches(
    side: Passage, spare: collections.Counter[str], other: Passage, others_spare: collections.Counter[str]
) -> list[Stretch]:
    """The stretches of `side` that `other` lacks, longest first. Spare tokens are those that a side has more of."""
    # The words of a footer that was left out are not missing from the body.
    left = spare - collections.Counter(side.asides)
    grams: set[str] | None = None
    found = []
    for run in sorted(_runs(side, spare), key=lambda run: (len(run), run[0]), reverse=True):
        taken = []
        for position in run:
            token = side.tokens[position]
            if left[token] > 0:
                left[token] -= 1
                taken.append(position)
        spelling = "".join(side.tokens[position] for position in taken)
        if size(spelling) < LEAST_LETTERS:
            continue
        if grams is None:
            others = "".join(filter(others_spare.__contains__, other.tokens))
            grams = {others[start : start + GRAM] for start in range(len(others))}
        if (letters := _unexplained(spelling, grams)) >= LEAST_LETTERS:
            found.append(Stretch(_source(side, run), taken, letters))
    return sorted(found, key=lambda stretch: stretch.letters, reverse=True)


def _source(side: Passage, run: list[int]) -> int:
    """A run may begin with a common word or two of the line before."""
    letters: collections.Counter[int] = collections.Counter()
    for position in run:
        letters[side.sources[position]] += len(side.tokens[position])
    return max(letters, key=lambda source: min(letters[source], LEAST_LETTERS))


def _runs(side: Passage, spare: collections.Counter[str]) -> Iterator[list[int]]:
    """Positions of spare tokens that stand close together."""
    run: list[int] = []
    for position in itertools.compress(itertools.count(), map(spare.__contains__, side.tokens)):
        if side.roles[position] is not Role.text:
            continue
        # A longer run is surer, so it may step over more words that happen to be on the other side too.
        if run and position - run[-1] > min(2 + len(run) // 4, 4):
            yield run
            run = []
        run.append(position)
    if run:
        yield run


def size(text: str) -> int:
    """An ideograph says about as much as three letters."""
    return len(text) if text.isascii() else len(text) + 2 * sum(letter >= "\u3400" for letter in text)


def _unexplained(spelling: str, grams: set[str]) -> int:
    total = explained_to = 0
    for start in range(len(spelling) + 1):
        if start == len(spelling) or spelling[start : start + GRAM] in grams:
            gap = size(spelling[explained_to:start])
            # A short gap between two matches is a misreading.
            if gap >= 2 * GRAM:
                total += gap
            explained_to = start + GRAM
    return total
