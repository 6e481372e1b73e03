"""What a job's counters mean: how much is left, how fast it goes, and whether it has ended. All pure."""

import math
from collections.abc import Sequence
from typing import Any

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.jobs import status
from ocrfleet_gateway.jobs.tables import Row
from ocrfleet_gateway.jobs.terms import Terms

Marks = Sequence[Sequence[float]]

_MARK_SECONDS = 15
_MARKS_KEPT = 4
# Idle workers do not report, and need a moment to see a job.
_NOTICED_SECONDS = 3


def pages_per_document(job: Row) -> float | None:
    return job.pages_total / job.documents_opened if job.documents_opened else None


def pages_expected(job: Row) -> int:
    """Documents not yet opened are taken to be like the others."""
    return int(job.pages_total) + math.ceil(_unopened(job) * (pages_per_document(job) or 1))


def pages_left(job: Row) -> int:
    return pages_expected(job) - _pages_ended(job)


def marked(job: Row, now: float) -> Marks:
    if job.marks and now - job.marks[-1][0] < _MARK_SECONDS:
        return list(job.marks)
    return [*job.marks, [now, _pages_ended(job)]][-_MARKS_KEPT:]


def outcome(job: Row) -> status.Status | None:
    """None while there is work left."""
    if not job.listed or _documents_left(job):
        return None
    if not job.documents_done:
        return "failed"
    return "partial" if job.documents_failed or job.pages_failed else "succeeded"


def ending(terms: Terms, how: status.Status, now: float, error: errors.OcrError | None = None) -> dict[str, Any]:
    """The columns of a job that ends."""
    problem = error and result.Problem.of(error).model_dump_json()
    return {"status": how, "error": problem, "waiting": None, "ended_at": now, "expires_at": now + terms.keep_seconds}


def describe(job: Row, now: float, *, staffed: bool) -> status.Job:
    terms = Terms.model_validate_json(job.terms)
    rate = None
    if job.status == "running" and job.marks and now > job.marks[0][0]:
        rate = (_pages_ended(job) - job.marks[0][1]) / (now - job.marks[0][0])
    unstaffed = job.status in status.ACTIVE and not staffed and now - job.created_at > _NOTICED_SECONDS
    return status.Job(
        id=job.id,
        status=job.status,
        waiting="No job worker is running." if unstaffed else job.waiting,
        error=result.Problem.model_validate_json(job.error) if job.error else None,
        model=terms.options.model,
        source=terms.source,
        destination=terms.destination,
        formats=terms.formats,
        documents=status.DocumentCounts(
            total=job.documents_total,
            done=job.documents_done,
            skipped=job.documents_skipped,
            failed=job.documents_failed,
            left=_documents_left(job),
            exact=job.listed,
        ),
        pages=status.Counts(
            total=pages_expected(job),
            done=job.pages_done,
            failed=job.pages_failed,
            left=pages_left(job),
            exact=job.listed and not _unopened(job),
        ),
        pages_per_second=rate and round(rate, 2),
        seconds_left=math.ceil(pages_left(job) / rate) if rate and job.listed else None,
        estimated_gpu_seconds=round(job.gpu_seconds, 3),
        created_at=int(job.created_at),
        ended_at=job.ended_at and int(job.ended_at),
        expires_at=job.expires_at and int(job.expires_at),
        keep_hours=terms.keep_seconds / 3600,
    )


def _unopened(job: Row) -> int:
    return int(job.documents_total - job.documents_opened - job.documents_refused)


def _documents_left(job: Row) -> int:
    return int(job.documents_total - job.documents_done - job.documents_failed)


def _pages_ended(job: Row) -> int:
    return int(job.pages_done + job.pages_failed)
