"""Gets one image read: waits for a slot, calls the engine, and tries elsewhere when that one fails."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from opentelemetry import trace

from ocrfleet_gateway import errors, reading
from ocrfleet_gateway.fleet import client, request
from ocrfleet_gateway.fleet.pool import Pool
from ocrfleet_gateway.fleet.queue import Claim
from ocrfleet_gateway.pages.raster import Tile
from ocrfleet_gateway.telemetry import instruments

logger = logging.getLogger(__name__)

# Enough for a rollout that takes several pods from under a page; few enough that a page which crashes engines stops.
_MOST_FAULTS = 4


async def read_image(
    engines: client.EngineClient,
    pool: Pool,
    claim: Claim,
    prompt: request.Prompt,
    *,
    tile: Callable[[], Awaitable[Tile]],
    loop_watch: Callable[[], Callable[[str], bool]],
) -> reading.Completion:
    """`tile` is called once there is a slot, and `loop_watch` once for each try."""
    clock = asyncio.get_running_loop().time
    labels = {"model": prompt.model.name, "resource": pool.source.name}
    faults = 0
    while True:
        async with contextlib.AsyncExitStack() as held:
            queued_at = clock()
            with instruments.tracer.start_as_current_span("queue", attributes=labels):
                engine = await held.enter_async_context(pool.slot(claim))
            instruments.queue_wait.record(clock() - queued_at, {**labels, "tenant": claim.claimant.tenant})
            image = await tile()
            started_at, in_flight = clock(), engine.in_flight
            try:
                with instruments.tracer.start_as_current_span("engine", kind=trace.SpanKind.CLIENT, attributes=labels):
                    completion = await engines.complete(engine, prompt, image, loop_watch())
            except client.EngineFaultError as fault:
                if engine.fault is None:
                    logger.warning("Engine %s is set aside: %s", engine.address, fault)
                pool.set_aside(engine, str(fault), silent=fault.silent)
                instruments.engine_faults.add(1, labels)
                claim.avoid.add(engine)
                faults += fault.reached
                if faults == _MOST_FAULTS:
                    message = f"The engine for {prompt.model.name} failed {faults} times on this page: {fault}."
                    raise errors.UnavailableError(message, code="engine_failed", retry_after=30) from None
            else:
                pool.observe(claim, seconds=clock() - started_at, in_flight=min(in_flight, engine.in_flight))
                return completion
