"""Spans that say what kind of error ended them, and never its message, which may quote a document."""

import contextlib
from collections.abc import Iterator

from opentelemetry import context as contexts
from opentelemetry import trace
from opentelemetry.util.types import Attributes

from ocrfleet_gateway import errors


class Tracer:
    def __init__(self, name: str) -> None:
        self._tracer = trace.get_tracer(name)

    @contextlib.contextmanager
    def start_as_current_span(
        self,
        name: str,
        context: contexts.Context | None = None,
        kind: trace.SpanKind = trace.SpanKind.INTERNAL,
        attributes: Attributes = None,
    ) -> Iterator[trace.Span]:
        span = self._tracer.start_span(name, context, kind, attributes)
        token = contexts.attach(trace.set_span_in_context(span, context))
        try:
            yield span
        except Exception as error:
            fail(span, error.code if isinstance(error, errors.OcrError) else type(error).__name__)
            raise
        finally:
            contexts.detach(token)
            span.end()


def fail(span: trace.Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)
