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
_LONGEST_PAUSE_SECONDS = 30
_OUTAGE_PAUSE_SECONDS = 2
# Other passing errors may be an outage too, or one page that breaks every engine that it is sent to.
_TRIES_WHILE_OTHERS_SUCCEED, _TRIES_ALONE, _TRIES_WHILE_ALL_FAIL = 4, 7, 120


class Patience:
    """One for each worker, since what tells an outage from a bad document is how the others are doing."""

    def __init__(self) -> None:
        self.successes = 0
        self._failing = 0

    async def attempt(self, job: Job, work: Callable[[], Awaitable[T]], size: Callable[[], int] = lambda: 1) -> T:
        """Raises the last error when it is lasting, or has been tried enough. `size` is how many pages met it."""
        spent, pause, counted, successes = 0.0, 1, 0, self.successes
        try:
            while True:
                try:
                    return await work()
                except errors.OcrError as error:
                    self._failing, counted = self._failing - counted + size(), size()
                    spent += self._cost(error, others_succeeded=self.successes > successes)
                    if spent >= 1:
                        raise
                    job.setback, successes = error.message, self.successes
                    await asyncio.sleep(min(pause, _OUTAGE_PAUSE_SECONDS) if error.code in _OUTAGES else pause)
                    pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        finally:
            self._failing -= counted
            if counted and not self._failing:
                job.setback = None

    def _cost(self, error: errors.OcrError, *, others_succeeded: bool) -> float:
        if error.code in _OUTAGES:
            return 0
        if not isinstance(error, errors.UnavailableError) and error.code != "fetch_unavailable":
            return 1
        if others_succeeded or error.code == "fetch_unavailable":
            return 1 / _TRIES_WHILE_OTHERS_SUCCEED
        return 1 / (_TRIES_ALONE if self._failing == 1 else _TRIES_WHILE_ALL_FAIL)
