"""A document as it reads, not as it was paginated: whole paragraphs and tables, and figures with their captions."""

import dataclasses
import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from ocrfleet_gateway import geometry, result
from ocrfleet_gateway.export import content
from ocrfleet_gateway.export.content import Piece
from ocrfleet_gateway.grounding import flow, labels, markdown, plain, table_writer, tables
from ocrfleet_gateway.grounding.labels import Kind

_TABLE_CAPTION = re.compile(r"[\W_]{0,6}Tab", re.IGNORECASE)
# A table that was cut by a page break reaches into the last third of one page and the first third of the next.
_EDGE = geometry.SCALE // 3
# A date or a signature ends without punctuation too, but is shorter than this.
_SHORTEST_PARAGRAPH = 40
_ENDS_NO_SENTENCE = re.compile("[\u0e00-\u0eff]")  # Thai and Lao have no full stop.


@dataclasses.dataclass(eq=False)
class Passage:
    """A piece and its continuations."""

    pieces: list[Piece]
    captions: list["Passage"] = dataclasses.field(default_factory=list)
    figure: "Passage | None" = None
    """What this is the caption of."""

    @property
    def first(self) -> Piece:
        return self.pieces[0]

    @property
    def kind(self) -> Kind:
        return self.first.kind

    @property
    def is_figure(self) -> bool:
        return self.kind not in labels.MARGINS and (self.first.generated or bool(self.first.grids))

    @functools.cached_property
    def parts(self) -> list[str | tables.Grid]:
        """Its Markdown and its tables. A picture has its description first, which may be empty."""
        first = self.first
        if first.generated:
            return [markdown.description(first.parts), *first.grids]
        if not first.grids:
            return [markdown.text_block(self.kind, [piece.text for piece in self.pieces])]
        if len(self.pieces) > 1:
            return [table_writer.joined([piece.grids[0] for piece in self.pieces])]
        return [part.grid if isinstance(part, tables.Table) else part for part in first.parts]

    @property
    def level(self) -> int | None:
        """From 1 to 6, if this is a heading."""
        marks = self.kind in labels.HEADINGS and isinstance(self.parts[0], str) and plain.HEADING.match(self.parts[0])
        return len(marks["level"]) if marks else None


def of_document(pages: Sequence[result.Page]) -> Iterator[Passage | result.Page]:
    """The passages in reading order, with each failed page before what was read of it.

    Nothing is joined across a page that is missing or failed.
    """
    run: list[Piece] = []
    previous: result.Page | None = None
    before: list[Piece] = []
    for page in pages:
        pieces = [part for piece in content.of_page(page) for part in content.at_headings(piece)]
        follows = previous and page.index == previous.index + 1 and "failed" not in (page.status, previous.status)
        last, first = _first_of_body(reversed(before)), _first_of_body(pieces)
        if follows and last and first:
            first.continues = first.continues or _goes_on(last, first)
        has_caption_at_break = any(piece and piece.kind is Kind.CAPTION for piece in (last, first))
        # Pages are held only while something may run on from them.
        if not follows or not (has_caption_at_break or _may_continue(pieces)):
            yield from of_pieces(run)
            run = []
        if page.status == "failed":
            yield page
        run += pieces
        previous, before = page, pieces
    yield from of_pieces(run)


def of_pieces(pieces: Sequence[Piece]) -> list[Passage]:
    passages = [Passage(chain) for chain in flow.chains(pieces)]
    body = [None, *(passage for passage in passages if passage.kind not in labels.MARGINS), None]
    for before, passage, after in zip(body, body[1:], body[2:], strict=False):
        if passage and passage.kind is Kind.CAPTION and not passage.is_figure:
            passage.figure = _figure_of(passage, before and (before.figure or before), after)
            if passage.figure:
                passage.figure.captions.append(passage)
    return passages


def _first_of_body(pieces: Iterable[Piece]) -> Piece | None:
    return next(
        (piece for piece in pieces if piece.kind not in labels.MARGINS and piece.kind is not Kind.FOOTNOTE), None
    )


def _may_continue(pieces: Sequence[Piece]) -> bool:
    """Whether a page has a continuation ahead of its own text, or a footnote's, or no text of its own."""
    for piece in pieces:
        if piece.continues:
            return True
        if piece.kind not in flow.INTERRUPTIONS:
            return any(each.continues and each.kind is Kind.FOOTNOTE for each in pieces)
    return True


def _goes_on(last: Piece, first: Piece) -> bool:
    """A model sees one page at a time, and in plain mode has no `+`, so it often cannot say that a block goes on."""
    if last.kind is first.kind is Kind.TEXT:
        stops_short = last.text[-1:].isalnum() or last.text.endswith((",", "-", "，", "、", "،"))
        is_long = len(last.text) >= _SHORTEST_PARAGRAPH
        return stops_short and (first.text[:1].islower() or (is_long and _is_caseless(first.text[:1])))
    if last.kind is first.kind is Kind.TABLE and last.grids and first.grids:
        at_edges = not (last.box and first.box) or (last.box.y2 > geometry.SCALE - _EDGE and first.box.y1 < _EDGE)
        above, below = last.grids[0], first.grids[0]
        return at_edges and (not below.header_rows or table_writer.repeated_rows(above, below) > 0)
    return False


def _is_caseless(letter: str) -> bool:
    return bool(letter) and unicodedata.category(letter) == "Lo" and not _ENDS_NO_SENTENCE.match(letter)


def _figure_of(caption: Passage, before: Passage | None, after: Passage | None) -> Passage | None:
    names_a_table = bool(_TABLE_CAPTION.match(caption.first.text))

    def unlikelihood(figure: Passage) -> tuple[bool, bool, bool, int, bool]:
        near = figure.pieces[-1] if figure is before else figure.first
        return (
            near.page != caption.first.page,
            names_a_table == figure.first.generated,
            bool(figure.captions),
            _distance(near.box, caption.first.box),
            (figure is before) == names_a_table,  # By custom, above a table and below a picture.
        )

    return min((each for each in (before, after) if each and each.is_figure), key=unlikelihood, default=None)


def _distance(one: geometry.Box | None, other: geometry.Box | None) -> int:
    if not (one and other):
        return 0
    return max(one.x1 - other.x2, other.x1 - one.x2, 0) + max(one.y1 - other.y2, other.y1 - one.y2, 0)
