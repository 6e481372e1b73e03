"""Cuts a passage into the smallest things that a chunk may hold: sentences, lines of code and table rows."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ocrfleet_gateway.export import notes, passages
from ocrfleet_gateway.export.content import Piece
from ocrfleet_gateway.grounding import cells, code, flow, markdown, table_writer, tables
from ocrfleet_gateway.grounding.labels import Kind

_SENTENCE_END = re.compile(r"((?<=[.!?؟।])(?<![0-9A-Z]\.)\s++|(?<=[。！？])\s*+|\n++)")
_LINE_END = re.compile(r"(\n++)")
_WORD_END = re.compile(r"(\s++)")


class Atom(NamedTuple):
    gap: str
    """The white space before it, unless it opens a chunk."""
    text: str
    piece: Piece


class Run(NamedTuple):
    """Atoms, with what stands around them in each chunk that they reach: a table's header, or a code fence."""

    atoms: list[Atom]
    head: str = ""
    tail: str = ""
    note: str = ""
    """The start of `head` that says that the text is generated."""

    @property
    def length(self) -> int:
        inside = sum(len(atom.gap) + len(atom.text) for atom in self.atoms) - len(self.atoms[0].gap)
        return len(self.head) + inside + len(self.tail)


def of_passage(passage: passages.Passage, size: int) -> list[Run]:
    """Runs in which each atom, with the head and tail, fits in `size` characters."""
    return [_fitted(run, size) for run in _runs(passage) if run.atoms]


def _runs(passage: passages.Passage) -> Iterator[Run]:
    first = passage.first
    if first.kind is Kind.CODE:
        yield _code(passage.pieces)
    elif len(passage.pieces) > 1 and not first.grids and not passage.level:
        yield Run(list(_run_on(passage.pieces)))
    else:
        for part in passage.parts:
            if isinstance(part, tables.Grid):
                yield from _table(part, passage.pieces)
            elif not first.generated:
                yield Run(_atoms(part, first))
            elif part:
                yield _described(part, first)
            elif passage.captions and not first.grids:
                yield Run(_atoms(f"*{notes.picture(first.kind, described=False)}*", first))


def _described(text: str, piece: Piece) -> Run:
    return Run(_atoms(text, piece), head=f"*{notes.picture(piece.kind, described=True)}* ")


def _atoms(text: str, piece: Piece, gap: str = "", ends: re.Pattern[str] = _SENTENCE_END) -> list[Atom]:
    parts = [gap, *ends.split(text)]
    atoms: list[Atom] = []
    pending: list[str] = []
    for before, part in zip(parts[::2], parts[1::2], strict=True):
        pending.append(before)
        if part:
            atoms.append(Atom("".join(pending), part, piece))
            pending = []
    return atoms


def _run_on(pieces: Sequence[Piece]) -> Iterator[Atom]:
    before = ""
    for piece in pieces:
        text = markdown.text_block(piece.kind, [piece.text])
        yield from _atoms(text, piece, flow.glue(before, text, pieces[0].kind))
        before = text or before


def _code(pieces: Sequence[Piece]) -> Run:
    parts = [code.unfence(piece.text) for piece in pieces]
    fenced = code.fence("\n".join(source for _, source in parts), language=parts[0][0]).split("\n")
    atoms: list[Atom] = []
    for (_, source), piece in zip(parts, pieces, strict=True):
        atoms += _atoms(source, piece, "\n", _LINE_END)
    return Run(atoms, head=f"{fenced[0]}\n", tail=f"\n{fenced[-1]}")


def _table(grid: tables.Grid, pieces: Sequence[Piece]) -> Iterator[Run]:
    first = pieces[0]
    owners = [first] * len(grid.rows if len(pieces) == 1 else first.grids[0].rows)
    for piece in pieces[1:]:
        later = piece.grids[0]
        owners += [piece] * (len(later.rows) - table_writer.repeated_rows(first.grids[0], later))
    note = f"*{notes.data(first.kind, doubted=bool(first.doubts))}*\n\n" if first.generated else ""
    header = table_writer.markdown_header(grid)
    rows = [Atom("\n", table_writer.markdown_row(row), owner) for row, owner in zip(grid.rows, owners, strict=True)]
    caption = cells.text_of(grid.caption)
    yield _described(caption, first) if first.generated else Run(_atoms(caption, first))
    body = rows[grid.header_rows :]
    yield Run(body, head=f"{note}{header}\n", note=note) if body else Run([Atom("", header, first)], head=note)


def _fitted(run: Run, size: int) -> Run:
    room = size - len(run.head) - len(run.tail)
    if run.length <= size:
        return run
    if room < size // 4:
        # A header too long to repeat is said once.
        first, last = run.atoms[0], run.atoms[-1]
        head = run.head.rstrip()
        once = first._replace(gap="", text=head.removeprefix(run.note))
        atoms = [once, first._replace(gap=run.head[len(head) :]), *run.atoms[1:]]
        run, room = Run([*atoms, *_atoms(run.tail, last.piece)], head=run.note), size - len(run.note)
    return run._replace(atoms=[part for atom in run.atoms for part in _within(atom, room)])


def _within(atom: Atom, room: int) -> Iterator[Atom]:
    """The atom whole if it fits. Otherwise its words, and a word that is still too long in slices."""
    if len(atom.text) <= room:
        yield atom
        return
    for gap, word, piece in _atoms(atom.text, atom.piece, atom.gap, _WORD_END):
        for start in range(0, len(word), room):
            yield Atom("" if start else gap, word[start : start + room], piece)
