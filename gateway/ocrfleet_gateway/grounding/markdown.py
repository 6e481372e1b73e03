"""Writes blocks as Markdown, adding only the syntax that the model left out."""

import re
from collections.abc import Sequence

from ocrfleet_gateway import result
from ocrfleet_gateway.grounding import code, flow, plain, tables
from ocrfleet_gateway.grounding.labels import Kind

CHART_NOTE = "*Data read off the chart by the model; values that are not printed are estimates.*"
PICTURE_NOTE = "*Data read off the picture by the model; it may not be printed there.*"

_DOLLAR = re.compile(r"(?<!\\)\$")
_BLANK_LINES = re.compile(r"\n\s*\n")
_LINK_SYNTAX = re.compile(r"[\\\[\]`<]")
_SYNTAX = re.compile(r"[\\\[\]`<*_$&]")
_TABLE_LINK = re.compile(r"^\[([^\[\]\n]++)\]\(\1\)$", re.MULTILINE)
_ESCAPE = re.compile(r"\\([\\\[\]`<])")


def text_block(kind: Kind, texts: Sequence[str]) -> str:
    """A printed block and its continuations."""
    texts = [text for text in texts if text]
    if not texts:
        return ""
    if kind is Kind.CODE:
        return _code(texts)
    if kind is Kind.FORMULA:
        return "\n\n".join(map(_formula, texts))
    if kind in (Kind.TITLE, Kind.SECTION):
        return _heading(kind, texts)
    return _run_on(kind, [_closed(text) for text in texts])


def description(parts: Sequence[str | tables.Table]) -> str:
    """What a picture's block says outside its tables, on one line."""
    text = " ".join(word for part in parts if isinstance(part, str) for word in part.split())
    if own := plain.PICTURE.fullmatch(text):
        # The first generation calls every picture `image`.
        return "" if own["description"] == "image" else _ESCAPE.sub(r"\1", own["description"])
    return text


def picture(parts: Sequence[str | tables.Table], target: str) -> str:
    """A description is generated text, and stands as the picture's alt text."""
    alt = _LINK_SYNTAX.sub(r"\\\g<0>", description(parts))
    return f"![{alt}]({target})"


def data_note(kind: Kind) -> str:
    return CHART_NOTE if kind is Kind.CHART else PICTURE_NOTE


def table_link(table: result.Table) -> str:
    return f"[{table.id}]({table.id})"


def with_tables(page: result.Page) -> str:
    """The page's Markdown, with each extracted table in place of its link."""
    unplaced = {table.id: table.content for table in page.tables}
    return _TABLE_LINK.sub(lambda link: unplaced.pop(link[1], link[0]), page.markdown) if unplaced else page.markdown


def escaped(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", text)


def _run_on(kind: Kind, texts: Sequence[str]) -> str:
    pieces = [texts[0]]
    for text in texts[1:]:
        pieces += (flow.glue(pieces[-1], text, kind), text)
    return "".join(pieces)


def _closed(text: str) -> str:
    """An open fence would turn the rest of the document into code."""
    return text + "".join(f"\n{block.fence}" for block in code.fenced(text) if not block.closed)


def _heading(kind: Kind, texts: Sequence[str]) -> str:
    later = [text[marks.end() :] if (marks := plain.HEADING.match(text)) else text for text in texts[1:]]
    text = _run_on(kind, [texts[0], *later])
    if plain.HEADING.match(text):
        return _closed(text)
    return f"{'#' if kind is Kind.TITLE else '##'} {' '.join(text.split())}"


def _code(texts: Sequence[str]) -> str:
    first = next(code.fenced(texts[0]), None)
    if len(texts) == 1 and first and first.closed and first.start == 0 and first.end < len(texts[0]):
        return _closed(texts[0])  # The block has more after its fenced part.
    parts = [code.unfence(text) for text in texts]
    return code.fence("\n".join(source for _, source in parts), language=parts[0][0])


def _formula(text: str) -> str:
    if text.startswith(("```\n", "```latex\n", "```tex\n", "```math\n")):
        text = code.unfence(text)[1]
    if dollars := len(_DOLLAR.findall(text)):
        # Half a pair would turn the text up to the next formula into maths.
        if dollars == 2 and "$$" in text:
            text = f"{text}\n$$" if text.startswith("$$") else f"$$\n{text}"
        return _closed(text)
    for opening, closing in (("\\[", "\\]"), ("\\(", "\\)")):
        if text.startswith(opening) and text.endswith(closing) and text.count(closing) == 1:
            text = text[2:-2].strip()
    return "$$\n" + _BLANK_LINES.sub("\n", text) + "\n$$"
