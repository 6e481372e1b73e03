"""API keys, from a file with one `tenant:key` a line. A tenant may have several, so that one can be rotated."""

import hashlib
import re
from pathlib import Path

from ocrfleet_gateway import errors
from ocrfleet_gateway.service import tenants
from ocrfleet_gateway.service.watched import Watched

_LINE = re.compile(rf"({tenants.NAME})\s*:\s*([!#-&(-~]+)(?:\s+#.*)?")


class KeyFile:
    def __init__(self, path: Path) -> None:
        self._file = Watched(path, _parse)
        # Emptied later, it shuts everyone out, which is how the last key is revoked.
        if not self._file.value:
            raise errors.InvalidRequestError(f"{path} holds no key; add a line such as my-team:SECRET.")

    @property
    def tenants(self) -> set[str]:
        return set(self._file.value.values())

    def tenant_of(self, key: str) -> str | None:
        # Looking up a digest takes no longer for a key that is nearly right.
        return self._file.value.get(_digest(key))


def _parse(content: bytes) -> dict[bytes, str]:
    try:
        lines = content.decode("utf-8-sig").splitlines()
    except UnicodeError:
        raise ValueError("it is not UTF-8 text; save it as UTF-8") from None
    owners: dict[bytes, str] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        if not (match := _LINE.fullmatch(line)):
            raise ValueError(f"line {number} is not tenant:key; write both with no spaces or quotes, the key in ASCII")
        if owners.setdefault(_digest(match[2]), match[1]) != match[1]:
            raise ValueError(f"line {number} repeats another tenant's key; make it unique")
    return owners


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
