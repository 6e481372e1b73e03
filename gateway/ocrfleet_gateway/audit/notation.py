"""Tells whether two ways of writing digits are the same number: `1 234,56`, `1234,56` and `1,234.56` are."""

import itertools
import re
from collections.abc import Sequence

# Longer than any account number.
MOST_DIGITS = 40

_COMMA_GROUPS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
# One point before three digits may be a decimal point, and to lose that is a fault.
_POINT_GROUPS = re.compile(r"[1-9]\d{0,2}\.\d{3}(?:(?:\.\d{3})+|(?:\.\d{3})*,\d+)")
_MARK = re.compile(r"[.,]")


def digits(number: str) -> str:
    return number.replace(",", "").replace(".", "")


def variants(number: str) -> list[str]:
    """Two numbers share one of these when at most one digit was changed, lost or added."""
    bare = digits(number)[:MOST_DIGITS]
    return [bare, *(bare[:cut] + bare[cut + 1 :] for cut in range(len(bare)))]


def same(one: Sequence[str], other: Sequence[str]) -> bool:
    """Whether only spaces and notation differ. Each side is a number in one or more parts."""
    if digits("".join(one)) != digits("".join(other)):
        return False
    if len(one) == len(other) == 1:
        return _plain(one[0]) == _plain(other[0])
    return _decimal_places(one) <= _breaks(other) and _decimal_places(other) <= _breaks(one)


def _breaks(parts: Sequence[str]) -> set[int]:
    """After how many digits each mark or space stands."""
    return set(itertools.accumulate(len(group) for part in parts for group in _MARK.split(part)))


def _decimal_places(parts: Sequence[str]) -> set[int]:
    return _breaks([_plain(part) for part in parts]) - _breaks([digits(part) for part in parts])


def _plain(number: str) -> str:
    if _COMMA_GROUPS.fullmatch(number):
        return number.replace(",", "")
    return (number.replace(".", "") if _POINT_GROUPS.fullmatch(number) else number).replace(",", ".")
