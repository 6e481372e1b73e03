"""Blocks as HTML that is safe to put in a page: it runs nothing, fetches nothing and links nowhere.

The dialect lets no foreign markup through, and a sanitiser then checks that. Classes are those of `document.css`.
"""

import html
import re
from collections.abc import Sequence
from typing import Any

import nh3
from markdown_it.token import Token

from ocrfleet_gateway import result
from ocrfleet_gateway.export import content, dialect, maths, notes, passages, prose
from ocrfleet_gateway.grounding import cells, labels, tables
from ocrfleet_gateway.grounding.labels import Kind

_INLINE_TAGS = {
    "b", "br", "code", "del", "em", "i", "ins", "mark", "s", "small", "strong", "sub", "sup", "u",
}  # fmt: skip
_BLOCK_TAGS = {
    "blockquote", "caption", "div", "figcaption", "figure", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "img", "li", "ol",
    "p", "pre", "span", "table", "tbody", "td", "th", "thead", "tr", "ul",
}  # fmt: skip
_CLASSES = {Kind.CAPTION: "caption", Kind.FOOTNOTE: "footnote", Kind.ASIDE: "aside"}
_NUMBER = re.compile(r"[-−+(]?[$€£¥]? ?[0-9][0-9., ]*+ ?[%€]?\)?")
_FOOTNOTE_STAR = re.compile(r"^\* ", re.MULTILINE)
# The sanitiser takes time in the square of the depth of tags that are never closed.
_DEEPEST = 8

_SANITISER = nh3.Cleaner(
    tags=_INLINE_TAGS | _BLOCK_TAGS | maths.TAGS,
    attributes={
        "*": {"class"},
        "img": {"src", "alt"},
        "ol": {"start"},
        "li": {"value"},
        **{cell: {"colspan", "rowspan"} for cell in ("td", "th")},
        **dict.fromkeys(maths.TAGS, maths.ATTRIBUTES),
    },
    url_schemes={"data"},
    attribute_filter=lambda _, name, value: content.safe_picture(value) if name == "src" else value,
)


def render_block(block: result.Block, picture: str | None = None) -> str:
    """One block. `picture` is its crop as a data URI, if it has one."""
    piece = content.of_block(block)
    piece.picture = content.safe_picture(picture)
    return render_passage(passages.Passage([piece]))


def render_page(page: result.Page) -> list[str]:
    """One fragment for each block or, on a page without blocks, for each paragraph."""
    return [render_passage(passages.Passage([piece])) for piece in content.of_page(page)]


def render_passage(passage: passages.Passage) -> str:
    piece = passage.first
    if piece.generated:
        fragment = _figure(piece, passage.parts)
    else:
        fragment = "".join(_prose(part, piece) if isinstance(part, str) else _table(part) for part in passage.parts)
    if name := "margin" if piece.kind in labels.MARGINS else _CLASSES.get(piece.kind):
        fragment = f'<div class="{name}">{fragment}</div>'
    return _SANITISER.clean(fragment).strip()


def _prose(markdown: str, piece: content.Piece) -> str:
    # The star that opens a footnote is its mark, and no bullet.
    return str(_RENDERER.render(_FOOTNOTE_STAR.sub(r"\\* ", markdown) if piece.kind is Kind.FOOTNOTE else markdown))


def _figure(piece: content.Piece, parts: Sequence[str | tables.Grid]) -> str:
    description = html.escape(str(parts[0]))
    inside = [f'<img src="{piece.picture}" alt="{description}">'] if piece.picture else []
    if description or not (piece.picture or piece.grids):
        note = notes.picture(piece.kind, described=bool(description))
        inside.append(f'<figcaption class="generated">{note} {description}</figcaption>')
    for grid in piece.grids:
        note = notes.data(piece.kind, doubted=bool(piece.doubts))
        inside.append(f'<div class="generated"><p>{note}</p>{_table(grid)}</div>')
    return f"<figure>{''.join(inside)}</figure>"


def _table(grid: tables.Grid) -> str:
    rows = []
    for number, row in enumerate(grid.written):
        written = []
        for cell in row:
            tag = "th" if cell.header or number < grid.header_rows else "td"
            spans = (("colspan", cell.colspan), ("rowspan", cell.rowspan))
            attributes = "".join(f' {name}="{count}"' for name, count in spans if count > 1)
            attributes += ' class="number"' if tag == "td" and _NUMBER.fullmatch(cell.markup) else ""
            written.append(f"<{tag}{attributes}>{_inline(cell.markup)}</{tag}>")
        rows.append(f"<tr>{''.join(written)}</tr>")
    caption = f"<caption>{_inline(grid.caption)}</caption>" if grid.caption else ""
    return f'<div class="table"><table>{caption}{"".join(rows)}</table></div>'


def _inline(markup: str) -> str:
    return str(_RENDERER.renderInline(" ".join(markup.split()))) if dialect.SYNTAX.search(markup) else markup


def _render_maths(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return maths.to_html(tokens[index].content, display=tokens[index].markup == "$$")


def _render_image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return f'<span class="generated">{html.escape(prose.picture(Kind.IMAGE, tokens[index].content))}</span>'


def _render_tag(_: Any, tokens: Sequence[Token], index: int, __: Any, state: dict[str, list[str]]) -> str:
    """Without its attributes. Other than an inline tag, it leaves only its white space."""
    name, closes, opened = tokens[index].tag, bool(tokens[index].markup), state.setdefault("opened", [])
    if name == "br" or name not in _INLINE_TAGS:
        return "<br>" if cells.spacing(name) == "\n" and (closes or name in ("br", "hr")) else cells.spacing(name)
    if closes and name in opened:
        opened.remove(name)
        return f"</{name}>"
    if closes or len(opened) == _DEEPEST:
        return ""
    opened.append(name)
    return f"<{name}>"


_RENDERER = dialect.parser()
_RENDERER.add_render_rule("maths", _render_maths)
_RENDERER.add_render_rule("image", _render_image)
_RENDERER.add_render_rule("tag", _render_tag)
