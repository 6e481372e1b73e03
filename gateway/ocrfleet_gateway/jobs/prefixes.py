"""Folders in buckets, who may reach them, and the names that results get in them. All pure."""

import dataclasses
import re
from collections.abc import Iterable
from typing import Self

from ocrfleet_gateway import clutter, errors

_URL = re.compile(r"(?:(s3|gs|az)://([A-Za-z0-9][A-Za-z0-9._-]*)|(file)://)(?:/(.*))?", re.DOTALL)
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
# With a suffix these stay within a file system's 255 bytes for a name, and S3's 1,024 for a key.
_SEGMENT_BYTES, _NAME_BYTES = 210, 700


@dataclasses.dataclass(frozen=True)
class Prefix:
    root: str
    """Such as `s3://bucket`, or `file://`."""
    folders: tuple[str, ...]

    @classmethod
    def parse(cls, url: str, param: str | None = None) -> Self:
        """Keys are taken as written: nothing is percent-decoded."""
        match = _URL.fullmatch(url.strip())
        folders = tuple(match[4].removesuffix("/").split("/")) if match and match[4] else ()
        if not match or _UNSAFE.search(match[0]) or {"", ".", ".."} & set(folders) or "\\" in url:
            raise errors.InvalidOptionsError(
                f"{param or 'A prefix'} must be a folder such as s3://bucket/scans/, in s3://, gs://, az:// or "
                "file:///, with no empty, . or .. part.",
                code="invalid_prefix",
                param=param,
            )
        return cls(f"{match[1]}://{match[2]}" if match[1] else "file://", folders)

    def __str__(self) -> str:
        return f"{self.root}/{self.key('')}"

    def key(self, name: str) -> str:
        return "/".join((*self.folders, name))

    def holds(self, other: "Prefix") -> bool:
        return self.root == other.root and other.folders[: len(self.folders)] == self.folders


def permitted(url: str, granted: Iterable[str], param: str) -> Prefix:
    prefix = Prefix.parse(url, param)
    if not any(str(prefix).startswith(folder) for folder in granted):
        raise errors.ForbiddenError(
            f"Your jobs may not use {str(prefix)[:200]}; ask the administrator to add it to your `prefixes` in the "
            "tenants file.",
            code="prefix_not_allowed",
            param=param,
        )
    return prefix


def is_document(name: str, size: int) -> bool:
    segments = name.split("/")
    # Consoles make an empty object to stand for a folder.
    stands_for_folder = not size and "." not in segments[-1]
    return not stands_for_folder and not any(map(clutter.is_clutter, segments))


def result_names(name: str, identity: str, suffix: str) -> tuple[str, str]:
    """The name that a document's result would like, and one that is its alone. Neither can leave its folder."""
    segments = re.split(r"[/\\]", _UNSAFE.sub("_", name))
    kept = "/".join(_cut(segment, _SEGMENT_BYTES) for segment in segments if segment not in ("", ".", ".."))
    stem = _cut(kept, _NAME_BYTES).removesuffix("/") or "document"
    return stem + suffix, f"{stem}~{identity[:16]}{suffix}"


def _cut(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")
