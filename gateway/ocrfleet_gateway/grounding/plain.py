"""Splits Markdown that has no markers into labelled spans.

A Markdown parser would take several times a page's whole CPU budget, and only the edges of blocks are needed here.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ocrfleet_gateway.grounding import code, tables
from ocrfleet_gateway.grounding.labels import Kind

PICTURE = re.compile(r"!\[(?P<description>(?:[^\[\]\\\n]|\\.)*+)\]\((?P<target>[^()\s]*+)\)")
HEADING = re.compile(r"(?P<level>#{1,6})[ \t]+(?=\S)")
LIST_ITEM = re.compile(r"(?:[-*+•]|[0-9]{1,3}[.)])[ \t]")

_STANDS_ALONE = re.compile(
    rf"""^(?:
        (?P<heading>\#{{1,6}}[ \t]++\S[^\n]*+)
      | (?P<formula>\$\$(?:[^$\\]|\\[\s\S])++\$\$)
      | (?P<image>{PICTURE.pattern})
    )[ \t\r]*+$""",
    re.MULTILINE | re.VERBOSE,
)
# An indented paragraph belongs to the list item above it.
_PARAGRAPH_BREAK = re.compile(r"\n[ \t\r]*+\n(?=[^\s])")


class Span(NamedTuple):
    kind: Kind
    start: int
    end: int


def split(text: str) -> Iterator[Span]:
    """Spans in order that cover everything but white space."""
    position = 0
    for block in code.fenced(text):
        # An indented fence belongs to the list item above it.
        if not text[block.start].isspace():
            yield from _around_tables(text, position, block.start)
            yield Span(Kind.CODE, block.start, block.end)
            position = block.end
    yield from _around_tables(text, position, len(text))


def _around_tables(text: str, start: int, end: int) -> Iterator[Span]:
    position = start
    for first, last in tables.locate(text[start:end]):
        yield from _around_lone_blocks(text, position, start + first)
        position = start + last
        yield Span(Kind.TABLE, start + first, position)
    yield from _around_lone_blocks(text, position, end)


def _around_lone_blocks(text: str, start: int, end: int) -> Iterator[Span]:
    for block in _STANDS_ALONE.finditer(text, start, end):
        yield from _paragraphs(text, start, block.start())
        if block["heading"]:
            kind = Kind.SECTION if block["heading"].startswith("##") else Kind.TITLE
        else:
            kind = Kind.FORMULA if block["formula"] else Kind.IMAGE
        yield Span(kind, *block.span())
        start = block.end()
    yield from _paragraphs(text, start, end)


def _paragraphs(text: str, start: int, end: int) -> Iterator[Span]:
    for stop in [*(gap.end() for gap in _PARAGRAPH_BREAK.finditer(text, start, end)), end]:
        if paragraph := text[start:stop].strip():
            yield Span(Kind.LIST if LIST_ITEM.match(paragraph) else Kind.TEXT, start, stop)
        start = stop
