"""The tracer, and the metrics that requests and pages produce. They do nothing until an SDK is set up."""

from opentelemetry import metrics

from ocrfleet_gateway.telemetry import spans

SCOPE = "ocrfleet"

tracer = spans.Tracer(SCOPE)
meter = metrics.get_meter(SCOPE)

SECONDS_BUCKETS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320)

request_duration = meter.create_histogram(
    "ocrfleet.request.duration",
    unit="s",
    description="From a request's headers to the end of its answer.",
    explicit_bucket_boundaries_advisory=SECONDS_BUCKETS,
)
pages = meter.create_counter("ocrfleet.pages", description="Pages that ended, by status.")
page_duration = meter.create_histogram(
    "ocrfleet.page.duration",
    unit="s",
    description="From the start of a page's inspection to its result.",
    explicit_bucket_boundaries_advisory=SECONDS_BUCKETS,
)
queue_wait = meter.create_histogram(
    "ocrfleet.queue.wait",
    unit="s",
    description="Time that an image waited for a slot on an engine.",
    explicit_bucket_boundaries_advisory=SECONDS_BUCKETS,
)
output_tokens = meter.create_counter("ocrfleet.output_tokens", description="Tokens that engines generated.")
gpu_time = meter.create_counter("ocrfleet.estimated_gpu", unit="s", description="Estimated GPU time of all readings.")
escalations = meter.create_counter("ocrfleet.escalations", description="Pages read again, by ladder step.")
page_failures = meter.create_counter("ocrfleet.page.failures", description="Pages that failed, by error code.")
engine_faults = meter.create_counter("ocrfleet.engine.faults", description="Engine calls that failed and were retried.")
cache_hits = meter.create_counter("ocrfleet.cache.hits", description="Pages answered from the cache.")
