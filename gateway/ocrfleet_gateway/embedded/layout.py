"""A page's lines to labelled blocks in reading order. Every line ends up in exactly one block."""

import dataclasses
import itertools
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence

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

BULLET = re.compile(r"[•●○◦▪■□·‣∙–—-]")
NUMBERING = re.compile(r"\(?(\d{1,3}|[a-zA-Z]|[ivx]{1,4})[.)]|\[\d{1,3}\]")
_PAGE_NUMBER = re.compile(r"[-–— ]*((page|seite|p\.) ?)?(\d{1,4}|[ivxl]{1,6})( ?(/|of|sur|von) ?\d{1,4})?[-–— ]*", re.I)
_CAPTION = re.compile(
    r"(fig(ure|\.)|tab(le|leau|elle)|chart|abbildung|exhibit) ?[\dIVX]+(\.\d+)*([.:]| [A-Z–—-])", re.I
)
_FOOTNOTE = re.compile(r"[*†‡¹²³⁴⁵⁶⁷⁸⁹]|\d{1,2}[.)]? ?[^\W\d].*\.$")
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


def blocks(lines: Sequence[Line], height: float, pictures: Mapping[Rect, list[Line]]) -> list[Block]:
    labels = {line for within in pictures.values() for line in within}
    asides = [_block("aside_text", [line]) for line in lines if line.sideways and line not in labels]
    upright = [line for line in lines if not line.sideways and line not in labels]
    header, main, footer = _text(upright, height) if upright else ([], [], [])
    for rect in sorted(pictures, key=lambda rect: (rect.top, rect.left)):
        # An image block's text is a description, which this engine cannot give. Its print follows it as text.
        print_on_it = [geometry.joined(row) for row in geometry.rows(pictures[rect])]
        place = _place_of(rect, main)
        main[place:place] = [Block("image", rect), *([_block("text", print_on_it)] if print_on_it else [])]
    return header + main + asides + footer


def _text(lines: list[Line], height: float) -> tuple[list[Block], list[Block], list[Block]]:
    body = _Style.of(lines)
    header, main, footer = _margins(lines, height, body)
    found: list[Block] = []
    for region in columns.regions(main):
        read = list(_region(region, body))
        if found and _goes_on(found[-1], read[0]):
            read[0] = dataclasses.replace(read[0], continues=True)
        found += read
    return _running("header", header), found, _running("footer", footer)


def _place_of(picture: Rect, blocks: list[Block]) -> int:
    """Before the first block under it, or else after all that stands higher; never in the middle of a sentence."""
    under = (i for i, block in enumerate(blocks) if block.rect.top > picture.middle and block.rect.overlap(picture) > 0)
    higher = (i + 1 for i, block in enumerate(blocks) if block.rect.top < picture.bottom)
    place = next(under, max(higher, default=0))
    while place < len(blocks) and blocks[place].continues:
        place += 1
    return place


def _block(label: str, lines: Sequence[Line]) -> Block:
    return Block(label, geometry.around(line.on_page for line in lines), lines)


def _margins(lines: list[Line], height: float, body: _Style) -> tuple[list[Line], list[Line], list[Line]]:
    top, *rest = geometry.rows(lines)
    # A book sets its running head close to the text, with the page number at one end.
    if (
        len(top) > 1
        and rest
        and len(rest[0]) == 1
        and any(_PAGE_NUMBER.fullmatch(end.text) for end in (top[0], top[-1]))
    ):
        bands = [top, *geometry.bands(itertools.chain(*rest), 0.9 * body.size)]
    else:
        bands = geometry.bands(lines, 0.9 * body.size)

    def is_running(band: list[Line], at_top: bool) -> bool:
        rect = geometry.around(line.on_page for line in band)
        if (
            len(geometry.rows(band)) == 1
            and any(_PAGE_NUMBER.fullmatch(end.text) for end in (band[0], band[-1]))
            and len(band) <= (3 if at_top else 1)
        ):
            return rect.bottom < 1.5 * MARGIN * height if at_top else rect.top > (1 - 2 * MARGIN) * height
        inside = rect.bottom < MARGIN * height if at_top else rect.top > (1 - MARGIN) * height
        small = max(line.size for line in band) < LARGER * body.size
        rows = geometry.rows(band)
        sentence = rows[-1][-1].text.endswith(".") and geometry.usual_size(band) > 0.95 * body.size
        return inside and small and len(rows) <= 2 and not sentence and not _FOOTNOTE.match(rows[0][0].text)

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
    ended = last.text.endswith(_SENTENCE_END)
    # A formula or a superscript pushes lines apart in the middle of a sentence.
    usual = 2 if line.text[0].islower() and not ended else 1.45
    if step > max(usual * size, min(1.25 * leading, 2.6 * size)) or line.rect.overlap(last.rect) < 0:
        return True
    # The next line's first word would have fitted on the last one.
    short = right - last.rect.right > line.rect.width * (len(line.words[0].text) + 1) / len(line.text) + size
    if _is_mark(line.words[0].text) and (ended or short or _is_mark(paragraph[0].words[0].text)):
        return True
    if line.text[0].islower():
        return False
    if _ratio(line.size, last.size) > 1.4 or (
        _ratio(line.stroke, last.stroke) > 1.3 and (ended or len(paragraph) == 1)
    ):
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
