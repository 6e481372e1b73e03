import base64
import json
import random
from urllib import parse

import pytest

from tests.support import documents, marked
from tests.support.programs import inline

PDF = marked.pdf([9])
# Long enough to be decoded in several pieces. A PDF may have anything after its end.
LONG_PDF = PDF + b"%" + random.Random(0).randbytes(2_500_000).replace(b"\n", b"").replace(b"\r", b"") + PDF[-40:]
BASE64 = base64.b64encode(LONG_PDF).decode()


def body(encoded):
    return json.dumps({"document": {"type": "document_url", "document_url": f"data:application/pdf;base64,{encoded}"}})


AS_CLIENTS_SEND = {
    "lines of 76": lambda: body(base64.encodebytes(LONG_PDF).decode().replace("\n", "\r\n")),
    "no padding": lambda: body(BASE64.rstrip("=")),
    "the URL-safe alphabet": lambda: body(base64.urlsafe_b64encode(LONG_PDF).decode()),
    "percent escapes": lambda: body(parse.quote(BASE64, safe="")),
    "PHP's slashes": lambda: body(BASE64).replace("/", "\\/"),
    ".NET's escapes": lambda: body(BASE64).replace("+", "\\u002B").replace("=", "\\u003d"),
    "a byte-order mark": lambda: body(BASE64).encode("utf-8-sig"),
    "UTF-16": lambda: body(BASE64).encode("utf-16"),
    "nulls and foreign fields": lambda: body(BASE64)[:-1] + ', "model": null, "pages": null, "id": "x"}',
    "a nested image URL": lambda: json.dumps({"document": {"image_url": {"url": f"data:image/png;base64,{BASE64}"}}}),
}


@pytest.mark.parametrize("spelling", AS_CLIENTS_SEND)
def test_a_document_arrives_whole_with(gateway, spelling):
    answer = gateway.http.post("/v1/ocr", content=AS_CLIENTS_SEND[spelling]()).json()
    assert answer["usage_info"]["doc_size_bytes"] == len(LONG_PDF)
    assert answer["pages"][0]["markdown"] == marked.text_of(9)


def test_a_20_mb_document_is_read_and_a_larger_one_than_the_limit_is_a_413(gateway):
    assert gateway.read(PDF + b" " * 20 * 2**20 + PDF[-40:]).status_code == 200
    too_large = bytes(25 * 2**20)
    assert gateway.read(too_large).status_code == 413
    assert gateway.http.post("/v1/ocr", files={"file": too_large}).status_code == 413


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        ("", 400, "empty"),
        ("{'document': 1}", 400, "not valid JSON"),
        ("[" * 100_000, 400, "nested too deeply"),
        (body("AAAA")[:-6], 400, "not valid JSON"),
        ("[]", 422, "must be an object"),
        ("{}", 422, "document"),
        (body("@@@@"), 400, "base64"),
        (body(""), 422, "empty"),
        ('{"x": "' + "x" * 17 * 2**20 + '"}', 413, "over 16 MB"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_body_gets_its_cause(gateway, content, status, cause):
    answer = gateway.http.post("/v1/ocr", content=content)
    assert answer.status_code == status
    assert sorted(answer.json()) == ["code", "message", "object", "param", "type"]
    assert cause in answer.json()["message"]


@pytest.mark.parametrize(
    ("document", "options", "status", "cause"),
    [
        (b"PK\x03\x04 a zip", {}, 415, "not supported"),
        (PDF[:300], {}, 422, "damaged"),
        (documents.text_pdf("Locked", password="open"), {}, 422, "password"),
        (marked.pdf([None] * 51), {}, 413, "50"),
        (PDF, {"pages": [3]}, 400, "out of range"),
        (PDF, {"pages": [-1]}, 422, "pages.0: Input should be greater"),
        (PDF, {"model": "gpt"}, 404, "ask for fast, balanced"),
        (PDF, {"resolution": "4k"}, 422, "'1540px', '2048px' or '5mp'"),
        (PDF, {"minAccuracy": 99}, 422, "write min_accuracy"),
        (PDF, {"min_accuracy": 99}, 422, "the best is"),
        (PDF, {"stream": True, "format": "html"}, 422, "/v1/export"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_request_gets_its_cause_and_costs_no_gpu(gateway, engine, document, options, status, cause):
    answer = gateway.http.post("/v1/ocr", json={"document": inline(document), **options})
    assert (answer.status_code, engine.calls) == (status, [])
    assert cause in answer.json()["message"]


@pytest.mark.parametrize("pages", ["[0, 2]", "0,2", ["0", "2"]])
def test_a_form_takes_lists_as_people_write_them(gateway, pages):
    answer = gateway.http.post("/v1/plan", files={"file": marked.pdf([1, 2, 3])}, data={"pages": pages, "mode": ""})
    assert [page["index"] for page in answer.json()["pages"]] == [0, 2]


@pytest.mark.parametrize(
    "second", [("file", PDF), ("file2", PDF), ("document", (None, json.dumps(inline(PDF))))], ids=lambda part: part[0]
)
@pytest.mark.parametrize("route", ["/v1/ocr", "/v1/files", "/v1/jobs"])
def test_two_documents_in_a_form_are_refused_rather_than_one_dropped(gateway, route, second):
    answer = gateway.http.post(route, files=[("file", PDF), second])
    assert (answer.status_code, "one file" in answer.json()["message"]) == (400, True)


def test_a_job_gets_every_format_of_a_repeated_field(gateway):
    job = gateway.http.post("/v1/jobs", files={"file": b"no PDF"}, data={"formats": ["markdown", "json"]}).json()
    assert job["formats"] == ["markdown", "json"]
    gateway.http.delete(f"/v1/jobs/{job['id']}")


def test_an_option_in_the_url_is_refused_rather_than_ignored(gateway):
    answer = gateway.http.post("/v1/plan?pages=0", files={"file": PDF})
    assert (answer.status_code, answer.json()["param"]) == (422, "pages")
    assert gateway.http.post("/v1/plan?api-version=1", files={"file": PDF}).status_code == 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_result_is_exported_however_the_shell_encoded_it(gateway, encoding):
    saved = {"model": "fast", "usage_info": {"pages_processed": 1}, "pages": [{"index": 0, "markdown": "Größe"}]}
    content = json.dumps(saved, ensure_ascii=False).encode(encoding)
    assert gateway.http.post("/v1/export", files={"result": content}, data={"format": "markdown"}).text == "Größe\n"
