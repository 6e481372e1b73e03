"""The operator's one port: demand reports, probes and metrics."""

import hmac
import time

import pydantic
from aiohttp import web

from ocrfleet_crds import demand, telemetry, validation
from ocrfleet_operator.loop import Loop
from ocrfleet_operator.reconcile import Reconciler


def build(reconciler: Reconciler, loop: Loop, signals: telemetry.Telemetry, *, token: str | None) -> web.Application:
    expected = f"Bearer {token}".encode()

    async def receive_demand(request: web.Request) -> web.Response:
        presented = request.headers.get("Authorization", "").encode(errors="replace")
        if token and not hmac.compare_digest(presented, expected):
            return web.Response(status=401, text="Send the operator's OCRFLEET_OPERATOR_TOKEN as a bearer token.")
        # A web page can post a form to a port on loopback, but not JSON.
        if request.content_type != "application/json":
            return web.Response(status=415, text="Send the report as application/json.")
        try:
            report = demand.DemandReport.model_validate_json(await request.read())
        except pydantic.ValidationError as error:
            return web.Response(status=400, text=f"Not a demand report: {validation.explain(error.errors())}.")
        reply, has_risen = reconciler.receive(report, now=time.time())
        if has_risen:
            loop.wake()
        return web.json_response(text=reply.model_dump_json())

    async def liveness(_: web.Request) -> web.Response:
        return web.Response(status=200 if loop.is_alive else 503)

    async def readiness(_: web.Request) -> web.Response:
        return web.Response(status=200 if loop.has_passed else 503)

    async def scrape(_: web.Request) -> web.Response:
        return web.Response(body=signals.scrape(), headers={"Content-Type": telemetry.CONTENT_TYPE})

    app = web.Application()
    app.router.add_post(demand.PATH, receive_demand)
    app.router.add_get("/healthz", liveness)
    app.router.add_get("/readyz", readiness)
    app.router.add_get("/metrics", scrape)
    return app
