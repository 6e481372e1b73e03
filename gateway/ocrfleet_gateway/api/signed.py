"""URLs that open one file, until a set time, for whoever has them."""

import hmac
import re
import time
from typing import NamedTuple

from ocrfleet_gateway import errors
from ocrfleet_gateway.storage import files

# Whatever the host: a replica may not know the name that it is reached by, and the signature is the proof.
_URL = re.compile(r"/v1/files/([0-9a-f-]{36})/signed\?expires=([0-9]{1,12})&signature=([\w-]*)", re.ASCII)


class Pass(NamedTuple):
    file_id: str
    expires: int
    signature: str

    @classmethod
    def issue(cls, file: files.File, seconds: float) -> "Pass":
        expires = int(time.time() + seconds)
        return cls(file.id, expires, _signature(file, expires))

    @classmethod
    def find(cls, url: str) -> "Pass | None":
        match = _URL.search(url)
        return cls(match[1], int(match[2]), match[3]) if match else None

    def url(self, base: str) -> str:
        return f"{base}/v1/files/{self.file_id}/signed?expires={self.expires}&signature={self.signature}"

    async def open(self, store: files.FileStore) -> files.File:
        """A wrong signature gets the answer that a missing file gets."""
        if self.expires < time.time():
            raise errors.ForbiddenError("The signed URL has expired; ask for a new one.", code="url_expired")
        file = await store.get_for_signature(self.file_id)
        if not hmac.compare_digest(self.signature.encode(errors="replace"), _signature(file, self.expires).encode()):
            raise files.not_found()
        return file


def _signature(file: files.File, expires: int) -> str:
    return hmac.digest(file.secret, str(expires).encode(), "sha256").hex()
