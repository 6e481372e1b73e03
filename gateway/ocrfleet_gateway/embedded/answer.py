"""Blocks to the text that a LightOnOCR model would write, as words that each carry a confidence.

What was printed stays text: whatever Markdown, HTML or a grounding marker would claim is escaped.
"""

import html
import re
from collections.abc import Iterator, Sequence

from ocrfleet_gateway import geometry
from ocrfleet_gateway.embedded import layout, tables
from ocrfleet_gateway.embedded.lines import Line, Word
from ocrfleet_gateway.grounding import markers

_HEADINGS = {"title": "# ", "section": "## "}
_INLINE = re.compile(r"[\\`*]|(?<![^\W_])_|_(?![^\W_])|~(?=~)|(?<=~)~|&(?=#?\w+;)|<(?=[A-Za-z/!?])|(?<=\])[(:]")
_OPENING = re.compile(r"^(?=#+$|>|[-+=]+$)|^\d+(?=[.)]$)")
_DOLLAR_CLOSING = re.compile(r"\S\$(?!\d)")


def grounding(blocks: Sequence[layout.Block], width: int, height: int) -> Iterator[Word]:
    for index, block in enumerate(blocks):
        edges = (
            round(geometry.SCALE * edge / side) for edge, side in zip(block.rect, (width, height) * 2, strict=True)
        )
        box = ",".join(map(str, markers.sound(geometry.Box(*edges))))
        before, after = "\n" * bool(index), "\n" if block.cells else " "
        yield Word(f"{before}![{block.label}{'+' * block.continues}]({box}){after}", 1)
        yield from _content(block)


def plain(blocks: Sequence[layout.Block]) -> Iterator[Word]:
    for index, block in enumerate(block for block in blocks if block.lines):
        if index:
            yield Word(" " if block.continues else "\n\n", 1)
        yield from _content(block)


def _content(block: layout.Block) -> Iterator[Word]:
    if block.cells:
        yield from _table(block.cells)
    elif block.lines:
        words = _unwrapped(block.lines)
        escaped = _escaped(words)
        if block.label == "list" and layout.BULLET.fullmatch(words[0].text):
            yield Word("- ", 1)
            escaped = _escaped(words[1:])
        elif block.label == "list":
            escaped = [words[0], *_escaped(words[1:])]
        elif block.label in _HEADINGS:
            yield Word(_HEADINGS[block.label], 1)
            escaped = _escaped(words, opens_line=False)
        yield from _spaced(escaped)


def _unwrapped(lines: Sequence[Line]) -> list[Word]:
    words = list(lines[0].words)
    for line in lines[1:]:
        last, (first, *rest) = words[-1], line.words
        if last.text[-1] == "-" and last.text[-2:-1].isalpha():
            stem = last.text[:-1] if first.text[0].islower() and "-" not in last.text[:-1] else last.text
            first = Word(stem + first.text, min(words.pop().confidence, first.confidence))
        elif _unspaced(last.text[-1]) and _unspaced(first.text[0]):
            first = Word(last.text + first.text, min(words.pop().confidence, first.confidence))
        words += [first, *rest]
    return words


def _unspaced(character: str) -> bool:
    """Chinese and Japanese put no space where a line breaks."""
    return "\u3000" <= character <= "\u9fff" or "\uff00" <= character <= "\uffef"


def _escaped(words: Sequence[Word], *, opens_line: bool = True) -> list[Word]:
    texts = [_INLINE.sub(_literal, word.text) for word in words]
    if opens_line:
        texts[0] = _OPENING.sub(r"\g<0>\\", texts[0])
    elif not texts[-1].strip("#"):
        texts[-1] = "\\" + texts[-1]  # It would close the heading.
    whole = " ".join(texts)
    if whole.count("$") > 1 and _DOLLAR_CLOSING.search(whole):
        # Not `\$`: the models write maths that way, so readers of their output undo it.
        texts = [text.replace("$", "&#36;") for text in texts]
    return [Word(text, word.confidence) for text, word in zip(texts, words, strict=True)]


def _literal(match: re.Match[str]) -> str:
    return html.escape(match[0]) if match[0] in "&<" else "\\" + match[0]


def _spaced(words: Sequence[Word]) -> Iterator[Word]:
    for index, word in enumerate(words):
        yield Word(" " * bool(index) + word.text, word.confidence)


def _table(rows: Sequence[Sequence[tables.Cell]]) -> Iterator[Word]:
    yield Word("<table>", 1)
    for index, row in enumerate(rows):
        tag = "th" if index == 0 and _is_header(rows) else "td"
        yield Word("\n<tr>", 1)
        for cell in row:
            yield Word(f'<{tag} colspan="{cell.columns}">' if cell.columns > 1 else f"<{tag}>", 1)
            texts = (html.escape(word.text, quote=False).replace("](", "]&#40;") for word in cell.words)
            yield from _spaced([Word(text, word.confidence) for text, word in zip(texts, cell.words, strict=True)])
            yield Word(f"</{tag}>", 1)
        yield Word("</tr>", 1)
    yield Word("\n</table>", 1)


def _is_header(rows: Sequence[Sequence[tables.Cell]]) -> bool:
    """The first row names its columns: each of its cells is empty, words or a year."""
    texts = ["".join(word.text for word in cell.words) for cell in rows[0]]
    return len(rows) > 1 and all(re.fullmatch(r"((19|20)\d\d)?", text) or any(map(str.isalpha, text)) for text in texts)
