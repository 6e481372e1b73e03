"""Decides which block a `+` block continues, and how their texts meet."""

import re
from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

from ocrfleet_gateway.grounding import code, labels, plain, tables
from ocrfleet_gateway.grounding.labels import Kind

# What can stand between the foot of one column and the top of the next.
INTERRUPTIONS = labels.MARGINS | labels.PICTURES | {Kind.FOOTNOTE, Kind.ASIDE, Kind.CAPTION, Kind.TABLE}
_PROSE = frozenset({Kind.TEXT, Kind.LIST, Kind.REFERENCES})
# Thai, Lao, Myanmar, Khmer, Chinese and Japanese put no space between words.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]")
_OPENS_A_BLOCK = re.compile(r"#{1,6} |\$\$|```|~~~|<table|\|", re.IGNORECASE)
_FENCED_TABLE = re.compile(r"```(?:html)?\n\s*+<table", re.IGNORECASE)
_BARE_ROWS = re.compile(r"<(?:tr|thead|tbody)[\s>]", re.IGNORECASE)


class Block(Protocol):
    @property
    def kind(self) -> Kind: ...
    @property
    def continues(self) -> bool: ...
    @property
    def parts(self) -> Sequence[str | tables.Table]: ...


AnyBlock = TypeVar("AnyBlock", bound=Block)


def parts(kind: Kind, text: str) -> list[str | tables.Table]:
    """A block's prose and tables. Whatever its label, a block may hold a table, unless it is code or a formula."""
    if kind in (Kind.TABLE, Kind.CHART):
        text = code.unfence(text)[1] if _FENCED_TABLE.match(text) else text
        # The rest of a table that began in another column may not open it again.
        text = f"<table>{text}" if _BARE_ROWS.match(text) else text
    return [text] if kind in (Kind.CODE, Kind.FORMULA) else tables.split(text)


def chains(blocks: Iterable[AnyBlock]) -> list[list[AnyBlock]]:
    """Groups each block with its continuations.

    A chain stands where it starts, so a footnote or a figure that interrupts it comes after it.
    """
    found: list[list[AnyBlock]] = []
    unfinished: dict[Kind, list[AnyBlock]] = {}
    for block in blocks:
        kind = block.kind
        family = Kind.TEXT if kind in _PROSE else kind
        chain = unfinished.get(family) if block.continues and kind not in labels.PICTURES else None
        if chain and _can_join(chain[-1].parts, block.parts):
            chain.append(block)
            continue
        found.append([block])
        if kind not in INTERRUPTIONS:
            # A footnote goes on below the next column's text.
            unfinished = {Kind.FOOTNOTE: unfinished[Kind.FOOTNOTE]} if Kind.FOOTNOTE in unfinished else {}
        unfinished[family] = found[-1]
    return found


def _can_join(before: Sequence[str | tables.Table], after: Sequence[str | tables.Table]) -> bool:
    """Prose joins prose, and a table joins a table with as many columns."""
    if all(isinstance(part, str) for part in (*before, *after)):
        return True
    match before, after:
        case [tables.Table(grid=first)], [tables.Table(grid=second)]:
            return first.width == second.width
    return False


def glue(before: str, after: str, kind: Kind) -> str:
    """What goes between a text and its continuation. A hyphen stays: only a dictionary could tell if it should."""
    if not before or not after:
        return ""
    if kind in (Kind.CODE, Kind.FORMULA) or (plain.LIST_ITEM.match(after) and _expects_an_item(before, kind)):
        return "\n"
    if _OPENS_A_BLOCK.match(after) or before.endswith(("$$", "```", "~~~", "</table>", "|")):
        return "\n\n"
    if before[-1] in "-‐\u00ad" and before[-2:-1].isalnum():
        return ""
    return "" if UNSPACED.match(before[-1]) and UNSPACED.match(after) else " "


def _expects_an_item(before: str, kind: Kind) -> bool:
    """In the middle of a sentence, `- ` is a dash and `12. ` is its end."""
    in_a_list = any(plain.LIST_ITEM.match(line.lstrip()) for line in before.split("\n"))
    return kind is not Kind.TEXT or in_a_list or before.endswith((":", "：", "."))
