"""A document on disk, and the limits that it is held to."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

from ocrfleet_gateway import errors

MEGABYTE = 1024 * 1024


class Fingerprint(NamedTuple):
    """Changes when a path comes to hold other bytes."""

    device: int
    inode: int
    size: int
    changed_ns: int


@dataclasses.dataclass(frozen=True)
class Source:
    path: Path
    password: str | None = dataclasses.field(default=None, repr=False)

    def fingerprint(self) -> Fingerprint:
        try:
            stat = self.path.stat()
        except OSError as error:
            raise cannot_open(error) from None
        return Fingerprint(stat.st_dev, stat.st_ino, stat.st_size, stat.st_ctime_ns)


@dataclasses.dataclass(frozen=True)
class Limits:
    file_bytes: int = 512 * MEGABYTE
    pages: int = 5000
    source_megapixels: float = 500
    render_seconds: float = 60
    worker_memory_bytes: int = 4096 * MEGABYTE
    """A 500-megapixel colour image takes half of this to decode."""

    def check_pixels(self, width: int, height: int) -> None:
        megapixels = width * height / 1e6
        if megapixels > self.source_megapixels:
            raise errors.TooLargeError(
                f"The page has an image of {megapixels:,.0f} megapixels and the limit is {self.source_megapixels:g}; "
                "scale it down or raise the limit.",
                code="too_many_pixels",
            )


def cannot_open(error: OSError) -> errors.UnreadableDocumentError:
    return errors.UnreadableDocumentError(
        f"The file cannot be opened ({error.strerror}); check its path and permissions.", code="cannot_open"
    )


def damaged(what: str) -> errors.UnreadableDocumentError:
    return errors.UnreadableDocumentError(
        f"The {what} is damaged or truncated; download or export it again.", code="damaged_document"
    )
