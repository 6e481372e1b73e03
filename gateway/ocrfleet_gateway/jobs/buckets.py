"""Lists, reads and writes under one prefix, with the credentials of the process. Raises only OcrError."""

import contextlib
import dataclasses
import datetime
import functools
import logging
import re
from collections.abc import AsyncIterator, Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

import obstore
from obstore import exceptions, store

from ocrfleet_gateway import errors
from ocrfleet_gateway.jobs.prefixes import Prefix
from ocrfleet_gateway.pages.source import MEGABYTE

if TYPE_CHECKING:
    from obstore import ObjectMeta

logger = logging.getLogger(__name__)

_LISTED_AT_ONCE = 1000
# obstore's 30 s cover a whole transfer, which is too little for a large file.
_TRANSFER_TIME = datetime.timedelta(minutes=10)
# Jobs have patience of their own, and show what they wait for.
_RETRIES = 2
_REFUSED = re.compile(r"\b40[13] (?:Unauthorized|Forbidden)")
# Logs hold no file names. A URL has no spaces; a path may, so all that follows it goes too.
_PLACE = re.compile(r"\w+://\S+|(?<=\s)/.*")
_NO_BUCKET = re.compile(r"NoSuchBucket|ContainerNotFound|\b404 Not Found")


@dataclasses.dataclass(frozen=True)
class Object:
    name: str
    size: int
    version: str


class Folder:
    def __init__(self, url: str) -> None:
        self.prefix = Prefix.parse(url)
        self._is_local = self.prefix.root == "file://"

    async def objects(self) -> AsyncIterator[list[Object]]:
        start = self.prefix.key("")
        with self._errors():
            async for batch in obstore.list(_store(self.prefix.root), start or None, chunk_size=_LISTED_AT_ONCE):
                yield [_object(each["path"][len(start) :], each) for each in batch if each["path"].startswith(start)]

    async def download(self, name: str, path: Path, most_bytes: int) -> Object:
        with path.open("wb") as file:
            with self._errors():
                answer = await obstore.get_async(_store(self.prefix.root), self._key(name))
            if (found := _object(name, answer.meta)).size > most_bytes:
                raise errors.TooLargeError(
                    f"The file is larger than the limit of {most_bytes / MEGABYTE:g} MB; split it or raise the limit.",
                    code="file_too_large",
                )
            async for chunk in self._chunks(answer):
                file.write(chunk)
        return found

    async def read(self, name: str) -> AsyncIterator[bytes]:
        with self._errors():
            return self._chunks(await obstore.get_async(_store(self.prefix.root), self._key(name)))

    async def has(self, name: str) -> bool:
        with contextlib.suppress(errors.NotFoundError), self._errors():
            return bool(await obstore.head_async(_store(self.prefix.root), self._key(name)))
        return False

    async def write(self, name: str, content: IO[bytes], media_type: str) -> None:
        """The object appears whole or not at all."""
        attributes = None if self._is_local else {"Content-Type": media_type}
        content.seek(0)
        with self._errors():
            await obstore.put_async(_store(self.prefix.root), self._key(name), content, attributes=attributes)

    def _key(self, name: str) -> str:
        key = self.prefix.key(name)
        if self._is_local and not Path("/", key).resolve().is_relative_to(Path("/", *self.prefix.folders).resolve()):
            raise errors.InvalidRequestError(
                f"A link leads out of {self.prefix}; put the file itself there.", code="outside_prefix"
            )
        return key

    async def _chunks(self, answer: "obstore.GetResult") -> AsyncIterator[bytes]:
        with self._errors():
            async for chunk in answer.stream(MEGABYTE):
                yield bytes(chunk)

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.BaseError, OSError, ValueError) as error:
            raise self._translate(error) from None

    def _translate(self, error: Exception) -> errors.OcrError:
        told = str(error).partition("\n\nDebug source")[0]
        refused = exceptions.PermissionDeniedError | exceptions.UnauthenticatedError | PermissionError
        if isinstance(error, refused) or _REFUSED.search(told) or "Permission denied" in told:
            return errors.ForbiddenError(
                f"Access to {self.prefix} was denied; ask the administrator to check the server's credentials.",
                code="bucket_denied",
            )
        if isinstance(error, FileNotFoundError | exceptions.NotFoundError) or _NO_BUCKET.search(told):
            return errors.NotFoundError(
                f"The object or its bucket does not exist under {self.prefix}; check the name.", code="object_not_found"
            )
        if isinstance(error, exceptions.InvalidPathError | ValueError) or "Not a directory" in told:
            return errors.InvalidRequestError(
                f"A key under {self.prefix} cannot be used ({told[:300]}); rename that object.", code="invalid_key"
            )
        logger.warning("The store of %s failed: %s", self.prefix.root, _PLACE.sub("...", told.partition("\n")[0]))
        return errors.UnavailableError(
            f"The store of {self.prefix} is not answering; the worker's log has the details.", code="bucket_unavailable"
        )


def check_links(prefix: Prefix, granted: Iterable[str]) -> None:
    """A folder on disk may be a link to somewhere that was not granted."""
    if prefix.root != "file://":
        return
    real = Path("/", *prefix.folders).resolve()
    if not any(real.is_relative_to(Path(url[7:]).resolve()) for url in granted if url.startswith("file:///")):
        raise errors.ForbiddenError(
            f"A link leads from {prefix} out of your prefixes; name the folder itself.", code="prefix_not_allowed"
        )


@functools.cache
def _store(root: str) -> store.ObjectStore:
    if root == "file://":
        return store.LocalStore("/")
    # Only the administrator can name an endpoint, so one in plain HTTP is meant.
    client: store.ClientConfig = {"timeout": _TRANSFER_TIME, "allow_http": True}
    return store.from_url(root, client_options=client, retry_config={"max_retries": _RETRIES})


def _object(name: str, meta: "ObjectMeta") -> Object:
    # Some stores quote an ETag in a header and not in a listing.
    tag = (meta["e_tag"] or meta["last_modified"].isoformat()).strip('"')
    return Object(name, meta["size"], f"{tag}/{meta['size']}")
