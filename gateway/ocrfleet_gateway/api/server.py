"""Runs the API until it is told to stop, and then finishes what it has."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Iterator

import uvicorn
from starlette import types

from ocrfleet_gateway.api import app
from ocrfleet_gateway.api.access import Access
from ocrfleet_gateway.api.observed import Observed
from ocrfleet_gateway.api.services import Services
from ocrfleet_gateway.api.throttle import Throttle
from ocrfleet_gateway.jobs import worker
from ocrfleet_gateway.service import listening, process
from ocrfleet_gateway.settings import ClusterSettings, FleetSettings, LimitSettings, ServerSettings

logger = logging.getLogger(__name__)

_CONNECTION_BACKLOG = 4096
# Longer than load balancers keep an idle connection, so that they never reuse one as it closes.
_KEEPALIVE_SECONDS = 75


async def serve(server: ServerSettings, fleet: FleetSettings, limits: LimitSettings, cluster: ClusterSettings) -> None:
    access = Access(server)
    with listening.listen(server.host, server.port) as listener:
        async with process.start("ocrfleet-gateway", server, fleet, limits, cluster) as running:
            for name in sorted(running.tenants.names - access.tenants):
                logger.warning("%s sets limits for %s, and no key belongs to that tenant.", server.tenants, name)
            services = Services(**vars(running), settings=server, access=access, throttle=Throttle(running.tenants))
            http = HttpServer(Observed(app.create(services)))
            async with worker.running(running, server) if server.job_worker else contextlib.nullcontext():
                logger.info("Serving on %s", listening.address(listener))
                await http.serve_until(running.stopping, listener)


class HttpServer(uvicorn.Server):
    def __init__(self, application: types.ASGIApp) -> None:
        config = uvicorn.Config(
            application,
            backlog=_CONNECTION_BACKLOG,
            timeout_keep_alive=_KEEPALIVE_SECONDS,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
        )
        super().__init__(config)

    async def serve_until(self, stopping: asyncio.Event, listener: socket.socket) -> None:
        async def stop() -> None:
            await stopping.wait()
            logger.info("Stopping, once the requests under way (%d) have ended.", len(self.server_state.tasks))
            self.should_exit = True

        stopper = asyncio.create_task(stop())
        try:
            await self.serve([listener])
        finally:
            stopper.cancel()
            # Any that are left were told not to wait. Hanging up on them cancels their work.
            for connection in list(self.server_state.connections):
                connection.transport.abort()

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would raise the signal again once it had stopped, before the engines and workers were ended."""
        yield
