"""What callers are told about a job."""

from typing import Literal

import pydantic

from ocrfleet_gateway import result
from ocrfleet_gateway.export.formats import Format

Status = Literal["queued", "running", "paused", "succeeded", "partial", "failed", "cancelled"]

ACTIVE = ("queued", "running")
UNFINISHED = (*ACTIVE, "paused")


class _Part(pydantic.BaseModel, use_attribute_docstrings=True):
    pass


class Counts(_Part):
    total: int
    done: int
    failed: int
    left: int
    exact: bool
    """False while `total` and `left` may still change: the source is being listed, or documents are unopened."""


class DocumentCounts(Counts):
    skipped: int
    """How many of `done` were unchanged since an earlier job, and were not read again."""


class Job(_Part):
    id: str
    object: Literal["job"] = "job"
    status: Status
    waiting: str | None
    """What holds the job up just now, such as a model that is starting."""
    error: result.Problem | None
    """What stopped the whole job. A document's own error is in the results."""
    model: str
    source: str | None
    destination: str | None
    formats: list[Format]
    documents: DocumentCounts
    pages: Counts
    pages_per_second: float | None
    """Over about the last minute."""
    seconds_left: int | None
    estimated_gpu_seconds: float
    """Used so far."""
    created_at: int
    ended_at: int | None
    expires_at: int | None
    """When the job and its results are erased. It is set once the job has ended; a destination's files stay."""
    keep_hours: float
    """How long after its end that is."""


class JobList(_Part):
    object: Literal["list"] = "list"
    data: list[Job]
    has_more: bool


class Deleted(_Part):
    id: str
    object: Literal["job"] = "job"
    deleted: Literal[True] = True


class Entry(_Part):
    """One line of the results, apart from its `result` or `error`."""

    index: int
    """The document's place in the job, from 0."""
    document: str
    """Its name, or its URL in a bucket."""
    skipped: bool = False
    outputs: dict[Format, str] | None = None
    """Its files in the destination."""
