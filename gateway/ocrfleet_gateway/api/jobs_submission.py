"""Checks a request for a job, keeps the documents that came with it, and records the job."""

import asyncio
import contextlib
import dataclasses
from typing import Annotated, Any, Self

import pydantic

from ocrfleet_gateway import errors, selection, spool
from ocrfleet_gateway.api import documents, requests
from ocrfleet_gateway.api.inbox import Inbox, Received
from ocrfleet_gateway.api.services import Services
from ocrfleet_gateway.export.formats import ExportOptions, Format
from ocrfleet_gateway.jobs import buckets, copies, prefixes, status, store
from ocrfleet_gateway.jobs.terms import Terms, digest
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.routing import policy, router
from ocrfleet_gateway.service.tenants import Allowance
from ocrfleet_gateway.storage import files

MOST_DOCUMENTS = 10_000
KEY = pydantic.StringConstraints(pattern=r"^[ -~]{1,255}$")

_HOUR = 3600
_LONGEST_NAME = 1024
_Folder = Annotated[str, pydantic.StringConstraints(max_length=1024)]


class JobRequest(requests.Body, ExportOptions, ReadOptions):
    documents: list[requests.DocumentReference] | None = pydantic.Field(None, min_length=1, max_length=MOST_DOCUMENTS)
    """Each as in `/v1/ocr`. For more, use `source`."""
    folder: _Folder | None = pydantic.Field(default=None, alias="source")
    """A folder in a bucket, such as `s3://archive/2019/`. Every document under it is read."""
    destination: _Folder | None = None
    """A folder in a bucket for the results. Without one they are kept here, within your storage quota."""
    formats: list[Format] = pydantic.Field(default=[Format.JSON], min_length=1, max_length=20)
    """What to write to the destination. Without one, name `html` or `pdf` here if you will ask for them later."""
    keep_hours: float | None = pydantic.Field(default=None, gt=0, allow_inf_nan=False)
    """Hours to keep the job after it ends, if fewer than the server's setting."""
    idempotency_key: Annotated[str, KEY] | None = None
    """Sending the same request with the same key gives the same job. The header `Idempotency-Key` does too."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _as_for_one_document(cls, fields: Any) -> Any:
        """A request for `/v1/ocr` is a job too."""
        if isinstance(fields, dict):
            fields = dict(fields)
            for one, many in (("document", "documents"), ("format", "formats")):
                if (value := fields.pop(one, None)) is not None:
                    if fields.get(many) is not None:
                        raise ValueError(f"there is both {one} and {many}; keep {many}")
                    fields[many] = [value]
            if isinstance(fields.get("formats"), str):
                fields["formats"] = [name.strip() for name in fields["formats"].split(",")]
        return fields

    @pydantic.model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.documents is None) == (self.folder is None):
            raise ValueError("a job needs either documents or a source; give one of them")
        return self


async def submit(body: JobRequest, key: str | None, tenant: str, inbox: Inbox, services: Services) -> status.Job:
    allowance, storage = services.tenants.allowance(tenant), services.storage
    terms = _terms(allowance.permit(body), tenant, allowance, services)
    found = [await _identify(place, each, tenant, inbox, services) for place, each in enumerate(body.documents or ())]
    asked = terms.model_copy(update={"keep_seconds": body.keep_hours or 0})
    request_digest = digest(
        asked.stamp("", ""),
        asked.model_dump_json(exclude_defaults=True),
        [(each.name, each.identity) for each, _ in found],
    )
    if key and (earlier := await storage.database.write(store.repeated, tenant, key, request_digest)):
        return earlier

    job_id, inputs, kept, limit = store.new_id(), [], [], allowance.storage_bytes
    try:
        for each, received in found:
            if received:
                file = await storage.files.put(
                    tenant, received.path, name=each.name, seconds=_HOUR, limit=limit, listed=False
                )
                kept.append(file.id)
            inputs.append(dataclasses.replace(each, file_id=kept[-1]) if received else each)
        job = await storage.database.write(
            store.create, job_id, terms, inputs, key=key, request_digest=request_digest, limit=limit
        )
        kept = [] if job.id == job_id else kept
        return job
    except errors.OverloadedError as error:
        if error.code != "storage_quota":
            raise
        raise errors.TooLargeError(
            "The documents do not fit your storage quota; name a bucket `source`, or delete other jobs and files.",
            code=error.code,
        ) from None
    finally:
        if kept:
            with contextlib.suppress(errors.UnavailableError):
                await storage.database.write(store.drop_inputs, tenant, kept)
                await storage.files.purge()


def check_prefixes(terms: Terms, allowance: Allowance) -> None:
    for param, url in (("source", terms.source), ("destination", terms.destination)):
        if url:
            _permitted(url, allowance, param)


def _permitted(url: str, allowance: Allowance, param: str) -> prefixes.Prefix:
    buckets.check_links(prefix := prefixes.permitted(url, allowance.prefixes, param), allowance.prefixes)
    return prefix


def _terms(body: JobRequest, tenant: str, allowance: Allowance, services: Services) -> Terms:
    source, destination = (
        None if url is None else _permitted(url, allowance, param)
        for param, url in (("source", body.folder), ("destination", body.destination))
    )
    if source and destination and destination.holds(source):
        raise errors.InvalidOptionsError(
            "The results would lie among the sources; choose a destination beside the source or inside it.",
            param="destination",
        )
    options = ReadOptions(**{name: getattr(body, name) for name in ReadOptions.model_fields} | {"priority": "batch"})
    for kind in body.formats:
        spool.ask_for_enough(options, kind)
    if isinstance(options.pages, str):
        selection.parse(options.pages)
    fleet = services.pipeline.fleet
    # With no model at all, the job waits for the first.
    if fleet.pools:
        router.guess(policy.resolve(options, fleet.policies, fleet.states()), fleet.states())
    hours = services.settings.job_hours
    return Terms(
        tenant=tenant,
        options=options,
        export=ExportOptions(**{name: getattr(body, name) for name in ExportOptions.model_fields}),
        source=source and str(source),
        destination=destination and str(destination),
        formats=list(dict.fromkeys(body.formats)),
        keep_seconds=min(body.keep_hours or hours, hours) * _HOUR,
    )


async def _identify(
    place: int, document: requests.DocumentReference, tenant: str, inbox: Inbox, services: Services
) -> tuple[store.Input, Received | None]:
    try:
        found = await documents.identify(document, tenant, inbox, services)
    except errors.OcrError as error:
        error.message, error.param = f"documents[{place}]: {error.message}", "documents"
        raise
    given = (getattr(document, "document_name", None) or "")[:_LONGEST_NAME]
    given = given.encode(errors="replace").decode().replace("\0", "?")
    match found:
        case Received(path, name):
            file = await asyncio.to_thread(copies.describe, path)
            return store.Input(given or files.storable(name), file.version, file.version, file.size), found
        case files.File():
            return store.Input(given or found.name, digest(found.id), None, found.size, file_id=found.id), None
        case _:
            # Its query may be a signature, which has no place in results.
            url = services.fetcher.check(found)
            name = given or files.storable(f"{url.host}{url.path}")
            return store.Input(name, digest(str(url)), url=str(url)), None
