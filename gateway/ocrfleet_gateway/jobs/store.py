"""Creates, finds, steers and erases jobs. Each function joins its caller's transaction; workers act on what it wrote.

A job belongs to one tenant, and to any other it does not exist.
"""

import dataclasses
import re
import time
import uuid
from collections.abc import Sequence

import sqlalchemy as sql

from ocrfleet_gateway import errors
from ocrfleet_gateway.jobs import progress, status
from ocrfleet_gateway.jobs.tables import Row, documents, jobs, pages, workers
from ocrfleet_gateway.jobs.terms import Terms
from ocrfleet_gateway.pages.source import MEGABYTE
from ocrfleet_gateway.storage import files, quota
from ocrfleet_gateway.storage.upkeep import Storage

MOST_UNFINISHED = 1000
"""Of one tenant. Every worker looks at every active job several times a second."""

_ID = re.compile(r"job_[0-9a-f]{32}")
# A page with a single line of text takes more than this.
_LEAST_RESULT_BYTES = 800
_ERASED_AT_ONCE = 500
# Generous, since it compares two machines' clocks.
_WORKER_SEEN_SECONDS = 60


@dataclasses.dataclass(frozen=True)
class Input:
    name: str
    identity: str
    version: str | None = None
    size: int | None = None
    url: str | None = None
    file_id: str | None = None


def new_id() -> str:
    return f"job_{uuid.uuid4().hex}"


def create(
    connection: sql.Connection,
    job_id: str,
    terms: Terms,
    inputs: Sequence[Input],
    *,
    key: str | None,
    request_digest: str,
    limit: int | None,
) -> status.Job:
    """Returns the earlier job if `key` has one."""
    # The lock on the tenant's row makes its submissions take turns.
    quota.add(connection, terms.tenant, 0)
    if earlier := repeated(connection, terms.tenant, key, request_digest):
        return earlier
    unfinished = sql.select(sql.func.count()).where(jobs.c.tenant == terms.tenant, jobs.c.status.in_(status.UNFINISHED))
    if connection.execute(unfinished).scalar_one() >= MOST_UNFINISHED:
        raise errors.OverloadedError(
            f"You have {MOST_UNFINISHED:,} unfinished jobs; wait for some, and put more documents in each.",
            code="too_many_jobs",
            retry_after=60,
        )
    check_room(connection, terms, len(inputs), limit)
    file_ids = {each.file_id for each in inputs if each.file_id}
    if len(files.hold(connection, terms.tenant, job_id, file_ids)) < len(file_ids):
        raise files.not_found()
    quota.charge(connection, terms.tenant, job_id, 0)
    connection.execute(
        jobs.insert().values(
            id=job_id,
            tenant=terms.tenant,
            idempotency_key=key,
            request_digest=request_digest,
            terms=terms.stored(),
            status="queued",
            listed=terms.source is None,
            documents_total=len(inputs),
            marks=[],
            created_at=time.time(),
        )
    )
    add_documents(connection, job_id, 0, inputs)
    return describe(connection, terms.tenant, job_id)


def drop_inputs(connection: sql.Connection, tenant: str, file_ids: Sequence[str]) -> None:
    """Files that were stored for a job that did not come to be. One that a job does hold stays until it is let go."""
    files.hold(connection, tenant, nobody := new_id(), file_ids)
    files.release(connection, nobody)


def add_documents(connection: sql.Connection, job_id: str, first: int, inputs: Sequence[Input]) -> None:
    if rows := [{"job_id": job_id, "number": number, **vars(each)} for number, each in enumerate(inputs, first)]:
        connection.execute(documents.insert(), rows)


def repeated(connection: sql.Connection, tenant: str, key: str | None, request_digest: str) -> status.Job | None:
    if key is None:
        return None
    same_key = (jobs.c.tenant == tenant) & (jobs.c.idempotency_key == key)
    connection.execute(jobs.update().where(same_key, jobs.c.expires_at <= time.time()).values(idempotency_key=None))
    if not (job := connection.execute(jobs.select().where(same_key)).first()):
        return None
    if job.request_digest != request_digest:
        raise errors.ConflictError(
            f"That idempotency key was used for a different request ({job.id}); choose a new key.",
            code="idempotency_key_reused",
        )
    return describe(connection, tenant, job.id)


def check_room(connection: sql.Connection, terms: Terms, documents_left: int, limit: int | None) -> None:
    if terms.destination or limit is None:
        return
    if quota.used(connection, terms.tenant) + max(documents_left, 1) * _LEAST_RESULT_BYTES > limit:
        raise over_quota(limit)


def over_quota(limit: int) -> errors.TooLargeError:
    return errors.TooLargeError(
        f"The results do not fit your storage quota of {limit / MEGABYTE:g} MB; name a `destination`, or delete other "
        "jobs and files.",
        code="storage_quota",
        param="destination",
    )


def find(connection: sql.Connection, tenant: str, job_id: str, *, lock: bool = False) -> Row:
    wanted = jobs.select().where(jobs.c.id == job_id, _reachable(tenant))
    if _ID.fullmatch(job_id) and (job := connection.execute(wanted.with_for_update() if lock else wanted).first()):
        return job
    raise errors.NotFoundError("There is no such job; it may have expired or been deleted.", code="job_not_found")


def describe(connection: sql.Connection, tenant: str, job_id: str) -> status.Job:
    return progress.describe(find(connection, tenant, job_id), time.time(), staffed=_staffed(connection))


def search(
    connection: sql.Connection, tenant: str, *, having: status.Status | None, after: str | None, most: int
) -> status.JobList:
    """Newest first."""
    wanted = jobs.select().where(_reachable(tenant)).order_by(jobs.c.created_at.desc(), jobs.c.id.desc())
    if having:
        wanted = wanted.where(jobs.c.status == having)
    if after:
        last = find(connection, tenant, after)
        wanted = wanted.where(sql.tuple_(jobs.c.created_at, jobs.c.id) < (last.created_at, last.id))
    found, staffed = connection.execute(wanted.limit(most + 1)).all(), _staffed(connection)
    described = [progress.describe(job, time.time(), staffed=staffed) for job in found[:most]]
    return status.JobList(data=described, has_more=len(found) > most)


def pause(connection: sql.Connection, job: Row) -> None:
    _require(job, status.UNFINISHED, "only an unfinished job can be paused")
    _set(connection, job, status="paused", waiting=None)


def resume(connection: sql.Connection, job: Row) -> None:
    _require(job, status.UNFINISHED, "retry it to read what is missing")
    if job.status == "paused":
        _start_round(connection, job)


def cancel(connection: sql.Connection, job: Row) -> None:
    _require(job, (*status.UNFINISHED, "cancelled"), "there is nothing to cancel")
    if job.status != "cancelled":
        _set(connection, job, **progress.ending(Terms.model_validate_json(job.terms), "cancelled", time.time()))


def retry(connection: sql.Connection, job: Row) -> None:
    """Read the documents that failed or were never reached. Their pages that were read stay."""
    _require(job, ("paused", "partial", "failed", "cancelled"), "only a job that stopped short can be retried")
    if job.listed and job.documents_total and job.documents_done == job.documents_total:
        raise errors.ConflictError(
            "Every document has its result; to read those with failed pages again, submit the job again.",
            code="nothing_to_retry",
        )
    failed = (documents.c.job_id == job.id) & (documents.c.state == "failed")
    holes = pages.c.failed & (pages.c.job_id == job.id)
    holes &= pages.c.document.in_(sql.select(documents.c.number).where(failed))
    freed = sum(connection.scalars(pages.delete().where(holes).returning(pages.c.size)))
    quota.charge(connection, job.tenant, job.id, -freed)
    again = connection.scalar(sql.select(sql.func.sum(documents.c.pages_failed)).where(failed)) or 0
    connection.execute(documents.update().where(failed).values(state="left", error=None, pages_failed=0))
    _set(connection, job, documents_failed=0, documents_refused=0, pages_failed=job.pages_failed - int(again))
    _set(connection, job, listed=job.listed and job.documents_total > 0)
    _start_round(connection, job)


def delete(connection: sql.Connection, job: Row) -> None:
    """The job is then out of reach, and `erase` removes its rows."""
    _set(connection, job, status="deleted", expires_at=0, idempotency_key=None)


async def erase(storage: Storage, only: str | None = None) -> None:
    """Remove the jobs that are deleted or have expired, a short transaction at a time."""
    due = sql.select(jobs.c.id).where(jobs.c.expires_at <= time.time(), *([jobs.c.id == only] if only else []))
    for job_id in await storage.database.read(lambda connection: connection.scalars(due).all()):
        while await storage.database.write(_erase_some, job_id):
            pass
        await storage.files.purge()
        await storage.database.scrub()


def _erase_some(connection: sql.Connection, job_id: str) -> bool:
    is_due = (jobs.c.id == job_id) & (jobs.c.expires_at <= time.time())
    if not connection.execute(jobs.update().where(is_due).values(status="deleted", expires_at=0)).rowcount:
        return False
    for table, number in ((pages, pages.c.document), (documents, documents.c.number)):
        its_own = table.c.job_id == job_id
        some = sql.select(number).where(its_own).order_by(number).limit(_ERASED_AT_ONCE).subquery()
        if (last := connection.scalar(sql.select(sql.func.max(some.c[0])))) is not None:
            connection.execute(table.delete().where(its_own, number <= last))
            return True
    quota.refund(connection, job_id)
    files.release(connection, job_id)
    connection.execute(jobs.delete().where(jobs.c.id == job_id))
    return False


def _start_round(connection: sql.Connection, job: Row) -> None:
    fresh = {"error": None, "ended_at": None, "expires_at": None, "next_document": 0, "documents_out": 0}
    _set(connection, job, status="queued", round=job.round + 1, marks=[], **fresh)


def _set(connection: sql.Connection, job: Row, **values: object) -> None:
    connection.execute(jobs.update().where(jobs.c.id == job.id).values(values))


def _require(job: Row, allowed: Sequence[str], remedy: str) -> None:
    if job.status not in allowed:
        raise errors.ConflictError(f"The job's status is {job.status}; {remedy}.", code=f"job_{job.status}")


def _reachable(tenant: str) -> sql.ColumnElement[bool]:
    return (jobs.c.tenant == tenant) & (jobs.c.expires_at.is_(None) | (jobs.c.expires_at > time.time()))


def _staffed(connection: sql.Connection) -> bool:
    alive = sql.exists().where(~workers.c.left, workers.c.seen_at > time.time() - _WORKER_SEEN_SECONDS)
    return bool(connection.scalar(sql.select(alive)))
