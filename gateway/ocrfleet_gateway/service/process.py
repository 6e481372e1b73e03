"""What a long-running process stands on, whether it is `ocrfleet serve` or `ocrfleet worker`."""

import asyncio
import contextlib
import dataclasses
import signal
from collections.abc import AsyncIterator, Iterator

from ocrfleet_gateway import errors, runtime, scratch
from ocrfleet_gateway.pipeline import Pipeline
from ocrfleet_gateway.service import gauges, internal_port
from ocrfleet_gateway.service.fetch import Fetcher
from ocrfleet_gateway.service.tenants import Tenants
from ocrfleet_gateway.settings import ClusterSettings, FleetSettings, LimitSettings, ServiceSettings
from ocrfleet_gateway.storage import upkeep
from ocrfleet_gateway.telemetry import sdk


@dataclasses.dataclass(frozen=True)
class Process:
    pipeline: Pipeline
    storage: upkeep.Storage
    tenants: Tenants
    fetcher: Fetcher
    stopping: asyncio.Event
    """Set by SIGTERM or Ctrl-C: take no more work, finish what there is, and leave."""


@contextlib.asynccontextmanager
async def start(
    name: str, settings: ServiceSettings, fleet: FleetSettings, limits: LimitSettings, cluster: ClusterSettings
) -> AsyncIterator[Process]:
    """It waits for no database, and in a cluster for no engine."""
    tenants, fetcher = Tenants(settings.tenants), Fetcher(settings, limits.documents.file_bytes)
    stopping = asyncio.Event()
    async with contextlib.AsyncExitStack() as stack:
        telemetry = stack.enter_context(sdk.start(name, settings.log_level))
        await stack.enter_async_context(fetcher)
        with _cluster_refusals() if cluster.namespace else contextlib.nullcontext():
            pipeline = await stack.enter_async_context(runtime.start(fleet, limits, "serve", cluster))
        storage = await stack.enter_async_context(upkeep.start(settings, pipeline.cache))
        stack.callback(asyncio.create_task(gauges.keep_current(pipeline.fleet, storage.database)).cancel)
        stack.callback(asyncio.create_task(scratch.keep_clear()).cancel)
        if (port := settings.internal_port) is not None:
            await stack.enter_async_context(internal_port.serve(settings.host, port, telemetry, stopping))
        _stop_on_signals(stopping)
        yield Process(pipeline, storage, tenants, fetcher, stopping)


@contextlib.contextmanager
def _cluster_refusals() -> Iterator[None]:
    # The Kubernetes client is slow to import, and only a cluster needs it.
    from ocrfleet_crds import kube

    try:
        yield
    except kube.ApiError as error:
        raise errors.UnavailableError(f"Cannot use --namespace. {str(error).rstrip('.')}.") from None


def _stop_on_signals(stopping: asyncio.Event) -> None:
    """Ctrl-C, pressed while work is being finished, cancels it."""
    loop, main = asyncio.get_running_loop(), asyncio.current_task()
    assert main
    loop.add_signal_handler(signal.SIGTERM, stopping.set)
    loop.add_signal_handler(signal.SIGINT, lambda: main.cancel() if stopping.is_set() else stopping.set())
