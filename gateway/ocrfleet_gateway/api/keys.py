"""API keys, from a file with one `tenant:key` a line. A tenant may have several, so that one can be rotated."""

import hashlib
import logging
import re
import time
from pathlib import Path

from ocrfleet_gateway import errors

logger = logging.getLogger(__name__)

_LINE = re.compile(r"([\w][\w.@-]{0,62})\s*:\s*([!#-&(-~]+)(?:\s+#.*)?")
_REREAD_SECONDS = 1


class KeyFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._tenants = _load(path)
        self._read_at = time.monotonic()
        self._complaint = ""
        if not self._tenants:
            raise errors.InvalidRequestError(f"{path} holds no key; add a line such as my-team:SECRET.")

    def tenant_of(self, key: str) -> str | None:
        if time.monotonic() - self._read_at > _REREAD_SECONDS:
            self._reread()
        # Looking up a digest takes no longer for a key that is nearly right.
        return self._tenants.get(_digest(key))

    def _reread(self) -> None:
        self._read_at = time.monotonic()
        try:
            self._tenants, self._complaint = _load(self._path), ""
        except errors.OcrError as error:
            if error.message != self._complaint:
                logger.error("Keeping the previous API keys. %s", error.message)
            self._complaint = error.message


def _load(path: Path) -> dict[bytes, str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise errors.InvalidRequestError(f"Cannot read the API keys in {path}: {error.strerror}.") from None
    except UnicodeError:
        raise errors.InvalidRequestError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    tenants: dict[bytes, str] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        if not (match := _LINE.fullmatch(line)):
            raise errors.InvalidRequestError(
                f"Line {number} of {path} is not tenant:key; write both with no spaces or quotes, the key in ASCII."
            )
        if tenants.setdefault(_digest(match[2]), match[1]) != match[1]:
            raise errors.InvalidRequestError(f"Line {number} of {path} repeats another tenant's key; make it unique.")
    return tenants


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
