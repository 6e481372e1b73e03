"""Makes a gateway or a job worker part of a cluster for as long as it runs."""

import asyncio
import contextlib
import functools
import logging
from collections.abc import AsyncIterator, Awaitable, Callable

from ocrfleet_crds import kube, labels
from ocrfleet_gateway.cluster import discovery, mirror, reporter
from ocrfleet_gateway.fleet.fleet import Fleet

log = logging.getLogger(__name__)

# A new gateway should know the models before its first request, but has to start without the API server too.
FIRST_LIST_SECONDS = 5


@contextlib.asynccontextmanager
async def join(
    fleet: Fleet, *, namespace: str, operator_url: str | None, token: str | None, sender: str
) -> AsyncIterator[None]:
    """Keep `fleet` in step with the namespace, and report its demand. `sender` must be this pod's name."""
    async with kube.connect(namespace) as api:
        view = _View(api, fleet)
        duties: list[Callable[[], Awaitable[None]]] = [view.publish, *(each.run for each in view.mirrors)]
        if operator_url:
            duties.append(functools.partial(reporter.run, fleet, operator_url=operator_url, token=token, sender=sender))
        tasks = [asyncio.create_task(_persist(duty)) for duty in duties]
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(view.published.wait(), FIRST_LIST_SECONDS)
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


class _View:
    def __init__(self, api: kube.Api, fleet: Fleet):
        self.published = asyncio.Event()
        self._fleet = fleet
        self._changed = asyncio.Event()
        self.mirrors = (
            mirror.Mirror(api, kube.OCR_MODEL, "", on_change=self._changed.set),
            mirror.Mirror(api, kube.OCR_POLICY, "", on_change=self._changed.set),
            mirror.Mirror(api, kube.ENDPOINT_SLICE, labels.MODEL, on_change=self._changed.set),
        )
        self._namespace = api.namespace
        fleet.vacancy = "The gateway has not reached the Kubernetes API server yet; try again shortly."

    async def publish(self) -> None:
        models, policies, slices = self.mirrors
        while await self._changed.wait():
            self._changed.clear()
            # With models and no policies, a request would be routed by a built-in one that the namespace overrides.
            if all(each.is_loaded for each in self.mirrors):
                self._fleet.set_policies(discovery.policies(policies.objects.values()))
                self._fleet.set_pools(discovery.pools(models.objects.values(), slices.objects.values()))
                self._fleet.vacancy = f"There is no model to read with; apply an OCRModel in {self._namespace}."
                self.published.set()


async def _persist(duty: Callable[[], Awaitable[None]]) -> None:
    """A task that died unnoticed would leave a healthy-looking gateway with a frozen view of the cluster."""
    while True:
        try:
            await duty()
        except Exception:
            log.exception("A cluster task failed, and is started again")
            await asyncio.sleep(mirror.RETRY_SECONDS)
