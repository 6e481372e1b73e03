"""Receives one request's body, JSON or multipart. Documents go straight to disk, and are never held whole."""

import asyncio
import functools
import json
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

import fastapi
import pydantic
from starlette import datastructures, formparsers

from ocrfleet_crds import validation
from ocrfleet_gateway import errors, scratch
from ocrfleet_gateway.api import inline
from ocrfleet_gateway.api.access import Tenant
from ocrfleet_gateway.api.services import Running
from ocrfleet_gateway.pages.source import MEGABYTE

Model = TypeVar("Model", bound=pydantic.BaseModel)

FIELDS_BYTES = 16 * MEGABYTE
"""What a request may hold apart from its documents."""
# Base64 takes four bytes for three, and line breaks and escapes add a little.
_ENCODING_OVERHEAD = 1.5
_SILENT_CLIENT_SECONDS = 60
_MOST_FORM_FIELDS = 200
_LISTS = ("allowed_models", "formats")
_ONE_FILE = "Send one file as `file` and no other document, as in curl -F file=@report.pdf."


class Received(NamedTuple):
    path: Path
    name: str


class Inbox:
    def __init__(self, request: fastapi.Request, folder: Path, file_bytes: int) -> None:
        self.folder = folder
        self.received: dict[str, Received] = {}
        """Documents that came in the body, by the URL that stands for them in the parsed request."""
        self._request = request
        self._file_bytes = file_bytes

    async def parse(self, model: type[Model], *, fields_bytes: int = FIELDS_BYTES) -> Model:
        """A multipart `file` becomes the request's `document`."""
        if misplaced := self._request.query_params.keys() & model.model_fields.keys():
            name = min(misplaced)
            raise errors.InvalidOptionsError(f"{name} is not read from the URL; send it in the body.", param=name)
        chunks = self._chunks(round(self._file_bytes * _ENCODING_OVERHEAD) + fields_bytes)
        if self._request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            fields = await self._form(chunks, model, fields_bytes)
        else:
            fields = await self._json(chunks, fields_bytes)
        try:
            return await asyncio.to_thread(model.model_validate, fields)
        except pydantic.ValidationError as error:
            faults = error.errors(include_input=False)
            param = ".".join(map(str, faults[0]["loc"][:1])) or None
            raise errors.InvalidOptionsError(f"Invalid request: {validation.explain(faults)}.", param=param) from None

    def keep(self, pieces: Iterable[bytes], name: str = "document") -> str:
        """Write a document to this request's folder, and return the URL that stands for it."""
        token = uuid.uuid4().hex
        with (self.folder / token).open("wb") as file:
            for piece in pieces:
                if file.tell() + len(piece) > self._file_bytes:
                    raise self._too_large()
                file.write(piece)
        self.received[url := f"received:{token}"] = Received(self.folder / token, name)
        return url

    async def _chunks(self, most_bytes: int) -> AsyncGenerator[bytes]:
        if int(self._request.headers.get("content-length") or 0) > most_bytes:
            raise self._too_large()
        stream, size = self._request.stream(), 0
        while True:
            try:
                async with asyncio.timeout(_SILENT_CLIENT_SECONDS):
                    chunk = await anext(stream, None)
            except TimeoutError:
                raise errors.InvalidRequestError("The upload stalled; send it again.", code="upload_stalled") from None
            if chunk is None:
                return
            if (size := size + len(chunk)) > most_bytes:
                raise self._too_large()
            yield chunk

    async def _json(self, chunks: AsyncIterator[bytes], fields_bytes: int) -> Any:
        body = self.folder / "body"
        with body.open("wb") as file:
            async for chunk in chunks:
                file.write(chunk)
            if not file.tell():
                raise errors.InvalidRequestError("The request is empty; send JSON, or multipart with a `file`.")
        fields = await asyncio.to_thread(inline.lift, body, self.keep, most_left=fields_bytes)
        body.unlink()
        return await asyncio.to_thread(_parse_json, fields, "The body")

    async def _form(
        self, chunks: AsyncGenerator[bytes], model: type[pydantic.BaseModel], fields_bytes: int
    ) -> dict[str, Any]:
        parser = formparsers.MultiPartParser(
            self._request.headers, chunks, max_files=2, max_fields=_MOST_FORM_FIELDS, max_part_size=fields_bytes
        )
        try:
            form = await parser.parse()
        except (formparsers.MultiPartException, ValueError, LookupError):
            raise errors.InvalidRequestError("The multipart body is malformed; send one `file` and options.") from None
        try:
            return await asyncio.to_thread(self._form_fields, form, model, fields_bytes)
        finally:
            await form.close()

    def _form_fields(
        self, form: datastructures.FormData, model: type[pydantic.BaseModel], fields_bytes: int
    ) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name in form:
            values = form.getlist(name)
            if name == "file":
                upload = values[0]
                if len(values) > 1 or form.get("document") or not isinstance(upload, datastructures.UploadFile):
                    raise errors.InvalidRequestError(_ONE_FILE)
                pieces = iter(functools.partial(upload.file.read, MEGABYTE), b"")
                fields["document"] = {"document_url": self.keep(pieces, upload.filename or "document")}
            elif name not in model.model_fields and any(getattr(value, "size", 0) for value in values):
                # Unknown fields are ignored, and here that would drop a document.
                raise errors.InvalidRequestError(_ONE_FILE)
            elif texts := [value for value in _texts(values, fields_bytes) if value]:
                fields[name] = _form_value(name, texts) if name in model.model_fields else texts[0]
        return fields

    def _too_large(self) -> errors.TooLargeError:
        return errors.TooLargeError(
            f"The file is larger than the limit of {self._file_bytes / MEGABYTE:g} MB; split it or raise the limit.",
            code="file_too_large",
        )


def _texts(values: Iterable[str | datastructures.UploadFile], most_bytes: int) -> Iterator[str]:
    for value in values:
        if isinstance(value, str):
            yield value
        else:
            content = value.file.read(most_bytes)
            yield content.decode(json.detect_encoding(content), errors="replace")


def _form_value(name: str, texts: list[str]) -> Any:
    """Lists and objects come as JSON; a list may also come as repeated fields, or with commas."""
    if name != "password" and texts[0].lstrip().startswith(("[", "{")):
        return _parse_json(texts[0], f"The field {name}")
    if name in _LISTS:
        return [item.strip() for text in texts for item in text.split(",")]
    return ",".join(texts) if name == "pages" else texts[-1]


def _parse_json(text: str | bytes, what: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"{error.msg} at line {error.lineno}"
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError:
        problem = "it is not UTF-8 text, or a number is too long"
    raise errors.InvalidRequestError(
        f"{what} is not valid JSON ({problem}); send JSON, or multipart with a `file`.", code="invalid_json"
    )


async def _inbox(request: fastapi.Request, services: Running, _: Tenant) -> AsyncIterator[Inbox]:
    with scratch.folder("request") as folder:
        yield Inbox(request, folder, services.pipeline.renderer.limits.file_bytes)


Incoming = Annotated[Inbox, fastapi.Depends(_inbox)]
