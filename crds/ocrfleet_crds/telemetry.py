"""Metrics, traces and JSON logs, set up the same way in the gateway and the operator.

Metrics can always be scraped. Nothing is sent anywhere unless the standard `OTEL_*` variables name an endpoint.
"""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Iterator
from importlib import metadata
from typing import Any

import prometheus_client
from opentelemetry import metrics, trace
from opentelemetry.exporter.prometheus import PrometheusMetricReader
from opentelemetry.sdk import resources
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import MetricReader, PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pythonjsonlogger.json import JsonFormatter

CONTENT_TYPE = prometheus_client.CONTENT_TYPE_PLAIN_0_0_4

_OTLP_EXPORTERS = {"grpc": "otlp_proto_grpc", "http/protobuf": "otlp_proto_http"}


@dataclasses.dataclass(frozen=True)
class Telemetry:
    meter: metrics.Meter
    tracer: trace.Tracer
    _registry: prometheus_client.CollectorRegistry

    def scrape(self) -> bytes:
        """The body of `/metrics`, in `CONTENT_TYPE`."""
        return prometheus_client.generate_latest(self._registry)


@contextlib.contextmanager
def start(service: str) -> Iterator[Telemetry]:
    """Sets no global provider, so several can live in one process. Leaving it sends what is still buffered."""
    resource = resources.Resource.create(
        {
            resources.SERVICE_NAME: os.environ.get("OTEL_SERVICE_NAME") or service,
            resources.SERVICE_VERSION: metadata.version("ocrfleet"),
        }
    )
    registry = prometheus_client.CollectorRegistry()
    prometheus_client.ProcessCollector(registry=registry)
    readers: list[MetricReader] = [PrometheusMetricReader(scope_info_enabled=False, registry=registry)]
    if exporter := _otlp_exporter("metrics"):
        readers.append(PeriodicExportingMetricReader(exporter))
    meters = MeterProvider(readers, resource, shutdown_on_exit=False)
    tracers = TracerProvider(resource=resource, shutdown_on_exit=False)
    if exporter := _otlp_exporter("traces"):
        tracers.add_span_processor(BatchSpanProcessor(exporter))
    try:
        yield Telemetry(meters.get_meter("ocrfleet"), tracers.get_tracer("ocrfleet"), registry)
    finally:
        tracers.shutdown()
        meters.shutdown()


def _otlp_exporter(signal: str) -> Any:
    def setting(name: str) -> str | None:
        return os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}") or os.environ.get(
            f"OTEL_EXPORTER_OTLP_{name}"
        )

    if not setting("ENDPOINT") or os.environ.get(f"OTEL_{signal.upper()}_EXPORTER") == "none":
        return None
    # Python's SDK and vLLM both default to gRPC, so one endpoint serves them all.
    protocol = setting("PROTOCOL") or "grpc"
    if protocol not in _OTLP_EXPORTERS:
        raise ValueError(f"OTEL_EXPORTER_OTLP_PROTOCOL is {protocol}: set it to {' or '.join(_OTLP_EXPORTERS)}.")
    [entry] = metadata.entry_points(group=f"opentelemetry_{signal}_exporter", name=_OTLP_EXPORTERS[protocol])
    return entry.load()()


def log_as_json(level: str = "info") -> logging.Handler:
    """One object a line on stderr, with the current trace's ids and whatever a call passes as `extra`."""
    handler = logging.StreamHandler()
    renamed = {"levelname": "level", "name": "logger"}
    handler.setFormatter(JsonFormatter(["levelname", "name", "message"], rename_fields=renamed, timestamp="time"))
    handler.addFilter(_add_trace_ids)
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    return handler


def _add_trace_ids(record: logging.LogRecord) -> bool:
    span = trace.get_current_span().get_span_context()
    if span.is_valid:
        record.trace_id = trace.format_trace_id(span.trace_id)
        record.span_id = trace.format_span_id(span.span_id)
    return True
