"""The folder behind `--out`. A result appears whole or not at all, and a ledger lets a run resume."""

import contextlib
import hashlib
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal

import pydantic

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages.source import cannot_open

_LEDGER = ".ocrfleet-done.jsonl"


class _Entry(pydantic.BaseModel):
    version: Literal[1] = 1
    result: str
    """The digest of the result's name."""
    made_from: str
    """The digest of the source's path, size and time, and of the options."""


class OutputFolder:
    def __init__(self, folder: Path, options: str) -> None:
        self._folder, self._options = folder, options
        self._made_from: dict[str, str] = {}
        folder.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError), (folder / _LEDGER).open("rb") as ledger:
            for line in ledger:
                # A line that a crash cut short only means that its file is read again.
                with contextlib.suppress(pydantic.ValidationError):
                    entry = _Entry.model_validate_json(line)
                    self._made_from[entry.result] = entry.made_from

    def wrote(self, path: Path) -> bool:
        """Whether `path` is an earlier result, for when results are kept beside their sources."""
        folder, path = self._folder.resolve(), path.resolve()
        return path.is_relative_to(folder) and _digest(str(path.relative_to(folder))) in self._made_from

    def stamp(self, source: Path) -> str:
        try:
            stat = source.stat()
        except OSError as error:
            raise cannot_open(error) from None
        return _digest(f"{source.resolve()} {stat.st_size} {stat.st_mtime_ns} {self._options}")

    def has(self, name: Path, stamp: str) -> bool:
        return self._made_from.get(_digest(str(name))) == stamp and (self._folder / name).exists()

    def check_spares(self, source: Path, name: Path) -> None:
        if (self._folder / name).exists() and (self._folder / name).samefile(source):
            raise errors.InvalidRequestError("Its result would overwrite it; choose another --out folder.")

    @contextlib.contextmanager
    def write(self, name: Path, stamp: str | None) -> Iterator[BinaryIO]:
        """With no stamp, the next run reads the source again."""
        target = self._folder / name
        draft = self._folder / f".{uuid.uuid4().hex}.part"
        try:
            with draft.open("w+b") as file:
                yield file
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)
        except OSError as error:
            raise errors.OcrError(f"Cannot write {target}: {error.strerror}.") from None
        finally:
            draft.unlink(missing_ok=True)
        with (self._folder / _LEDGER).open("a") as ledger:
            print(_Entry(result=_digest(str(name)), made_from=stamp or "").model_dump_json(), file=ledger)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:32]
