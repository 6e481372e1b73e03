"""Lays the segments of each page out as Mistral's response has them: Markdown, blocks, pictures and tables."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ocrfleet_gateway import geometry, options, reading, result
from ocrfleet_gateway.grounding import confidence, flow, labels, markdown, markers, plain, table_writer, tables
from ocrfleet_gateway.grounding.labels import Kind

_PARAGRAPH_BREAK = "\n\n"


@dataclasses.dataclass(slots=True)
class _Draft:
    """A segment on its way to being a block."""

    segment: reading.Segment
    kind: Kind
    continues: bool
    parts: list[str | tables.Table]
    image_id: str | None = None
    table_id: str | None = None

    @property
    def grids(self) -> list[tables.Grid]:
        return [part.grid for part in self.parts if isinstance(part, tables.Table)]


class _Paragraph(NamedTuple):
    text: str
    segments: list[reading.Segment]


class Assembler:
    """Assembles the pages of one document, in order: ids and `image_limit` count across it.

    When the document is read in parts, ids carry the page's index, so that no two parts use the same one.
    """

    def __init__(self, options: options.LayoutOptions, first_page_of_part: int | None = None):
        self._options = options
        self._in_parts = first_page_of_part is not None
        self._next_number = {"img": 0, "tbl": 0}
        self._images_listed = 0

    def assemble(self, index: int, segments: Sequence[reading.Segment], dimensions: result.Dimensions) -> result.Page:
        if self._in_parts:
            self._next_number = dict.fromkeys(self._next_number, 0)
        page = result.Page(index=index, dimensions=dimensions)
        drafts = [_draft(segment) for segment in segments]
        body: list[_Paragraph] = []
        moved: dict[str, list[str]] = {"header": [], "footer": []}
        for chain in flow.chains(drafts):
            text = _PARAGRAPH_BREAK.join(filter(None, self._write(chain, page, dimensions)))
            if text and (margin := self._extracted_to(chain[0].segment)):
                moved[margin].append(text)
            elif text:
                body.append(_Paragraph(text, [draft.segment for draft in chain]))
        page.markdown = _PARAGRAPH_BREAK.join(paragraph.text for paragraph in body)
        page.header, page.footer = "\n".join(moved["header"]) or None, "\n".join(moved["footer"]) or None
        # In plain mode no box was asked for, and there are no blocks.
        if self._options.include_blocks and any(each.box or markers.NO_BOX in each.warnings for each in segments):
            page.blocks = [self._block(draft, dimensions) for draft in drafts]
        if self._options.confidence_scores_granularity:
            page.confidence_scores = self._confidence(page, segments, body)
        return page

    def _extracted_to(self, segment: reading.Segment) -> str | None:
        if not labels.is_margin(segment.label):
            return None
        if labels.is_header(segment.label, segment.box):
            return "header" if self._options.extract_header else None
        return "footer" if self._options.extract_footer else None

    def _write(self, chain: list[_Draft], page: result.Page, dimensions: result.Dimensions) -> Iterator[str]:
        """The Markdown of a block and its continuations. Lists their pictures and tables in the page."""
        first = chain[0]
        if first.kind in labels.PICTURES:
            yield self._picture(first, page, dimensions)
            for part in first.parts:
                if isinstance(part, tables.Table):
                    yield markdown.data_note(first.kind)
                    yield self._table(part, chain, page)
        elif first.grids:
            for part in first.parts if len(chain) == 1 else [_joined_table(chain)]:
                if isinstance(part, str):
                    yield markdown.text_block(Kind.TEXT, [part])
                else:
                    yield self._table(part, chain, page)
        else:
            yield markdown.text_block(first.kind, [draft.segment.text for draft in chain])

    def _picture(self, draft: _Draft, page: result.Page, dimensions: result.Dimensions) -> str:
        # Mistral's clients need an id on every picture block, listed or not.
        draft.image_id = self._new_id("img", page, "jpeg")
        box = draft.segment.box
        if box is None and plain.PICTURE.fullmatch(draft.segment.text):
            return draft.segment.text
        limit, least = self._options.image_limit, self._options.image_min_size or 0
        if box and (limit is None or self._images_listed < limit):
            image = result.Image(id=draft.image_id, **_corners(box, dimensions))
            if min(image.bottom_right_x - image.top_left_x, image.bottom_right_y - image.top_left_y) >= least:
                page.images.append(image)
                self._images_listed += 1
        return markdown.picture(draft.parts, draft.image_id)

    def _table(self, table: tables.Table, chain: list[_Draft], page: result.Page) -> str:
        wanted = self._options.table_format
        if wanted is None or self._extracted_to(chain[0].segment):
            return table_writer.inline(table)
        if wanted == "html":
            content = table_writer.inline(table) if table.is_html else table_writer.to_html(table.grid)
        else:
            content = table_writer.to_markdown(table.grid)
        listed = result.Table(
            id=self._new_id("tbl", page, "html" if wanted == "html" else "md"), content=content, format=wanted
        )
        # Scored against all its block's words, each of a block's many tables would take time in their square.
        if self._options.confidence_scores_granularity == "word" and chain[0].table_id is None:
            listed.word_confidence_scores = confidence.of_words([draft.segment for draft in chain], content)
        page.tables.append(listed)
        for draft in chain:
            draft.table_id = draft.table_id or listed.id
        return markdown.table_link(listed)

    def _new_id(self, prefix: str, page: result.Page, suffix: str) -> str:
        number = self._next_number[prefix]
        self._next_number[prefix] += 1
        return f"{prefix}-{page.index}-{number}.{suffix}" if self._in_parts else f"{prefix}-{number}.{suffix}"

    def _block(self, draft: _Draft, dimensions: result.Dimensions) -> result.Block:
        segment, grids = draft.segment, draft.grids
        box = segment.box or geometry.WHOLE_PAGE
        scored = self._options.confidence_scores_granularity in ("block", "word")
        return result.Block(
            type=labels.block_type(segment.label, segment.box),
            label=segment.label,
            content=segment.text,
            bbox=box,
            generated=draft.kind in labels.PICTURES,
            continues=segment.continues,
            rows=grids[0].rows if grids else None,
            header_rows=grids[0].header_rows if grids else None,
            warnings=list(segment.warnings),
            image_id=draft.image_id,
            table_id=draft.table_id,
            confidence_scores=confidence.of_block(segment) if scored else None,
            **_corners(box, dimensions),
        )

    def _confidence(
        self, page: result.Page, segments: Sequence[reading.Segment], body: list[_Paragraph]
    ) -> result.PageConfidence | None:
        words: list[result.WordConfidence] = []
        offset = 0
        for paragraph in body if self._options.confidence_scores_granularity == "word" else ():
            words += confidence.of_words(paragraph.segments, paragraph.text, offset)
            offset += len(paragraph.text) + len(_PARAGRAPH_BREAK)
        in_tables = [word for table in page.tables for word in table.word_confidence_scores or ()]
        scores = confidence.of_page(segments, words + in_tables)
        if scores:
            scores.word_confidence_scores = words
        return scores


def _draft(segment: reading.Segment) -> _Draft:
    kind = labels.kind(segment.label)
    return _Draft(segment, kind, segment.continues, flow.parts(kind, segment.text))


def _joined_table(chain: list[_Draft]) -> tables.Table:
    grid = table_writer.joined([draft.grids[0] for draft in chain])
    return tables.Table(table_writer.to_html(grid), grid)


def _corners(box: geometry.Box, dimensions: result.Dimensions) -> dict[str, int]:
    across, down = dimensions.width / geometry.SCALE, dimensions.height / geometry.SCALE
    return {
        "top_left_x": round(box.x1 * across),
        "top_left_y": round(box.y1 * down),
        "bottom_right_x": round(box.x2 * across),
        "bottom_right_y": round(box.y2 * down),
    }
