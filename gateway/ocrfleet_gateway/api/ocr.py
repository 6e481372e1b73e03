"""Reading a document, planning its reading, and exporting a result."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from typing import BinaryIO, cast

import fastapi
import pydantic

from ocrfleet_gateway import errors, result, spool
from ocrfleet_gateway.api import admission, documents, failures, openapi, requests, responses
from ocrfleet_gateway.api.access import Tenant
from ocrfleet_gateway.api.inbox import Inbox, Incoming
from ocrfleet_gateway.api.services import Cleanup, Running, Services
from ocrfleet_gateway.document import Caller, Document
from ocrfleet_gateway.export import formats
from ocrfleet_gateway.pages.source import MEGABYTE
from ocrfleet_gateway.telemetry import logs

router = fastapi.APIRouter(
    prefix="/v1", tags=["Documents"], responses=openapi.ERRORS, dependencies=[admission.TAKES_A_TURN]
)

_RESULT_BYTES = 256 * MEGABYTE
_WHITE_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
_IMAGE = {"type": "image_url", "image_url": f"data:image/png;base64,{_WHITE_PIXEL}"}
_EXAMPLES = {
    "An image, under the default policy": {"document": _IMAGE},
    "Some pages, as they are read": {"model": "accurate", "document": _IMAGE, "pages": "0", "stream": True},
    "Markdown alone": {"model": "fast", "document": _IMAGE, "format": "markdown", "extract_footer": True},
}
_EXPORT_EXAMPLES = {
    "Chunks for retrieval": {
        "format": "chunks",
        "result": {"model": "fast", "usage_info": {"pages_processed": 1}, "pages": [{"index": 0, "markdown": "Hello"}]},
    }
}
_EXPORTS: dict[str, object] = {each.media_type.partition(";")[0]: {} for each in formats.Format}


@router.post(
    "/ocr",
    dependencies=[admission.NEEDS_A_PAGE],
    response_model=result.OcrResponse,
    responses={200: {"content": {**_EXPORTS, "text/event-stream": {}}}},
    openapi_extra=openapi.body(requests.OcrRequest, _EXAMPLES),
)
async def read(
    request: fastapi.Request, tenant: Tenant, inbox: Incoming, services: Running, cleanup: Cleanup
) -> fastapi.Response:
    """Read a PDF or an image.

    If any page cannot be read whole, the request fails, with every page in the error's `pages`, unless
    `allow_partial` is set. A stream has a `start` event, a `page` event for each page, and then `done` or `error`.
    """
    body = await inbox.parse(requests.OcrRequest)
    spool.ask_for_enough(body, body.format)
    with responses.while_connected(request):
        document, name = await _open(body, tenant, inbox, services)
    pages = await cleanup.enter_async_context(admission.read_within_rate(document, services))
    if body.stream:
        return responses.EventStream(_events(document, pages))

    collected = cleanup.enter_context(spool.Spool(document.summary))
    out = _scratch_file(cleanup)
    with responses.while_connected(request):
        async for page in pages:
            collected.add(page)
        if (error := collected.error) and not body.allow_partial:
            await asyncio.to_thread(out.writelines, collected.json(result.ErrorResponse.of(failures.translate(error))))
            return responses.from_file(out, "application/json", status=error.status, headers=failures.headers(error))
        renderer = services.pipeline.renderer
        await collected.export(body.format, out, options=body, name=name, source=document.source, renderer=renderer)
    return responses.exported(out, body.format, name)


@router.post("/plan", openapi_extra=openapi.body(requests.OcrRequest, _EXAMPLES))
async def plan(request: fastapi.Request, tenant: Tenant, inbox: Incoming, services: Running) -> result.Plan:
    """Show the route that each page would take, and the GPU time expected. No engine is called."""
    body = await inbox.parse(requests.OcrRequest)
    with responses.while_connected(request):
        document, _ = await _open(body, tenant, inbox, services)
        return await services.pipeline.plan(document)


@router.post(
    "/export",
    response_class=fastapi.Response,
    responses={200: {"content": _EXPORTS}},
    openapi_extra=openapi.body(requests.ExportRequest, _EXPORT_EXAMPLES),
)
async def export(tenant: Tenant, inbox: Incoming, services: Running, cleanup: Cleanup) -> fastapi.Response:
    """Turn a result into another format. No engine is called."""
    body = await inbox.parse(requests.ExportRequest, fields_bytes=_RESULT_BYTES)
    source, name = None, "document"
    if body.document:
        found = await documents.locate(body.document, tenant, inbox, services)
        source, name = body.source(found.path), found.name
    elif body.format.needs_source:
        raise errors.InvalidOptionsError(f"{body.format} needs the document that was read; add it.", param="document")
    out, renderer = _scratch_file(cleanup), services.pipeline.renderer
    await formats.export(body.result, body.format, out, options=body, name=name, source=source, renderer=renderer)
    return responses.exported(out, body.format, name)


async def _open(body: requests.OcrRequest, tenant: str, inbox: Inbox, services: Services) -> tuple[Document, str]:
    options = services.tenants.allowance(tenant).permit(body)
    found = await documents.locate(body.document, tenant, inbox, services)
    document = await services.pipeline.open(body.source(found.path), options, Caller(tenant, found.file_id))
    logs.note(pages=len(document.indices))
    return document, found.name


async def _events(
    document: Document, pages: AsyncIterator[result.Page]
) -> AsyncIterator[tuple[str, pydantic.BaseModel]]:
    yield "start", document.summary
    failed = spool.Failures()
    try:
        async for page in pages:
            failed.note(page)
            yield "page", page
    except Exception as unexpected:
        yield "error", result.ErrorResponse.of(failures.translate(unexpected))
        return
    if (error := failed.error(len(document.indices))) and not document.options.allow_partial:
        yield "error", result.ErrorResponse.of(failures.translate(error), failed.pages)
    else:
        yield "done", document.summary


def _scratch_file(cleanup: Cleanup) -> BinaryIO:
    return cast(BinaryIO, cleanup.enter_context(tempfile.SpooledTemporaryFile(spool.IN_MEMORY_BYTES)))
