"""How things stand now: the queues, the engines and the database."""

import asyncio
import functools
from collections.abc import Iterable, Iterator

from opentelemetry import metrics

from ocrfleet_gateway.fleet.fleet import Fleet
from ocrfleet_gateway.storage.database import Database
from ocrfleet_gateway.telemetry import instruments

_REFRESH_SECONDS = 1
_GAUGES = {
    "ocrfleet.queue.pages": "Accepted pages that are waiting or being read.",
    "ocrfleet.engines": "Engines that this process can send pages to.",
    "ocrfleet.database.up": "1 if the last transaction got through.",
}


async def keep_current(fleet: Fleet, database: Database) -> None:
    """Exporters collect on other threads, and the fleet belongs to this one, so they are given a copy."""
    latest: list[tuple[str, metrics.Observation]] = []

    def observe(wanted: str, _: metrics.CallbackOptions) -> Iterable[metrics.Observation]:
        return [observation for name, observation in latest if name == wanted]

    for name, description in _GAUGES.items():
        instruments.meter.create_observable_gauge(name, [functools.partial(observe, name)], description=description)
    while True:
        latest = list(_observations(fleet, database))
        await asyncio.sleep(_REFRESH_SECONDS)


def _observations(fleet: Fleet, database: Database) -> Iterator[tuple[str, metrics.Observation]]:
    yield "ocrfleet.database.up", metrics.Observation(int(database.reachable))
    for name, demand in fleet.demand().items():
        pool = fleet.pools[name]
        labels = {"model": pool.source.spec.entry.name, "resource": name}
        yield "ocrfleet.engines", metrics.Observation(pool.healthy_engines, labels)
        yield "ocrfleet.queue.pages", metrics.Observation(demand.waiting_pages, {**labels, "state": "waiting"})
        yield "ocrfleet.queue.pages", metrics.Observation(demand.running_pages, {**labels, "state": "running"})
