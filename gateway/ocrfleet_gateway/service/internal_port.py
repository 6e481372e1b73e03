"""The port for Prometheus and the kubelet. Metrics name tenants, so it is kept apart from the API."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator

from aiohttp import web

from ocrfleet_crds import telemetry
from ocrfleet_gateway.service import listening

logger = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def serve(host: str, port: int, source: telemetry.Telemetry, stopping: asyncio.Event) -> AsyncIterator[None]:
    async def scrape(_: web.Request) -> web.Response:
        body = await asyncio.to_thread(source.scrape)
        return web.Response(body=body, headers={"Content-Type": telemetry.CONTENT_TYPE})

    async def alive(_: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def ready(request: web.Request) -> web.Response:
        return web.json_response({"status": "stopping"}, status=503) if stopping.is_set() else await alive(request)

    app = web.Application()
    app.add_routes([web.get("/metrics", scrape), web.get("/healthz", alive), web.get("/readyz", ready)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        listener = listening.listen(host, port)
        await web.SockSite(runner, listener).start()
        logger.info("Metrics on %s", listening.address(listener))
        yield
    finally:
        await runner.cleanup()
