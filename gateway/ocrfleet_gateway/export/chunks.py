"""Chunks for retrieval, as JSON Lines: cut at headings and between blocks, each with the boxes to cite.

The body's text is in the chunks once and in order, but for what is repeated above each part of a long table, and for
a footnote or figure that interrupts a paragraph, which follows it. No chunk's text is longer than `chunk_size`.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import BinaryIO

import pydantic

from ocrfleet_gateway import geometry, result
from ocrfleet_gateway.export import chunk_runs, formats, notes, passages, prose
from ocrfleet_gateway.export.content import Piece
from ocrfleet_gateway.grounding import labels

_BREAK = "\n\n"
_LONGEST_HEADING = 300
_LONGEST_WARNING, _MOST_WARNINGS = 500, 10


class Citation(pydantic.BaseModel, use_attribute_docstrings=True):
    page: int
    label: str
    bbox: geometry.Box | None
    generated: bool
    image_id: str | None
    start: int
    end: int
    """With `start`, the part of the chunk's text that came from this block."""


class Chunk(pydantic.BaseModel, use_attribute_docstrings=True):
    document: str
    index: int
    text: str
    """Markdown."""
    headings: list[str]
    """The headings that it stands under, outermost first."""
    pages: list[int]
    """Counted from 0, as in the result."""
    generated: bool = False
    """Some of the text is not printed on the page."""
    failed: bool = False
    """This stands for a page that could not be read."""
    warnings: list[str] = []
    blocks: list[Citation] = []


def write(response: result.OcrResponse, out: BinaryIO, *, options: formats.ExportOptions, name: str) -> None:
    for chunk in chunks(response, options.chunk_size, name):
        out.write(chunk.model_dump_json().encode() + b"\n")


def chunks(response: result.OcrResponse, size: int, name: str) -> Iterator[Chunk]:
    warnings = {page.index: page.warnings for page in response.pages}
    packer = _Packer(size, name.encode(errors="replace").decode(), warnings)
    for group in _groups(response):
        if isinstance(group, result.Page):
            packer.add_failure(group)
        else:
            packer.add(group)
        yield from packer.take()
    packer.close()
    yield from packer.take()


def _groups(response: result.OcrResponse) -> Iterator[list[passages.Passage] | result.Page]:
    """The body's passages, each alone but for a figure and its captions; and the failed pages."""
    group: list[passages.Passage] = []
    for each in passages.of_document(response.pages):
        if isinstance(each, passages.Passage) and each.kind in labels.MARGINS:
            continue
        if group and (isinstance(each, result.Page) or (each.figure or each) is not (group[0].figure or group[0])):
            yield group
            group = []
        if isinstance(each, result.Page):
            yield each
        else:
            group.append(each)
    if group:
        yield group


class _Packer:
    """Fills one chunk after another."""

    def __init__(self, size: int, name: str, page_warnings: dict[int, list[str]]):
        self._finished: list[Chunk] = []
        self._numbers = itertools.count()
        self._size, self._name, self._page_warnings = size, name, page_warnings
        self._headings: dict[int, str] = {}
        self._texts: list[str] = []
        self._length = 0
        self._cited: list[tuple[Piece, Citation]] = []
        self._has_body = False

    def add(self, group: Sequence[passages.Passage]) -> None:
        runs = [run for passage in group for run in chunk_runs.of_passage(passage, self._size)]
        if not runs:
            return
        if level := group[0].level:
            self._open_section(level, prose.plain(str(group[0].parts[0])))
        length = sum(run.length + len(_BREAK) for run in runs) - len(_BREAK)
        # A heading keeps the start of its text, unless that would part a figure from its caption.
        if length > self._room and (self._has_body or (len(group) > 1 and length <= self._size)):
            self.close()
        has_caption_below = len(runs) > 1 and group[-1].figure is not None
        for run in runs:
            self._add_run(run, runs[-1].length + len(_BREAK) if has_caption_below and run is runs[-2] else 0)
        self._has_body = self._has_body or not level

    def add_failure(self, page: result.Page) -> None:
        self.close()
        text = f"[{notes.failed_page(page)}]"[: self._size]
        self._finished.append(self._chunk(text, [page.index]).model_copy(update={"failed": True}))

    def close(self) -> None:
        if self._cited:
            pieces = [piece for piece, _ in self._cited]
            chunk = self._chunk("".join(self._texts), list(dict.fromkeys(piece.page for piece in pieces)))
            chunk.blocks = [citation for _, citation in self._cited]
            chunk.generated = any(piece.generated for piece in pieces)
            lists = [*(self._page_warnings[page] for page in chunk.pages), *(piece.doubts for piece in pieces)]
            told = dict.fromkeys(warning[:_LONGEST_WARNING] for each in lists for warning in each[:_MOST_WARNINGS])
            chunk.warnings = list(told)[:_MOST_WARNINGS]
            self._finished.append(chunk)
        self._texts, self._length, self._cited, self._has_body = [], 0, [], False

    def take(self) -> list[Chunk]:
        """The chunks that were finished since the last call."""
        finished, self._finished = self._finished, []
        return finished

    @property
    def _room(self) -> int:
        return self._size - self._length - len(_BREAK) * bool(self._length)

    def _chunk(self, text: str, pages: list[int]) -> Chunk:
        headings = list(self._headings.values())
        return Chunk(document=self._name, index=next(self._numbers), text=text, headings=headings, pages=pages)

    def _open_section(self, level: int, heading: str) -> None:
        if self._has_body or level <= max(self._headings, default=0):
            self.close()
        self._headings = {outer: text for outer, text in self._headings.items() if outer < level}
        self._headings[level] = " ".join(heading.split())[:_LONGEST_HEADING]

    def _add_run(self, run: chunk_runs.Run, caption_length: int) -> None:
        """Spreads a run over as many chunks as it needs, leaving room after its last atom for the caption below."""
        is_open = False
        for atom in run.atoms:
            needed = len(atom.text) + len(run.tail)
            if atom is run.atoms[-1] and len(run.head) + needed + caption_length <= self._size:
                needed += caption_length
            if is_open and self._length + len(atom.gap) + needed <= self._size:
                self._append(atom.gap, atom.text, atom.piece)
                continue
            if is_open:
                self._append("", run.tail, self._cited[-1][0])
            if is_open or len(run.head) + needed > self._room:
                self.close()
            self._append(_BREAK * bool(self._length), run.head + atom.text, atom.piece)
            is_open = True
        self._append("", run.tail, run.atoms[-1].piece)

    def _append(self, gap: str, text: str, piece: Piece) -> None:
        start = self._length + len(gap)
        self._texts += (gap, text)
        self._length = start + len(text)
        if self._cited and self._cited[-1][0] is piece:
            self._cited[-1][1].end = self._length
            return
        citation = Citation(
            page=piece.page,
            label=piece.label,
            bbox=piece.box,
            generated=piece.generated,
            image_id=piece.image_id,
            start=start,
            end=self._length,
        )
        self._cited.append((piece, citation))
