"""A page of a result as the exporters read it: the same pieces, whichever layout options made it.

Only a block's label, content and box are believed. Its tables are read again from its content, within their limits.
"""

import dataclasses
import re
from collections.abc import Iterator

from ocrfleet_gateway import geometry, result
from ocrfleet_gateway.grounding import flow, labels, markdown, markers, plain, tables
from ocrfleet_gateway.grounding.labels import Kind

# No SVG, which can hold scripts and links.
_PICTURE_URI = re.compile(r"data:image/(?:jpeg|png|webp|gif);base64,[A-Za-z0-9+/]++={0,2}")
_CAPTION = re.compile(r"[*_]{0,2}(?:Fig(?:ure|\.)|Tab(?:le|leau|\.)|Chart|Exhibit) ?[0-9IVX.-]{1,8}[*_]{0,2} ?[.:–—]")
_DATA_NOTES = {markdown.CHART_NOTE: Kind.CHART, markdown.PICTURE_NOTE: Kind.IMAGE}
_LONGEST_NAME = 100
_HEADING_LINE = re.compile(r"^(#{1,6})[ \t]", re.MULTILINE)


@dataclasses.dataclass(slots=True)
class Piece:
    """A block, or a paragraph of a page that has no blocks."""

    kind: Kind
    label: str
    text: str
    parts: list[str | tables.Table]
    page: int = 0
    box: geometry.Box | None = None
    continues: bool = False
    doubts: tuple[str, ...] = ()
    """What the audit said of this block."""
    image_id: str | None = None
    picture: str | None = None
    """A data URI that is safe to show."""

    @property
    def generated(self) -> bool:
        return self.kind in labels.PICTURES

    @property
    def grids(self) -> list[tables.Grid]:
        return [part.grid for part in self.parts if isinstance(part, tables.Table)]


def of_page(page: result.Page) -> list[Piece]:
    """Everything on a page in reading order, margins included."""
    pieces = [of_block(block) for block in page.blocks] or list(_of_markdown(page))
    # Each picture is used once, so that an export stays in proportion to the result.
    unused = {image.id: image.image_base64 for image in page.images}
    for piece in pieces:
        piece.page = page.index
        if piece.image_id is not None:
            piece.picture = safe_picture(unused.pop(piece.image_id, None))
    return pieces


def shown(page: result.Page) -> list[Piece]:
    """Without the margins that the reading was asked to take out of the text."""

    def is_extracted(piece: Piece) -> bool:
        extracted = page.header if labels.is_header(piece.kind, piece.box) else page.footer
        return piece.kind in labels.MARGINS and extracted is not None

    return [piece for piece in of_page(page) if not is_extracted(piece)]


def of_block(block: result.Block) -> Piece:
    kind = labels.kind(block.label)
    if block.generated and kind not in labels.PICTURES:
        kind = Kind.IMAGE
    piece = _piece(kind, block.content.replace("\r\n", "\n"))
    piece.label, piece.continues = block.label[:_LONGEST_NAME], block.continues
    piece.box = None if markers.NO_BOX in block.warnings else markers.sound(block.bbox)
    piece.doubts = tuple(each for each in block.warnings if each not in (markers.NO_BOX, markers.REPAIRED_BOX))
    piece.image_id = block.image_id[:_LONGEST_NAME] if piece.generated and block.image_id else None
    return piece


def at_headings(piece: Piece) -> list[Piece]:
    """Parts a block that holds a heading and more, such as a title and its subtitle. The parts share its box."""
    marks = _HEADING_LINE.findall(piece.text) if "#" in piece.text else []
    if piece.kind in labels.HEADINGS:
        # Without a blank line or another `#`, a second line is the rest of the heading.
        is_mixed = bool(plain.HEADING.match(piece.text)) and (len(marks) > 1 or "\n\n" in piece.text)
    else:
        # One `#` may be printed, as in `# of parcels`.
        is_mixed = piece.kind is Kind.TEXT and any(len(each) > 1 for each in marks)
    if not is_mixed:
        return [piece]
    parts = [_piece(kind, piece.text[start:end].strip()) for kind, start, end in plain.split(piece.text)]
    parts = [dataclasses.replace(piece, kind=part.kind, text=part.text, parts=part.parts) for part in parts]
    for part in parts[1:]:
        part.continues = False
    return parts


def safe_picture(uri: str | None) -> str | None:
    return uri if uri and _PICTURE_URI.fullmatch(uri) else None


def _piece(kind: Kind, text: str) -> Piece:
    return Piece(kind, kind.value, text, flow.parts(kind, text))


def _of_markdown(page: result.Page) -> Iterator[Piece]:
    yield from _margin(page.header, Kind.HEADER, Kind.HEADER_IMAGE)
    text = markdown.with_tables(page).replace("\r\n", "\n")
    pieces: list[Piece] = []
    for kind, start, end in plain.split(text):
        piece = _piece(kind, text[start:end].strip())
        if kind is Kind.TABLE and (count := _count_since_picture(pieces)):
            picture, note, *caption = pieces[-count - 1 :]
            del pieces[-count:]
            picture.kind = _DATA_NOTES[note.text]
            picture.label = picture.kind.value
            picture.parts += [_with_caption(part, caption[0].text) for part in piece.parts] if caption else piece.parts
            continue
        if kind is Kind.TEXT and _CAPTION.match(piece.text):
            piece = _piece(Kind.CAPTION, piece.text)
        pieces.append(_with_image_id(piece))
    yield from pieces
    yield from _margin(page.footer, Kind.FOOTER, Kind.FOOTER_IMAGE)


def _count_since_picture(pieces: list[Piece]) -> int:
    """If a picture's data comes next, how many pieces announce it: the note and, for a pipe table, its caption."""
    for count in (1, 2):
        if len(pieces) > count and pieces[-count - 1].generated and pieces[-count].text in _DATA_NOTES:
            return count
    return 0


def _with_caption(part: str | tables.Table, caption: str) -> str | tables.Table:
    return part if isinstance(part, str) else tables.Table(part.source, dataclasses.replace(part.grid, caption=caption))


def _margin(text: str | None, words: Kind, picture: Kind) -> Iterator[Piece]:
    for kind, start, end in plain.split(text := text or ""):
        yield _with_image_id(_piece(picture if kind is Kind.IMAGE else words, text[start:end].strip()))


def _with_image_id(piece: Piece) -> Piece:
    if piece.generated and (link := plain.PICTURE.fullmatch(piece.text)):
        piece.image_id = link["target"][:_LONGEST_NAME]
    return piece
