"""Gives each request an id, a span, a measurement and a log line.

They name the route and never the path or the query, which hold file ids, names and signatures.
"""

import contextlib
import logging
import re
import time
import uuid

from opentelemetry import trace
from opentelemetry.trace.propagation import tracecontext
from starlette import datastructures, types

from ocrfleet_gateway.telemetry import instruments, logs, spans

logger = logging.getLogger(__name__)

_PROBES = ("/healthz", "/readyz")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_REQUEST_ID = re.compile(r"[\w.-]{8,128}", re.ASCII)
# Not the global propagator, which would pass a caller's baggage on to the engines.
_parents = tracecontext.TraceContextTextMapPropagator()


class Observed:
    def __init__(self, app: types.ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: types.Scope, receive: types.Receive, send: types.Send) -> None:
        if scope["type"] != "http" or scope["path"] in _PROBES:
            return await self._app(scope, receive, send)
        headers = datastructures.Headers(scope=scope)
        given = headers.get("x-request-id", "")
        request = logs.Request(given if _REQUEST_ID.fullmatch(given) else uuid.uuid4().hex)
        started_at, status = time.monotonic(), 499

        async def send_with_id(message: types.Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request.id.encode())]
            await send(message)

        token = logs.request.set(request)
        with instruments.tracer.start_as_current_span("HTTP", _parents.extract(headers), trace.SpanKind.SERVER) as span:
            try:
                # Starlette raises an unexpected error again after `failures` has logged and answered it.
                with contextlib.suppress(Exception):
                    await self._app(scope, receive, send_with_id)
            finally:
                _record(scope, request, span, status, time.monotonic() - started_at)
                logs.request.reset(token)


def _record(scope: types.Scope, request: logs.Request, span: trace.Span, status: int, seconds: float) -> None:
    method = scope["method"] if scope["method"] in _METHODS else "OTHER"
    route = getattr(scope.get("route"), "path", "unknown")
    span.update_name(f"{method} {route}")
    span.set_attributes(
        {
            "http.request.method": method,
            "http.route": route,
            "http.response.status_code": status,
            "request_id": request.id,
            "tenant": request.tenant,
            "pages": request.pages,
        }
    )
    # A stream fails after its 200.
    if status >= 500 or (status == 200 and request.code != "none"):
        spans.fail(span, request.code)
    facts: dict[str, str | int] = {"method": method, "route": route, "status": status, "code": request.code}
    instruments.request_duration.record(seconds, {**facts, "tenant": request.tenant})
    more = {"pages": request.pages, "seconds": round(seconds, 4)}
    logger.info("%s %s %d in %.2f s", method, route, status, seconds, extra=facts | more)
