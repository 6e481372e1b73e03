"""Mistral's upload flow. Its clients take nothing but 200 for success, and only octet-stream for content."""

import mimetypes
from typing import Annotated, Any, Literal
from urllib import parse

import fastapi
import pydantic

from ocrfleet_gateway import errors
from ocrfleet_gateway.api import admission, openapi, requests, responses, signed
from ocrfleet_gateway.api.access import Tenant
from ocrfleet_gateway.api.inbox import Incoming
from ocrfleet_gateway.api.services import Running, Services
from ocrfleet_gateway.storage import files

router = fastapi.APIRouter(prefix="/v1/files", tags=["Files"], responses=openapi.ERRORS)

_HOUR = 3600
_BYTES = "application/octet-stream"
_DOWNLOAD: dict[str, Any] = {"response_class": fastapi.Response, "responses": {200: {"content": {_BYTES: {}}}}}


class Upload(requests.Body):
    document: requests.DocumentUrl
    purpose: Literal["ocr", "batch", "fine-tune"] = "ocr"
    expiry: int | None = pydantic.Field(default=None, ge=1, le=10**6)
    """Hours to keep the file, if fewer than the server's setting. `expires_at` in the answer is what holds."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _has_a_file(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or "document" not in fields:
            raise ValueError("there is no file; send it as multipart, as in curl -F file=@report.pdf")
        return fields


class FileObject(pydantic.BaseModel):
    id: str
    object: Literal["file"] = "file"
    bytes: int
    created_at: int
    expires_at: int
    filename: str
    mimetype: str | None
    purpose: str
    sample_type: Literal["ocr_input"] = "ocr_input"
    source: Literal["upload"] = "upload"
    deleted: bool = False

    @classmethod
    def of(cls, file: files.File) -> "FileObject":
        return cls(
            id=file.id,
            bytes=file.size,
            created_at=int(file.created_at),
            expires_at=int(file.expires_at),
            filename=file.name,
            mimetype=file.media_type,
            purpose=file.purpose,
        )


class Search(pydantic.BaseModel, use_attribute_docstrings=True):
    page: int = pydantic.Field(default=0, ge=0, le=10**6)
    page_size: int = pydantic.Field(default=100, ge=1, le=1000)
    search: str = ""
    """Part of a file's name."""
    purpose: str = ""
    mimetypes: list[str] = pydantic.Field(default=[], max_length=100)
    sample_type: list[str] = []
    source: list[str] = []


class FileList(pydantic.BaseModel):
    object: Literal["list"] = "list"
    data: list[FileObject]
    total: int


class SignedUrl(pydantic.BaseModel):
    url: str


class Deleted(pydantic.BaseModel):
    id: str
    object: Literal["file"] = "file"
    deleted: bool = True


@router.post("", dependencies=[admission.TAKES_A_TURN], openapi_extra=openapi.form(Upload))
async def upload_file(tenant: Tenant, inbox: Incoming, services: Running) -> FileObject:
    """Store a document, to be read by its id or its signed URL until it expires."""
    body = await inbox.parse(Upload)
    if not (received := inbox.received.get(body.document.url)) or not received.path.stat().st_size:
        raise errors.UnreadableDocumentError("The file is empty; upload it again.", code="empty_document", param="file")
    hours = services.settings.file_hours
    file = await services.storage.files.put(
        tenant,
        received.path,
        name=received.name,
        seconds=min(body.expiry or hours, hours) * _HOUR,
        limit=services.tenants.allowance(tenant).storage_bytes,
        purpose=body.purpose,
        media_type=mimetypes.types_map.get("." + received.name.rpartition(".")[2].lower()),
    )
    return FileObject.of(file)


@router.get("")
async def list_files(tenant: Tenant, services: Running, asked: Annotated[Search, fastapi.Query()]) -> FileList:
    """Your files, newest first."""
    if "ocr_input" not in (asked.sample_type or ["ocr_input"]) or "upload" not in (asked.source or ["upload"]):
        return FileList(data=[], total=0)
    found, total = await services.storage.files.search(
        tenant,
        name=asked.search,
        purpose=asked.purpose,
        media_types=asked.mimetypes,
        skip=asked.page * asked.page_size,
        most=asked.page_size,
    )
    return FileList(data=[FileObject.of(file) for file in found], total=total)


@router.get("/{file_id}")
async def describe_file(file_id: str, tenant: Tenant, services: Running) -> FileObject:
    return FileObject.of(await services.storage.files.get(tenant, file_id))


@router.delete("/{file_id}")
async def delete_file(file_id: str, tenant: Tenant, services: Running) -> Deleted:
    """Erase the file and the pages cached from it. A job that uses it keeps its bytes for as long as it needs them."""
    await services.storage.files.delete(tenant, file_id)
    services.pipeline.cache.forget(file_id)
    return Deleted(id=file_id)


@router.get("/{file_id}/url")
async def sign_url(
    request: fastapi.Request,
    file_id: str,
    tenant: Tenant,
    services: Running,
    expiry: Annotated[int, fastapi.Query(ge=1, le=168, description="Hours.")] = 24,
) -> SignedUrl:
    """A URL that opens the file with no key. As a `document_url` it is read from storage, with nothing fetched."""
    file = await services.storage.files.get(tenant, file_id)
    base = (services.settings.public_url or str(request.base_url)).rstrip("/").removesuffix("/v1")
    return SignedUrl(url=signed.Pass.issue(file, expiry * _HOUR).url(base))


@router.get("/{file_id}/content", **_DOWNLOAD)
async def download_file(file_id: str, tenant: Tenant, services: Running) -> fastapi.Response:
    return _content(await services.storage.files.get(tenant, file_id), services)


@router.get("/{file_id}/signed", **_DOWNLOAD)
async def download_by_signed_url(file_id: str, expires: int, signature: str, services: Running) -> fastapi.Response:
    """Where a signed URL leads. It needs no key."""
    return _content(await signed.Pass(file_id, expires, signature).open(services.storage.files), services)


def _content(file: files.File, services: Services) -> fastapi.Response:
    # A browser must never show an upload as a page of this origin.
    headers = {
        "Content-Length": str(file.size),
        "Content-Disposition": f"attachment; filename*=UTF-8''{parse.quote(file.name, safe='')}",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return responses.Streamed(services.storage.files.chunks(file), headers=headers, media_type=_BYTES)
