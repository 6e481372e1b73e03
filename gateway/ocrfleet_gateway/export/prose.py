"""Markdown as plain text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it.token import Token

from ocrfleet_gateway.export import dialect, maths, notes
from ocrfleet_gateway.grounding import cells
from ocrfleet_gateway.grounding.labels import Kind

_PARSER = dialect.parser()
_SCRIPTS = ("sup", "sub")


class Paragraph(NamedTuple):
    text: str
    marker: str = ""
    """The bullet or number, if this opens a list item."""
    depth: int = 0
    """How many lists it is in."""


def plain(markdown: str, *, as_printed: bool = False) -> str:
    """With maths as LaTeX and pictures as notes; or, `as_printed`, with maths as its symbols and no pictures."""
    lines: list[str] = []
    for text, marker, depth in paragraphs(markdown, as_printed=as_printed):
        if lines and not depth:
            lines.append("")
        lines.append("  " * (depth - bool(marker)) + " ".join(filter(None, (marker, text))))
    return "\n".join(lines)


def paragraphs(markdown: str, *, as_printed: bool = False) -> Iterator[Paragraph]:
    if markdown[:1].isalpha() and "\n" not in markdown and not dialect.SYNTAX.search(markdown):
        yield Paragraph(markdown.rstrip())
        return
    marker, depth = "", 0
    for token in _PARSER.parse(markdown):
        if token.type in ("list_item_open", "list_item_close"):
            if marker:  # An item with no text of its own, such as the page number `3.`
                yield Paragraph("", marker, depth)
            marker, depth = token.info + token.markup if token.nesting > 0 else "", depth + token.nesting
        elif token.type in ("inline", "fence"):
            text = token.content.rstrip("\n") if token.type == "fence" else _inline(token.children or [], as_printed)
            yield Paragraph(text, marker, depth)
            marker = ""


def printed_cell(markup: str) -> str:
    if not dialect.SYNTAX.search(markup):
        return markup
    return _inline(_PARSER.parseInline(markup)[0].children or [], as_printed=True)


def _inline(tokens: Sequence[Token], as_printed: bool) -> str:
    texts: list[str] = []
    script_start = None
    for token in tokens:
        if token.type == "tag" and token.tag in _SCRIPTS and not as_printed:
            if token.markup and script_start is not None:
                texts[script_start:] = [cells.script("".join(texts[script_start:]), token.tag)]
            script_start = None if token.markup else len(texts)
        else:
            texts.append(_text(token, as_printed))
    return "".join(texts).strip()


def _text(token: Token, as_printed: bool) -> str:
    match token.type:
        case "softbreak" | "hardbreak":
            return "\n"
        case "tag":
            return cells.spacing(token.tag)
        case "maths":
            return maths.to_symbols(token.content) if as_printed else token.markup + token.content + token.markup
        case "image":
            return "" if as_printed else picture(Kind.IMAGE, token.content)
    return token.content


def picture(kind: Kind, description: str) -> str:
    return f"[{notes.picture(kind, described=bool(description))} {description}".rstrip() + "]"
