"""Which errors a job waits out, and for how long."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ocrfleet_gateway import errors
from ocrfleet_gateway.jobs.active import Job

T = TypeVar("T")

# Never a document's fault, so there is no end to the wait.
_OUTAGES = {
    "model_starting", "no_engine", "engine_unreachable", "model_not_found", "unmeetable_policy", "queue_full",
    "database_unavailable", "shutting_down",
}  # fmt: skip
# Hardly ever its fault, however well the engines are doing.
_SLOW_TO_MEND = {"bucket_unavailable", "disk_full", "no_renderer"}
_LONGEST_PAUSE_SECONDS = 30
_OUTAGE_PAUSE_SECONDS = 2
# An engine's error may be an outage, or one page that breaks every engine. How the job's other pages do tells which.
_TRIES_WHILE_OTHERS_SUCCEED, _TRIES_ALONE, _TRIES_FOR_AN_HOUR = 4, 7, 120


async def attempt(job: Job, work: Callable[[], Awaitable[T]], size: Callable[[], int] = lambda: 1) -> T:
    """Raises the last error when it is lasting, or has been tried enough. `size` is how many pages met it."""
    spent, pause, counted, read = 0.0, 1, 0, job.routed.total()
    try:
        while True:
            try:
                return await work()
            except errors.OcrError as error:
                job.failing, counted = job.failing - counted + size(), size()
                spent += _cost(error, others_succeeded=job.routed.total() > read, alone=job.failing == 1)
                if spent >= 1:
                    raise
                job.setback, read = error.message, job.routed.total()
                await asyncio.sleep(min(pause, _OUTAGE_PAUSE_SECONDS) if error.code in _OUTAGES else pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
    finally:
        job.failing -= counted
        if not job.failing:
            job.setback = None


def _cost(error: errors.OcrError, *, others_succeeded: bool, alone: bool) -> float:
    """The part of the patience that one try uses up."""
    if error.code in _OUTAGES:
        return 0
    if error.code in _SLOW_TO_MEND:
        return 1 / _TRIES_FOR_AN_HOUR
    if not isinstance(error, errors.UnavailableError) and error.code != "fetch_unavailable":
        return 1
    if others_succeeded or error.code == "fetch_unavailable":
        return 1 / _TRIES_WHILE_OTHERS_SUCCEED
    return 1 / (_TRIES_ALONE if alone else _TRIES_FOR_AN_HOUR)
