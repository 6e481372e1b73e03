import json
import socket

import pytest

from tests.support import load, marked
from tests.support.fleets import SMALL
from tests.support.programs import Gateway, events, eventually, inline
from tests.support.scripted_engine import Answer, ScriptedEngine


def truncate_page_two(call):
    return Answer(finish_reason="stop" if call.number in (1, 3) else "length")


def test_json_and_multipart_give_the_same_result(gateway):
    document = marked.pdf([1, 2, 3])
    as_json = gateway.read(document, pages=[0, 2]).json()
    as_form = gateway.http.post("/v1/ocr", files={"file": document}, data={"pages": "0,2"}).json()
    assert as_json == as_form
    assert as_json["usage_info"] == {"pages_processed": 2, "doc_size_bytes": len(document)}
    assert [(page["index"], page["markdown"]) for page in as_json["pages"]] == [
        (0, marked.text_of(1)),
        (2, marked.text_of(3)),
    ]


def test_a_stream_sends_each_page_and_then_done(gateway):
    with gateway.http.stream(
        "POST", "/v1/ocr", json={"document": inline(marked.pdf([1, 2])), "stream": True}
    ) as answer:
        sent = list(events(answer))
    assert [name for name, _ in sent] == ["start", "page", "page", "done"]
    assert sent[2][1]["markdown"] == marked.text_of(2)


def test_a_failed_page_fails_the_request_and_loses_no_other(gateway, engine):
    engine.script = truncate_page_two
    refused = gateway.read(marked.pdf([1, 2, 3]))
    assert (refused.status_code, refused.json()["object"]) == (422, "error")
    assert "1 of 3 pages failed (page 2" in refused.json()["message"]
    assert [page["markdown"] for page in refused.json()["pages"]] == [marked.text_of(1), "", marked.text_of(3)]

    partial = gateway.read(marked.pdf([1, 2, 3]), allow_partial=True)
    assert (partial.status_code, [page["status"] for page in partial.json()["pages"]]) == (200, ["ok", "failed", "ok"])


def test_a_stream_with_a_failed_page_ends_in_an_error(gateway, engine):
    engine.script = truncate_page_two
    with gateway.http.stream("POST", "/v1/ocr", files={"file": marked.pdf([1, 2])}, data={"stream": "true"}) as answer:
        assert [name for name, _ in events(answer)] == ["start", "page", "page", "error"]


def test_an_export_is_the_same_at_once_or_afterwards(gateway, engine):
    document = marked.pdf([1, 2])
    at_once = gateway.http.post("/v1/ocr", files={"file": ("résumé\r\n.pdf", document)}, data={"format": "markdown"})
    result = gateway.read(document).json()
    assert gateway.http.post("/v1/export", json={"result": result, "format": "markdown"}).text == at_once.text
    assert at_once.text == f"{marked.text_of(1)}\n\n{marked.text_of(2)}\n"
    assert "filename*=UTF-8''r%C3%A9sum%C3%A9" in at_once.headers["content-disposition"]
    files = {"file": document, "result": json.dumps(result)}
    assert gateway.http.post("/v1/export", files=files, data={"format": "pdf"}).content.startswith(b"%PDF")
    assert engine.numbers.count(1) == 2


def test_a_plan_calls_no_engine(gateway, engine):
    plan = gateway.http.post("/v1/plan", files={"file": marked.pdf([1, None])}).json()
    assert [page["route"] and page["route"]["model"] for page in plan["pages"]] == [SMALL, None]
    assert not engine.calls


@pytest.mark.parametrize("stream", [False, True])
def test_hanging_up_stops_the_engine_and_leaves_nothing_behind(gateway, engine, stream):
    engine.script = lambda _: Answer(ending="hang")
    body = json.dumps({"document": inline(marked.pdf([1, 2, 3])), "stream": stream}).encode()
    with socket.create_connection(("127.0.0.1", gateway.http.base_url.port)) as caller:
        caller.sendall(b"POST /v1/ocr HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
        eventually(lambda: engine.running == 3)
    load.assert_at_rest(gateway, engine)


def test_a_full_queue_answers_429(gateway, engine):
    engine.script = lambda _: Answer(ending="hang")
    document = marked.pdf(range(1, 41))
    with gateway.http.stream("POST", "/v1/ocr", json={"document": inline(document), "stream": True}):
        refused = gateway.read(document)
    assert (refused.status_code, int(refused.headers["retry-after"]) > 0) == (429, True)
    load.assert_at_rest(gateway, engine)


def test_the_server_is_ready_with_no_engine_and_recovers_when_one_comes():
    with ScriptedEngine() as engine:
        pass
    with Gateway("--backend", engine.url) as gateway:
        assert gateway.http.get("/readyz").status_code == 200
        refused = gateway.read(marked.pdf([1]))
        assert (refused.status_code, "unreachable" in refused.json()["message"]) == (503, True)
        with engine:
            eventually(lambda: gateway.read(marked.pdf([1])).status_code == 200)
        refused = gateway.read(marked.pdf([2]))
        assert (refused.status_code, refused.json()["pages"][0]["status"]) == (503, "failed")
        assert refused.headers["retry-after"]


def test_accurate_waits_for_a_backend_that_has_not_said_what_it_serves(engine):
    with ScriptedEngine() as loading:
        pass
    with Gateway("--backend", engine.url, "--backend", loading.url) as gateway:
        assert [gateway.read(marked.pdf([1]), model=name).status_code for name in ("balanced", "accurate")] == [
            200,
            503,
        ]


def test_the_examples_in_the_api_description_work(gateway):
    paths = gateway.http.get("/openapi.json").json()["paths"]
    for path in ("/v1/ocr", "/v1/plan", "/v1/export"):
        examples = paths[path]["post"]["requestBody"]["content"]["application/json"]["examples"]
        assert {gateway.http.post(path, json=example["value"]).status_code for example in examples.values()} == {200}
