"""When passes run: every second, and at once when something has changed or demand has risen."""

import asyncio
import contextlib
import logging
import time
from typing import NoReturn

from ocrfleet_crds import demand, kube
from ocrfleet_operator.metrics import Metrics
from ocrfleet_operator.reconcile import Reconciler

log = logging.getLogger(__name__)

RELIST_SECONDS = 30
_RETRY_SECONDS = 2
# Lets a flurry of events share one pass.
_REST_SECONDS = 0.1
# Longer than a pass over a hundred models in which every call times out.
STUCK_SECONDS = 600


class Loop:
    def __init__(self, reconciler: Reconciler, metrics: Metrics):
        self._reconciler = reconciler
        self._metrics = metrics
        self._woken = asyncio.Event()
        self._turned_at = time.monotonic()
        self.has_passed = False

    @property
    def is_alive(self) -> bool:
        """An API server that is away does not count against it: a restart would not bring that back."""
        return time.monotonic() - self._turned_at < STUCK_SECONDS

    def wake(self) -> None:
        self._woken.set()

    def note_event(self, kind: kube.Kind, raw: kube.Object, *, deleted: bool) -> None:
        self._reconciler.store.put(kind, raw, deleted=deleted)
        self.wake()

    async def run(self) -> NoReturn:
        relist_at = 0.0
        while True:
            self._woken.clear()
            self._turned_at = time.monotonic()
            try:
                if self._turned_at >= relist_at:
                    await self._reconciler.relist()
                    relist_at = self._turned_at + RELIST_SECONDS
                await self._reconciler.run_pass(now=time.time())
                self._metrics.pass_duration.record(time.monotonic() - self._turned_at)
                self.has_passed = True
            except kube.ApiError as error:
                log.warning("Could not list the namespace: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)
            await asyncio.sleep(_REST_SECONDS)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), demand.INTERVAL_SECONDS - _REST_SECONDS)
