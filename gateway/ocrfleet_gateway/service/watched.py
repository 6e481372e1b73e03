"""A file that the administrator may change while the program runs."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from ocrfleet_gateway import errors

logger = logging.getLogger(__name__)

T = TypeVar("T")

_REREAD_SECONDS = 1


class Watched(Generic[T]):
    """A mistake stops the start. Later it is logged once, and the last good content stays in force."""

    def __init__(self, path: Path, parse: Callable[[bytes], T]) -> None:
        """`parse` raises ValueError with the cause and the remedy."""
        self._path, self._parse = path, parse
        self._content: bytes | None = None
        self._complaint = ""
        self._read()

    @property
    def value(self) -> T:
        if time.monotonic() - self._read_at > _REREAD_SECONDS:
            try:
                self._read()
                self._complaint = ""
            except errors.OcrError as error:
                if error.message != self._complaint:
                    logger.error("%s Its previous content stays in force.", error.message)
                self._complaint = error.message
        return self._value

    def _read(self) -> None:
        self._read_at = time.monotonic()
        try:
            if (content := self._path.read_bytes()) != self._content:
                self._value, self._content = self._parse(content), content
        except OSError as error:
            raise errors.InvalidRequestError(f"Cannot read {self._path}: {error.strerror}.") from None
        except ValueError as error:
            raise errors.InvalidRequestError(f"Cannot use {self._path}: {error}.") from None
