"""One gateway is put through good and bad requests and stopped. The tests look at all that it gave out."""

import io
import json
import types

import pikepdf
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client import parser

from tests.support import marked, service
from tests.support.programs import Gateway, inline
from tests.support.scripted_engine import Answer, ScriptedEngine, perfect

TRACE_ID, CALLERS_SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
PASSWORD, WRONG_KEY, PRIVATE = "password-jasper", "key-obsidian", "tourmaline"
LOOPS, REFUSED, FAULTS = 3, 4, 5


def locked(pdf):
    file = io.BytesIO()
    pikepdf.open(io.BytesIO(pdf)).save(file, encryption=pikepdf.Encryption(user=PASSWORD, owner=PASSWORD))
    return file.getvalue()


def script(engine, call):
    is_first = engine.numbers.count(call.number) == 1
    if call.number == LOOPS and is_first:
        return Answer(perfect(call) + f" {PRIVATE} again" * 2000)
    if call.number == REFUSED:
        return Answer(f"Cannot read {PRIVATE}", status=400)
    if call.number == FAULTS and is_first:
        return Answer(raw=f"data: {{{PRIVATE}\n\n".encode())
    return Answer()


def exercise(gateway, site):
    """Returns the secrets that the gateway itself made up."""

    def read(document, status, **options):
        assert service.read(gateway, document, "ours", **options).status_code == status

    traced = {"traceparent": f"00-{TRACE_ID}-{CALLERS_SPAN}-01", "X-Request-Id": "from-the-proxy", "baggage": "a=b"}
    body = {"document": inline(marked.pdf([1, 2]))}
    answer = gateway.http.post("/v1/ocr", json=body, headers=traced | service.as_tenant("ours"))
    assert (answer.status_code, answer.headers["X-Request-Id"]) == (200, "from-the-proxy")
    read(inline(marked.pdf([LOOPS])), 200)
    read(inline(marked.pdf([REFUSED])), 422)
    read(inline(marked.pdf([REFUSED])), 200, stream=True)
    read(inline(marked.pdf([FAULTS])), 200)
    read(inline(locked(marked.pdf([1]))), 200, password=PASSWORD)
    read(inline(locked(marked.pdf([1]))), 422, password=f"{PASSWORD}-mistyped")
    read(inline(PRIVATE.encode()), 415, password=PASSWORD)
    read(inline(marked.pdf([1])), 404, model=PRIVATE)
    read({"document_url": f"{site.url}/{PRIVATE}.pdf?token={WRONG_KEY}"}, 400)

    ours = service.as_tenant("ours")
    gateway.http.post("/v1/ocr", content=f'{{"password": "{PASSWORD}" {PRIVATE}', headers=ours)
    gateway.http.get("/v1/models", headers={"Authorization": f"Bearer {WRONG_KEY}"})
    gateway.http.get(f"/{PRIVATE}?key={WRONG_KEY}")
    gateway.http.get(f"/v1/files?search={PRIVATE}&page={PRIVATE}", headers=ours)
    file_id = service.upload(gateway, marked.pdf([6]), "ours", f"{PRIVATE}.pdf").json()["id"]
    url = gateway.http.get(f"/v1/files/{file_id}/url", headers=ours).json()["url"]
    assert gateway.http.get(url).status_code == 200
    read({"document_url": url}, 200)
    return [url.rpartition("=")[2]]


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    keys = service.keys_file(tmp_path_factory.mktemp("keys"), "ours")
    with ScriptedEngine() as engine, service.Site() as receiver, service.Site() as site:
        engine.script = lambda call: script(engine, call)
        receiver.pages = {"/v1/traces": b"", "/v1/metrics": b""}
        options = ("--api-keys", keys, "--fetch-hosts", site.host, "--internal-port", 0, "--log-level", "debug")
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url, "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf"}
        with Gateway("--backend", engine.url, "--render-workers", 1, *options, env=env) as gateway:
            secrets = exercise(gateway, site)
            scraped = service.internal(gateway, "/metrics").text
            gateway.process.terminate()
            assert gateway.process.wait(60) == 0
            log = gateway.log
    batches = [ExportTraceServiceRequest.FromString(sent.body) for sent in receiver.requests if "traces" in sent.path]
    return types.SimpleNamespace(
        log=log,
        scraped=scraped,
        secrets=secrets,
        calls=engine.calls,
        exported=b"".join(sent.body for sent in receiver.requests),
        spans=[span for batch in batches for ours in batch.resource_spans for span in ours.scope_spans[0].spans],
    )


def attributes(span):
    return {each.key: each.value.string_value or each.value.int_value for each in span.attributes}


def test_a_request_is_one_trace_from_its_caller_to_the_engine(seen):
    spans = {span.span_id.hex(): span for span in seen.spans if span.trace_id.hex() == TRACE_ID}

    def path(span_id):
        span = spans.get(span_id)
        return f"{path(span.parent_span_id.hex())} > {span.name}" if span else span_id

    root = f"{CALLERS_SPAN} > POST /v1/ocr"
    steps = {f"{root} > page > {step}" for step in ("render", "queue", "engine", "audit")}
    assert set(map(path, spans)) == {root, f"{root} > page", *steps}
    continued = [call.headers["traceparent"].split("-") for call in seen.calls[:2]]
    assert [(trace, path(parent)) for _, trace, parent, _ in continued] == [(TRACE_ID, f"{root} > page > engine")] * 2
    assert "baggage" not in seen.calls[0].headers


def test_every_span_belongs_to_a_request(seen):
    assert {span.trace_id for span in seen.spans} == {s.trace_id for s in seen.spans if "request_id" in attributes(s)}


def test_a_span_says_what_kind_of_error_ended_it(seen):
    failed = {(span.name, attributes(span).get("error.type")) for span in seen.spans if span.status.code}
    assert {("engine", "engine_refused"), ("engine", "EngineFaultError")} <= failed
    assert "POST /v1/ocr" in {name for name, _ in failed}, "a stream that ends in an error"


def test_every_log_line_is_json_and_leads_to_its_request_and_trace(seen):
    lines = [json.loads(line) for line in seen.log.splitlines()]
    [line] = [line for line in lines if line.get("request_id") == "from-the-proxy"]
    wanted = {"trace_id": TRACE_ID, "tenant": "ours", "route": "/v1/ocr", "status": 200, "pages": 2}
    assert wanted.items() <= line.items()
    [warning] = [line for line in lines if "set aside" in line["message"]]
    assert warning["request_id"] and warning["trace_id"]


@pytest.mark.parametrize(
    ("name", "labels", "value"),
    [
        ("ocrfleet_pages_total", {"status": "ok", "policy": "balanced", "model": "LightOnOCR-3-0.8B"}, 6),
        ("ocrfleet_page_duration_seconds_count", {}, 8),
        ("ocrfleet_page_failures_total", {"code": "engine_refused"}, 2),
        ("ocrfleet_escalations_total", {"policy": "balanced"}, 1),
        ("ocrfleet_cache_hits_total", {"policy": "balanced"}, 1),
        ("ocrfleet_queue_wait_seconds_count", {"model": "LightOnOCR-3-0.8B"}, 9),
        ("ocrfleet_request_duration_seconds_count", {"status": "404", "code": "model_not_found"}, 1),
    ],
)
def test_metrics_count_by_tenant_policy_and_model(seen, name, labels, value):
    samples = [sample for family in parser.text_string_to_metric_families(seen.scraped) for sample in family.samples]
    wanted = {"tenant": "ours", **labels}.items()
    assert sum(sample.value for sample in samples if sample.name == name and wanted <= sample.labels.items()) == value


def test_metrics_also_go_out_by_otlp(seen):
    assert b"ocrfleet.estimated_gpu" in seen.exported and b"ocrfleet.output_tokens" in seen.exported


def test_no_log_line_span_or_metric_holds_document_text_a_password_or_a_key(seen):
    everything = seen.log + seen.scraped + seen.exported.decode("latin-1")
    printed = [line[:20] for number in range(1, 7) for line in marked.lines_of(number)]
    secrets = [PASSWORD, WRONG_KEY, PRIVATE, service.key_of("ours"), "JVBERi", *seen.secrets, *printed]
    assert [secret for secret in secrets if secret in everything] == []
