"""The embedded engine's HTTP server.

A caller that hangs up stops its page. On SIGTERM the port closes and the pages in hand are finished.
"""

import asyncio
import os
import time

import orjson
from aiohttp import web

from ocrfleet_crds import catalog
from ocrfleet_gateway import errors
from ocrfleet_gateway.embedded import engine, protocol
from ocrfleet_gateway.embedded.lines import Word

MAX_BODY_BYTES = 64 * 2**20
"""An uncompressed 5-megapixel page is 20 MB in base64."""
DRAIN_SECONDS = 120
HEARTBEAT_SECONDS = 2
"""Text comes only once the whole page is read. Until then, empty chunks tell a slow page from a dead engine."""


def serve(host: str, port: int) -> None:
    """Run until SIGTERM or Ctrl-C."""
    app = application(engine.Engine())
    try:
        web.run_app(
            app, host=host, port=port, handler_cancellation=True, shutdown_timeout=DRAIN_SECONDS, access_log=None,
            print=None,
        )  # fmt: skip
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise errors.UnavailableError(f"Cannot listen on {host}:{port} ({cause}); choose another.") from None


def application(reader: engine.Engine) -> web.Application:
    routes = _Routes(reader)
    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app.router.add_get("/health", routes.health)
    app.router.add_get("/v1/models", routes.models)
    app.router.add_post("/v1/chat/completions", routes.complete)
    return app


class _Routes:
    def __init__(self, reader: engine.Engine):
        self._engine = reader
        self._started = int(time.time())
        # Pages beyond these wait undecoded, which bounds memory.
        self._slots = asyncio.Semaphore(reader.threads)

    async def health(self, _: web.Request) -> web.Response:
        return web.Response()

    async def models(self, _: web.Request) -> web.Response:
        name = catalog.EMBEDDED
        model = {"id": name, "object": "model", "created": self._started, "owned_by": "ocrfleet", "root": name}
        return web.json_response({"object": "list", "data": [model]})

    async def complete(self, http: web.Request) -> web.StreamResponse:
        try:
            request = protocol.parse(await _body(http))
            # Decoded here only to refuse a bad image before a stream has begun.
            await asyncio.to_thread(_check, request)
        except protocol.RefusalError as refusal:
            return web.json_response(refusal.body, status=refusal.status)
        reply = protocol.Reply(request)
        if not request.stream:
            return web.json_response(reply.whole(await self._read(request)))

        response = web.StreamResponse(headers={"Content-Type": "text/event-stream; charset=utf-8"})
        reading = asyncio.create_task(self._read(request))
        try:
            await response.prepare(http)
            await response.write(_event(reply.opening()))
            while not reading.done():
                steps = self._engine.steps
                await asyncio.wait([reading], timeout=HEARTBEAT_SECONDS)
                if self._engine.steps > steps:
                    await response.write(_event(reply.still_working()))
            await response.write(b"".join(map(_event, reply.chunks(reading.result()))) + b"data: [DONE]\n\n")
        except ConnectionResetError:
            pass
        finally:
            reading.cancel()
        return response

    async def _read(self, request: protocol.Request) -> list[Word]:
        async with self._slots:
            page = await self._engine.run(protocol.pixels, request.image_urls[0])
            return await self._engine.read(page, grounding=request.grounding)


async def _body(http: web.Request) -> bytes:
    try:
        return await http.read()
    except web.HTTPRequestEntityTooLarge:
        raise protocol.RefusalError(
            f"The request is over {MAX_BODY_BYTES >> 20} MB; send a smaller image.", status=413
        ) from None


def _check(request: protocol.Request) -> None:
    protocol.pixels(request.image_urls[0])


def _event(chunk: protocol.Json) -> bytes:
    return b"data: " + orjson.dumps(chunk) + b"\n\n"
