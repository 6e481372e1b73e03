"""Turns on logs, metrics and traces for this process. Only the program's own instruments record anything."""

import contextlib
from collections.abc import Iterator
from typing import Any

from opentelemetry import metrics, trace

from ocrfleet_crds import telemetry
from ocrfleet_gateway import errors
from ocrfleet_gateway.telemetry import instruments, logs


@contextlib.contextmanager
def start(service: str, log_level: str) -> Iterator[telemetry.Telemetry]:
    logs.set_up(log_level)
    with contextlib.ExitStack() as stack:
        try:
            started = stack.enter_context(telemetry.start(service))
        except ValueError as error:
            raise errors.InvalidOptionsError(str(error)) from None
        provider = _OursAlone(started)
        metrics.set_meter_provider(provider)
        trace.set_tracer_provider(provider)
        yield started


class _OursAlone(metrics.MeterProvider, trace.TracerProvider):
    """Libraries that find a global provider record URLs, queries and error messages, so they get nothing."""

    def __init__(self, started: telemetry.Telemetry) -> None:
        self._started = started

    def get_meter(self, name: str, *_: Any, **__: Any) -> metrics.Meter:
        return self._started.meter if name == instruments.SCOPE else metrics.NoOpMeter(name)

    def get_tracer(self, instrumenting_module_name: str, *_: Any, **__: Any) -> trace.Tracer:
        return self._started.tracer if instrumenting_module_name == instruments.SCOPE else trace.NoOpTracer()
