"""Finds code in Markdown, where nothing is a marker, a table or maths."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Bounding a fence's length bounds the searches for a closing fence that fail, and so keeps the scan linear.
_FENCE = r"(?P<fence>`{3,12}(?=[^`\n]*+$)|~{3,12}(?!~))(?P<info>[^\n]*+)"
OPENING_FENCE = re.compile(rf"^[ \t]*+{_FENCE}", re.MULTILINE)
_LANGUAGE = re.compile(r"[\w+#.-]{0,20}")
_INLINE = re.compile(r"(?<![`\\])(`{1,3})(?!`)[^`\n]{1,500}+\1(?!`)")


class Fenced(NamedTuple):
    start: int
    end: int
    fence: str
    closed: bool


def next_fence(text: str, fence: str, start: int) -> re.Match[str] | None:
    """The next line that starts with this fence or a longer one; group 1 is the rest of that line."""
    return re.compile(rf"^[ \t]*+{fence}{fence[0]}*+([^\n]*+)", re.MULTILINE).search(text, start)


def closing_fence(text: str, fence: str, start: int) -> int | None:
    """Where the line that closes a fence ends."""
    while line := next_fence(text, fence, start):
        start = line.end()
        if not line[1].strip():
            return start
    return None


def fenced(text: str) -> Iterator[Fenced]:
    """Each fenced block. One that is never closed runs to the end."""
    if "```" not in text and "~~~" not in text:
        return
    position = 0
    while opening := OPENING_FENCE.search(text, position):
        end = closing_fence(text, opening["fence"], opening.end())
        position = end or len(text)
        yield Fenced(opening.start(), position, opening["fence"], closed=end is not None)


def mask_inline(text: str) -> str:
    return _INLINE.sub(lambda span: "\0" * len(span[0]), text) if "`" in text else text


def mask(text: str) -> str:
    """The text with its code blanked out, and everything else where it was."""
    pieces: list[str] = []
    position = 0
    for block in fenced(text):
        pieces += (text[position : block.start], "\0" * (block.end - block.start))
        position = block.end
    return mask_inline("".join([*pieces, text[position:]]))


def is_language(info: str) -> bool:
    """What else follows an opening fence is the first line of the code, and Markdown would hide it."""
    return _LANGUAGE.fullmatch(info) is not None


def unfence(text: str) -> tuple[str, str]:
    """The language and the source of a code block, which may have both its fences, one or none."""
    language, fence = "", "```"
    opening = OPENING_FENCE.match(text)
    if opening:
        info, fence = opening["info"].strip(), opening["fence"]
        language = info if is_language(info) else ""
        text = text[opening.end() + 1 :] if language == info else text[opening.start("info") :]
    body, _, last = text.rpartition("\n")
    closes = last.strip().startswith(fence) and not last.strip().strip(fence[0])
    if closes and (opening or not OPENING_FENCE.search(body)):
        text = body
    return language, text


def fence(source: str, language: str = "") -> str:
    longest = max(map(len, re.findall(r"`{3,}", source)), default=2)
    ticks = "`" * (longest + 1)
    return f"{ticks}{language}\n{source}\n{ticks}"
