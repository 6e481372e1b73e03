"""Finds numbers that the reading has otherwise than the text layer."""

import collections
import re
from typing import NamedTuple

from ocrfleet_gateway.audit.passages import Passage, Role

# `1 234 567 890,12`, or a telephone number in pairs.
MOST_PARTS = 6

_COMMA_GROUPS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_POINT_GROUPS = re.compile(r"[1-9]\d{0,2}\.\d{3}(?:(?:\.\d{3})+|(?:\.\d{3})*,\d+)")


class Change(NamedTuple):
    printed: str
    read: str
    segment: int


def changes(
    printed: Passage, read: Passage, missing: collections.Counter[str], surplus: collections.Counter[str]
) -> list[Change]:
    missing = collections.Counter({token: count for token, count in missing.items() if token[0].isdigit()})
    surplus = collections.Counter({token: count for token, count in surplus.items() if token[0].isdigit()})
    if not missing or not surplus:
        return []
    _forgive_spacing(printed, missing, surplus)
    _forgive_spacing(read, surplus, missing)
    beside: dict[tuple[int, str], str] = {}
    for position, token in enumerate(printed.tokens):
        if missing[token] > 0:
            beside.update(dict.fromkeys(_neighbours(printed, position), token))
    found = []
    for position, token in enumerate(read.tokens):
        if surplus[token] > 0 and read.roles[position] is Role.text:
            for neighbour in _neighbours(read, position):
                if (original := beside.get(neighbour)) and missing[original] > 0:
                    missing[original] -= 1
                    surplus[token] -= 1
                    if _value(original) != _value(token):
                        found.append(Change(original, token, read.sources[position]))
                    break
    return found


def _neighbours(side: Passage, position: int) -> list[tuple[int, str]]:
    return [(step, side.tokens[position + step]) for step in (-1, 1) if 0 <= position + step < len(side.tokens)]


def _forgive_spacing(side: Passage, spare: collections.Counter[str], wanted: collections.Counter[str]) -> None:
    """Strikes out the numbers that `side` has in parts and the other side has whole."""
    wholes = {_digits(token): token for token in wanted}
    for start, token in enumerate(side.tokens):
        if not token[0].isdigit():
            continue
        parts = [token]
        for part in side.tokens[start + 1 : start + MOST_PARTS]:
            if not part[0].isdigit():
                break
            parts.append(part)
            whole = wholes.get(_digits("".join(parts)))
            if whole and wanted[whole] > 0 and any(spare[part] > 0 for part in parts):
                wanted[whole] -= 1
                spare.subtract(parts)
                break


def _digits(number: str) -> str:
    return number.replace(",", "").replace(".", "")


def _value(number: str) -> str:
    if _COMMA_GROUPS.fullmatch(number):
        return number.replace(",", "")
    return (number.replace(".", "") if _POINT_GROUPS.fullmatch(number) else number).replace(",", ".")
