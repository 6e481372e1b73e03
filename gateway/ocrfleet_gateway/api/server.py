"""Runs the API until it is told to stop, and then finishes what it has."""

import asyncio
import contextlib
import logging
import signal
import socket
from collections.abc import Iterator

import fastapi
import uvicorn

from ocrfleet_gateway import errors, runtime
from ocrfleet_gateway.api import app
from ocrfleet_gateway.api.access import Access
from ocrfleet_gateway.api.services import Services
from ocrfleet_gateway.settings import ClusterSettings, FleetSettings, LimitSettings, ServerSettings
from ocrfleet_gateway.storage import upkeep
from ocrfleet_gateway.tenants import Tenants

logger = logging.getLogger(__name__)

_CONNECTION_BACKLOG = 4096
# Longer than load balancers keep an idle connection, so that they never reuse one as it closes.
_KEEPALIVE_SECONDS = 75


async def serve(server: ServerSettings, fleet: FleetSettings, limits: LimitSettings, cluster: ClusterSettings) -> None:
    access, tenants = Access(server), Tenants(server.tenants)
    with listen(server.host, server.port) as listener:
        async with (
            runtime.start(fleet, limits, "serve", cluster) as pipeline,
            upkeep.start(server, pipeline.cache) as storage,
        ):
            http = HttpServer(app.create(Services(pipeline, access, storage, tenants, server)))
            for stop in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(stop, http.handle_exit, stop, None)
            logger.info("Serving on %s", address(listener))
            await http.serve([listener])


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise errors.InvalidRequestError(f"Cannot listen on {host}:{port} ({cause}); choose another.") from None


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class HttpServer(uvicorn.Server):
    def __init__(self, application: fastapi.FastAPI) -> None:
        config = uvicorn.Config(
            application,
            backlog=_CONNECTION_BACKLOG,
            timeout_keep_alive=_KEEPALIVE_SECONDS,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
        )
        super().__init__(config)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would raise the signal again once it had stopped, before the engines and workers were ended."""
        yield
