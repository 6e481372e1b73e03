"""Finds the files that a command was pointed at, and gives each a result name of its own."""

import collections
import contextlib
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from ocrfleet_gateway import clutter, errors, scratch


def find(paths: Sequence[Path], *, skip: Path | None = None) -> dict[Path, Path]:
    """Each file, with its place relative to the folder that holds them all. `skip` is a folder not to look into."""
    # Among several, a missing path fails alone when its turn comes, like any bad file.
    if not any(path.exists() for path in paths):
        raise errors.NotFoundError(f"{paths[0]} does not exist; check the path.")
    folders = [os.path.abspath(path if path.is_dir() else path.parent) for path in paths]  # noqa: PTH100 (keeps links)
    root = os.path.commonpath(folders)
    places: dict[Path, Path] = {}
    for path in paths:
        for file in _walk(path, skip and skip.resolve(), set()) if path.is_dir() else [path]:
            # A folder that cannot be listed comes as a file, and may be the root itself.
            places.setdefault(Path(os.path.relpath(file, root), "folder" if file.is_dir() else ""), file)
    if not places:
        raise errors.NotFoundError(f"There is no file in {', '.join(map(str, paths))}; name a folder with documents.")
    return {file: place for place, file in places.items()}


@contextlib.contextmanager
def as_files(paths: list[Path]) -> Iterator[list[Path]]:
    """Pages are read out of order and by other processes, so `-` and other streams are saved first."""
    if not any(map(_is_stream, paths)):
        yield paths
        return
    if len(paths) > 1:
        raise errors.InvalidRequestError("A pipe must be the only document; save it to a file to read it with others.")
    with (
        sys.stdin.buffer if str(paths[0]) == "-" else paths[0].open("rb") as pipe,
        scratch.folder("stdin") as folder,
    ):
        with (saved := folder / "stdin").open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield [saved]


def _is_stream(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdin") or path.is_relative_to("/dev/fd") or path.is_fifo()


def result_names(places: dict[Path, Path], suffix: str) -> dict[Path, Path]:
    """`a.pdf` becomes `a.md`; beside an `a.png`, it becomes `a.pdf.md`. Letter case tells no two names apart."""
    names = {file: place.with_name(place.stem + suffix) for file, place in places.items()}
    for longer_name in (lambda place, _: place.name, lambda place, number: f"{place.name}-{number}"):
        claims = collections.Counter(str(name).casefold() for name in names.values())
        for number, (file, place) in enumerate(places.items(), 1):
            if claims[str(names[file]).casefold()] > 1:
                names[file] = place.with_name(longer_name(place, number) + suffix)
    return names


def _walk(folder: Path, skip: Path | None, above: set[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above or (above and real == skip):
        return
    if not os.access(folder, os.R_OK | os.X_OK):
        yield folder
        return
    for entry in sorted(folder.iterdir()):
        if not clutter.is_clutter(entry.name):
            yield from _walk(entry, skip, above | {real}) if entry.is_dir() else [entry]
