"""A page's lines to labelled blocks in reading order. Every line ends up in exactly one block."""

import dataclasses
import itertools
import re
import statistics
from collections.abc import Iterator, Sequence

from ocrfleet_gateway.embedded import columns, tables
from ocrfleet_gateway.embedded import lines as geometry
from ocrfleet_gateway.embedded.lines import Line, Rect, Row

MARGIN = 0.1
"""The part of the page's height, at the top and at the bottom, where running heads stand."""
WORD_GAP = 0.6
"""In font sizes. Boxes closer than this are one line that the detector broke."""
LARGER = 1.25
TITLE = 1.5
BOLDER = 1.25
"""Font size and pen width, as multiples of the body's, from which a short block is a heading."""

BULLET = re.compile(r"[•●○◦▪■□·‣∙*–—-]")
NUMBERING = re.compile(r"\(?(\d{1,3}|[a-zA-Z]|[ivx]{1,4})[.)]|\[\d{1,3}\]")
_PAGE_NUMBER = re.compile(r"[-–— ]*((page|seite|p\.) ?)?(\d{1,4}|[ivxl]{1,6})( ?(/|of|sur|von) ?\d{1,4})?[-–— ]*", re.I)
_CAPTION = re.compile(
    r"(fig(ure|\.)|tab(le|leau|elle)|chart|abbildung|exhibit) ?[\dIVX]+(\.\d+)*([.:]| [A-Z–—-])", re.I
)
_SENTENCE_END = tuple('.!?:;。！？"”)')


@dataclasses.dataclass(frozen=True, slots=True)
class Block:
    label: str
    rect: Rect
    lines: Sequence[Line] = ()
    cells: Sequence[Sequence[tables.Cell]] = ()
    continues: bool = False


@dataclasses.dataclass(frozen=True, slots=True)
class _Style:
    size: float
    stroke: float

    @classmethod
    def of(cls, lines: Sequence[Line]) -> "_Style":
        return cls(geometry.usual_size(lines), statistics.median(line.stroke for line in lines for _ in line.words))


def blocks(lines: Sequence[Line], height: float) -> list[Block]:
    asides = [_block("aside_text", [line]) for line in lines if line.sideways]
    upright = [line for line in lines if not line.sideways]
    if not upright:
        return asides
    body = _Style.of(upright)
    header, main, footer = _margins(upright, height, body)
    found = _running("header", header)
    for region in columns.regions(main):
        read = list(_region(region, body))
        if found and _goes_on(found[-1], read[0]):
            read[0] = dataclasses.replace(read[0], continues=True)
        found += read
    return found + asides + _running("footer", footer)


def _block(label: str, lines: Sequence[Line]) -> Block:
    return Block(label, geometry.around(line.on_page for line in lines), lines)


def _margins(lines: list[Line], height: float, body: _Style) -> tuple[list[Line], list[Line], list[Line]]:
    bands = geometry.bands(lines, 0.9 * body.size)

    def is_running(band: list[Line], at_top: bool) -> bool:
        rect = geometry.around(line.on_page for line in band)
        if len(band) == 1 and _PAGE_NUMBER.fullmatch(band[0].text):
            return rect.bottom < 1.5 * MARGIN * height if at_top else rect.top > (1 - 2 * MARGIN) * height
        inside = rect.bottom < MARGIN * height if at_top else rect.top > (1 - MARGIN) * height
        small = max(line.size for line in band) < LARGER * body.size
        return inside and small and len(geometry.rows(band)) <= 2

    header = bands.pop(0) if len(bands) > 1 and is_running(bands[0], at_top=True) else []
    footer: list[Line] = []
    while len(bands) > 1 and len(geometry.rows(footer)) < 2 and is_running(bands[-1], at_top=False):
        footer += bands.pop()
    return header, [line for band in bands for line in band], footer


def _running(label: str, lines: list[Line]) -> list[Block]:
    cells = [line for row in geometry.rows(lines) for line in _cells(row)]
    return [_block("page_number" if _PAGE_NUMBER.fullmatch(line.text) else label, [line]) for line in cells]


def _cells(row: Row) -> Row:
    """Join what only looks like two cells: a broken line, a bullet and its item, a currency sign and its amount."""
    cells = [row[0]]
    for line in row[1:]:
        last = cells[-1]
        gap = (line.rect.left - last.rect.right) / max(line.size, last.size)
        if last.text in ("$", "€", "£") or (len(row) == 2 and (gap < WORD_GAP or (gap < 3 and _is_mark(last.text)))):
            cells[-1] = geometry.joined([last, line])
        else:
            cells.append(line)
    return cells


def _is_mark(text: str) -> bool:
    return bool(BULLET.fullmatch(text) or NUMBERING.fullmatch(text))


def _region(lines: list[Line], body: _Style) -> Iterator[Block]:
    for is_table, rows in tables.runs([_cells(row) for row in geometry.rows(lines)]):
        if is_table:
            yield dataclasses.replace(_block("table", [line for row in rows for line in row]), cells=tables.grid(rows))
        else:
            for paragraph in _paragraphs([geometry.joined(row) for row in rows]):
                yield _block(_label(paragraph, body), paragraph)


def _paragraphs(lines: list[Line]) -> Iterator[list[Line]]:
    gaps = sorted(below.rect.bottom - line.rect.bottom for line, below in itertools.pairwise(lines))
    paragraph = [lines[0]]
    for index, line in enumerate(lines[1:], 1):
        right = max(near.rect.right for near in lines[max(index - 3, 0) : index + 2])
        if _begins_paragraph(line, paragraph, gaps[len(gaps) // 3], right):
            yield paragraph
            paragraph = []
        paragraph.append(line)
    yield paragraph


def _begins_paragraph(line: Line, paragraph: list[Line], leading: float, right: float) -> bool:
    last = paragraph[-1]
    size, step = min(line.size, last.size), line.rect.bottom - last.rect.bottom
    if step > max(1.45 * size, min(1.25 * leading, 2.6 * size)) or line.rect.overlap(last.rect) < 0:
        return True
    ended = last.text.endswith(_SENTENCE_END)
    # The next line's first word would have fitted on the last one.
    short = right - last.rect.right > line.rect.width * (len(line.words[0].text) + 1) / len(line.text) + size
    if _is_mark(line.words[0].text) and (ended or short or _is_mark(paragraph[0].words[0].text)):
        return True
    if line.text[0].islower():
        return False
    if _ratio(line.size, last.size) > 1.4 or _ratio(line.stroke, last.stroke) > 1.3:
        return True
    if abs(line.rect.centre - last.rect.centre) < size and abs(line.rect.left - last.rect.left) > 2 * size:
        return ended
    return short or (ended and line.rect.left - last.rect.left > 0.7 * size and len(paragraph) > 1)


def _ratio(one: float, other: float) -> float:
    return max(one, other) / min(one, other)


def _label(paragraph: list[Line], body: _Style) -> str:
    first, style = paragraph[0], _Style.of(paragraph)
    text = " ".join(line.text for line in paragraph)
    if _CAPTION.match(text):
        return "caption"
    wordy = sum(map(str.isalpha, text)) > max(len(text) / 2, 2)
    if wordy and len(paragraph) <= 3 and len(text) < 160 and not text.endswith((".", ",", ";")):
        if style.size >= TITLE * body.size:
            return "title"
        if style.size >= LARGER * body.size or (style.stroke >= BOLDER * body.stroke and style.size > 0.85 * body.size):
            return "section"
    return "list" if _is_mark(first.words[0].text) and len(first.words) > 1 else "text"


def _goes_on(before: Block, block: Block) -> bool:
    """A sentence runs from the foot of one column to the head of the next."""
    if before.label != "text" or block.label != "text" or len(before.lines) < 2 or block.rect.top > before.rect.bottom:
        return False
    return not before.lines[-1].text.endswith(_SENTENCE_END) and block.lines[0].text[0].islower()
