"""Jobs: many documents, read in the background, whatever is restarted meanwhile."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Annotated, Any

import fastapi
import pydantic
import sqlalchemy as sql

from ocrfleet_gateway import errors, scratch
from ocrfleet_gateway.api import admission, jobs_submission, openapi, responses
from ocrfleet_gateway.api.access import Tenant
from ocrfleet_gateway.api.inbox import Incoming
from ocrfleet_gateway.api.jobs_submission import JobRequest
from ocrfleet_gateway.api.services import Cleanup, Running, Services
from ocrfleet_gateway.export.formats import Format
from ocrfleet_gateway.jobs import changes, copies, results, status, store
from ocrfleet_gateway.jobs.tables import Row
from ocrfleet_gateway.jobs.terms import Terms
from ocrfleet_gateway.pages.source import MEGABYTE

router = fastapi.APIRouter(prefix="/v1/jobs", tags=["Jobs"], responses=openapi.ERRORS)

_LINES = "application/x-ndjson"
_LAST_INDEX = 2**31 - 1
_EXPORTS: dict[str, Any] = {each.media_type.partition(";")[0]: {} for each in Format}
_EXAMPLES = {
    "A folder in a bucket": {"source": "s3://archive/2019/", "destination": "s3://text/2019/", "formats": ["markdown"]},
    "Uploaded files": {"documents": [{"type": "file", "file_id": "497f6eca-6276-4993-bfeb-53cbbbba6f08"}]},
}


class Search(pydantic.BaseModel, use_attribute_docstrings=True):
    having: status.Status | None = pydantic.Field(default=None, alias="status")
    after: str | None = None
    """The id of the last job on the previous page."""
    limit: int = pydantic.Field(default=100, ge=1, le=1000)


class Selection(pydantic.BaseModel, use_attribute_docstrings=True):
    follow: bool = False
    """Wait for each document in turn, and end when the job does."""
    after: int = pydantic.Field(default=-1, ge=-1, le=_LAST_INDEX)
    """Start after the document with this `index`."""
    only_failed: bool = False
    include_pages: bool = True


@router.post("", dependencies=[admission.TAKES_A_TURN], openapi_extra=openapi.body(JobRequest, _EXAMPLES))
async def submit_job(
    tenant: Tenant,
    inbox: Incoming,
    services: Running,
    idempotency_key: Annotated[str | None, fastapi.Header(pattern=jobs_submission.KEY.pattern)] = None,
) -> status.Job:
    """Start a job, with the options of `/v1/ocr`. It is safely stored when the answer comes."""
    try:
        body = await inbox.parse(JobRequest)
    except errors.TooLargeError as error:
        megabytes = services.pipeline.renderer.limits.file_bytes / MEGABYTE
        raise errors.TooLargeError(
            f"The documents in one request may total {megabytes:g} MB; send fewer, or name files or a bucket `source`.",
            code=error.code,
        ) from None
    return await jobs_submission.submit(body, idempotency_key or body.idempotency_key, tenant, inbox, services)


@router.get("")
async def list_jobs(tenant: Tenant, services: Running, asked: Annotated[Search, fastapi.Query()]) -> status.JobList:
    """Your jobs, newest first."""
    database = services.storage.database
    return await database.read(store.search, tenant, having=asked.having, after=asked.after, most=asked.limit)


@router.get("/{job_id}")
async def describe_job(job_id: str, tenant: Tenant, services: Running) -> status.Job:
    return await services.storage.database.read(store.describe, tenant, job_id)


@router.get("/{job_id}/results", response_class=fastapi.Response, responses={200: {"content": {_LINES: {}}}})
async def job_results(
    job_id: str, tenant: Tenant, services: Running, asked: Annotated[Selection, fastapi.Query()]
) -> fastapi.Response:
    """One JSON line for each document that has ended, in order: `index`, `document`, and `result` or `error`."""
    terms = await _terms(job_id, tenant, services)
    query = results.Query(asked.after, asked.follow, asked.only_failed, asked.include_pages)
    lines = results.lines(services.storage.database, terms, job_id, query, services.stopping)
    return responses.Streamed(
        lines, headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"}, media_type=_LINES
    )


@router.get(
    "/{job_id}/results/{index}",
    dependencies=[admission.TAKES_A_TURN],
    response_class=fastapi.Response,
    responses={200: {"content": _EXPORTS}},
)
async def job_result(
    job_id: str,
    index: Annotated[int, fastapi.Path(ge=0, le=_LAST_INDEX)],
    tenant: Tenant,
    services: Running,
    cleanup: Cleanup,
    kind: Annotated[Format, fastapi.Query(alias="format")] = Format.JSON,
) -> fastapi.Response:
    """One document's result in any format or, from a destination, in one that was written there."""
    database, terms = services.storage.database, await _terms(job_id, tenant, services)
    if not (document := await database.read(changes.load, job_id, index)):
        raise errors.NotFoundError(f"The job has no document {index}; they count from 0.", code="document_not_found")
    results.check_available(terms, document, kind)
    name = PurePosixPath(document.name).name
    folder = cleanup.enter_context(scratch.folder("result"))
    out, path = cleanup.enter_context((folder / "result").open("w+b")), folder / "source"
    if terms.destination:
        async for chunk in await results.delivered(terms, document, kind):
            out.write(chunk)
        return responses.exported(out, kind, name)
    if kind.needs_source and (await copies.download(services, terms, document, path)).version != document.version:
        raise errors.ConflictError("The document has changed since it was read; read it again.", code="source_changed")
    async with results.spooled(database, terms, document) as collected:
        source, renderer = terms.options.source(path), services.pipeline.renderer
        await collected.export(kind, out, options=terms.export, name=name, source=source, renderer=renderer)
    return responses.exported(out, kind, name)


@router.post("/{job_id}/pause")
async def pause_job(job_id: str, tenant: Tenant, services: Running) -> status.Job:
    """Let go of the engines. Pages that are finished stay."""
    return await _steer(store.pause, job_id, tenant, services)


@router.post("/{job_id}/resume")
async def resume_job(job_id: str, tenant: Tenant, services: Running) -> status.Job:
    await _terms(job_id, tenant, services)
    return await _steer(store.resume, job_id, tenant, services)


@router.post("/{job_id}/cancel")
async def cancel_job(job_id: str, tenant: Tenant, services: Running) -> status.Job:
    """End the job. Its results so far stay until it expires."""
    return await _steer(store.cancel, job_id, tenant, services)


@router.post("/{job_id}/retry")
async def retry_job(job_id: str, tenant: Tenant, services: Running) -> status.Job:
    """Read the documents that failed or were not reached. No finished page is read again."""
    await _terms(job_id, tenant, services)
    return await _steer(store.retry, job_id, tenant, services)


@router.delete("/{job_id}")
async def delete_job(job_id: str, tenant: Tenant, services: Running) -> status.Deleted:
    """Stop the job, and erase it with its inputs, results and cached pages. Files in a destination stay."""
    storage = services.storage
    await storage.database.write(lambda it: store.delete(it, store.find(it, tenant, job_id, lock=True)))
    await store.erase(storage, job_id)
    services.pipeline.cache.forget(job_id)
    return status.Deleted(id=job_id)


async def _terms(job_id: str, tenant: str, services: Services) -> Terms:
    """For what touches its buckets, which the tenant must still be allowed."""
    terms = Terms.model_validate_json((await services.storage.database.read(store.find, tenant, job_id)).terms)
    jobs_submission.check_prefixes(terms, services.tenants.allowance(tenant))
    return terms


async def _steer(
    change: Callable[[sql.Connection, Row], None], job_id: str, tenant: str, services: Services
) -> status.Job:
    def steer(connection: sql.Connection) -> status.Job:
        change(connection, store.find(connection, tenant, job_id, lock=True))
        return store.describe(connection, tenant, job_id)

    return await services.storage.database.write(steer)
