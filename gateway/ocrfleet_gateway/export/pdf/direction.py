"""Puts a line in the order it is seen, from left to right. A PDF stores that, and readers turn it back."""

import re
import unicodedata

# Letters of each direction, digits, what may stand inside a number, and marks. Anything else is neutral.
_KINDS = {"L": "l", "R": "r", "AL": "r", "EN": "d", "AN": "d", "CS": "s", "ES": "s", "ET": "d", "NSM": "m"}
_LEFT_TO_RIGHT = re.compile(r"l(?:[^lrd]*+[ld])*+m*+|d(?:s?d)*+")
_RIGHT_TO_LEFT = re.compile(r"r(?:[^lrd]*+[rd])*+m*+")


def is_right_to_left(text: str) -> bool:
    kinds = "" if text.isascii() else _kinds(text)
    return kinds.count("r") > kinds.count("l")


def visual(line: str, right_to_left: bool) -> str:
    """Arabic and Hebrew reversed, with the numbers and Latin words among them as they were."""
    if line.isascii() and not right_to_left:
        return line
    pieces: list[str] = []
    position = 0
    for run in (_LEFT_TO_RIGHT if right_to_left else _RIGHT_TO_LEFT).finditer(_kinds(line)):
        against = line[run.start() : run.end()]
        pieces += (line[position : run.start()], against[::-1] if right_to_left else visual(against, True))
        position = run.end()
    ordered = "".join([*pieces, line[position:]])
    return ordered[::-1] if right_to_left else ordered


def _kinds(text: str) -> str:
    return "".join(_KINDS.get(unicodedata.bidirectional(character), "n") for character in text)
