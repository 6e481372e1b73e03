import asyncio
import json
import logging
import os

import pytest
from aiohttp import test_utils, web

from ocrfleet_crds import telemetry


@pytest.fixture(autouse=True)
def _no_inherited_endpoint(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)


def _work():
    with telemetry.start("ocrfleet-test") as signals, signals.tracer.start_as_current_span("a-span"):
        signals.meter.create_counter("ocrfleet.pages").add(3)
        return signals.scrape().decode()


def test_metrics_can_be_scraped_with_nothing_configured():
    assert "ocrfleet_pages_total 3.0" in _work()


@pytest.mark.parametrize(("metrics", "paths"), [("otlp", {"/v1/traces", "/v1/metrics"}), ("none", {"/v1/traces"})])
async def test_the_standard_variables_send_signals_to_a_collector(monkeypatch, metrics, paths):
    received = {}

    async def collect(request):
        received[request.path] = await request.read()
        return web.Response()

    app = web.Application()
    app.router.add_post("/v1/{signal}", collect)
    async with test_utils.TestServer(app) as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", str(collector.make_url("/")))
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf")
        monkeypatch.setenv("OTEL_METRICS_EXPORTER", metrics)
        await asyncio.to_thread(_work)

    assert received.keys() == paths
    assert all(b"ocrfleet-test" in body for body in received.values())


def test_a_log_line_is_json_with_its_extras_and_trace(capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    monkeypatch.setattr(logging, "captureWarnings", lambda _: None)
    telemetry.log_as_json("warning")
    with telemetry.start("test") as signals, signals.tracer.start_as_current_span("work") as span:
        logging.getLogger("part").warning("two\nlines", extra={"model": "small"})

    [line] = capsys.readouterr().err.splitlines()
    trace_id = f"{span.get_span_context().trace_id:032x}"
    expected = {"level": "WARNING", "logger": "part", "message": "two\nlines", "model": "small", "trace_id": trace_id}
    assert expected.items() <= json.loads(line).items()
