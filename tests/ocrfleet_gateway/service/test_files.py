import random
import re

import pytest

from tests.support import marked
from tests.support.programs import inline, ocrfleet
from tests.support.service import as_tenant, key_of, read, refusal, upload

OURS, THEIRS = as_tenant("ours"), as_tenant("theirs")


def sign(gateway, file_id, expiry=1):
    return gateway.http.get(f"/v1/files/{file_id}/url", params={"expiry": expiry}, headers=OURS).json()["url"]


@pytest.mark.parametrize(
    ("content", "expiry", "kind", "options"),
    [
        pytest.param(marked.pdf([11]), 1, "document_url", {}, id="Open WebUI"),
        pytest.param(marked.pdf([11]), 24, "document_url", {"image_limit": 0}, id="LibreChat"),
        pytest.param(marked.png(11, 100), 24, "image_url", {"image_limit": 0}, id="LibreChat with a picture"),
    ],
)
def test_chat_clients_upload_sign_read_and_delete(gateway, content, expiry, kind, options):
    file_id = upload(gateway, content, "ours", purpose="ocr").json()["id"]
    document = {"type": kind, kind: sign(gateway, file_id, expiry)}
    answer = read(gateway, document, "ours", model="mistral-ocr-latest", include_image_base64=False, **options)
    assert [(page["index"], page["markdown"]) for page in answer.json()["pages"]] == [(0, marked.text_of(11))]
    assert gateway.http.delete(f"/v1/files/{file_id}", headers=OURS).status_code == 200
    assert refusal(read(gateway, document, "ours")) == (404, "file_not_found")


def test_a_signed_url_downloads_with_no_key_and_never_as_a_web_page(gateway):
    content = b"<script>" + random.Random(0).randbytes(3_000_000)
    answer = gateway.http.get(sign(gateway, upload(gateway, content, "ours", "page.html").json()["id"]))
    assert answer.content == content
    assert answer.headers["content-type"] == "application/octet-stream"
    assert answer.headers["content-disposition"] == "attachment; filename*=UTF-8''page.html"


def test_a_signed_url_cannot_be_extended_or_pointed_at_another_file(gateway):
    first, second = (upload(gateway, b"text", "ours").json()["id"] for _ in range(2))
    url = sign(gateway, first)
    for changed in (url.replace("expires=", "expires=1"), url.replace(first, second), url[:-1]):
        assert refusal(gateway.http.get(changed)) == (404, "file_not_found")
        assert refusal(read(gateway, {"document_url": changed}, "ours")) == (404, "file_not_found")
    assert refusal(gateway.http.get(re.sub(r"expires=\d+", "expires=1", url))) == (403, "url_expired")


def test_another_tenant_gets_the_answers_that_a_missing_file_gets(gateway):
    def attempts(file_id):
        answers = [gateway.http.get(f"/v1/files/{file_id}{end}", headers=THEIRS) for end in ("", "/url", "/content")]
        answers.append(gateway.http.delete(f"/v1/files/{file_id}", headers=THEIRS))
        answers.append(read(gateway, {"file_id": file_id}, "theirs"))
        return [(answer.status_code, answer.text) for answer in answers]

    file_id = upload(gateway, marked.pdf([1]), "ours").json()["id"]
    assert attempts(file_id) == attempts("0" * 36)
    assert refusal(read(gateway, {"document_url": sign(gateway, file_id)}, "theirs")) == (404, "file_not_found")
    assert gateway.http.get("/v1/files", headers=THEIRS).json() == {"object": "list", "data": [], "total": 0}


def test_cached_pages_are_one_tenants_and_go_with_their_file(gateway):
    def cached(document, tenant):
        return read(gateway, document, tenant).json()["pages"][0]["route"]["cached"]

    pdf = marked.pdf([12])
    file_id = upload(gateway, pdf, "ours").json()["id"]
    assert not cached({"file_id": file_id}, "ours")
    assert (cached(inline(pdf), "ours"), cached(inline(pdf), "theirs")) == (True, False)
    gateway.http.delete(f"/v1/files/{file_id}", headers=OURS)
    assert not cached(inline(pdf), "ours")


@pytest.mark.parametrize(("asked", "hours"), [(2, 2), (1000, 24)])
def test_an_upload_may_ask_to_expire_sooner_and_not_later(gateway, asked, hours):
    file = upload(gateway, b"text", "ours", expiry=asked).json()
    assert file["expires_at"] - file["created_at"] == hours * 3600


def test_bad_uploads_are_refused_with_their_cause(gateway):
    assert refusal(upload(gateway, b"", "ours")) == (422, "empty_document")
    assert refusal(upload(gateway, bytes(9 * 2**20), "ours")) == (413, "file_too_large")
    assert "curl -F file=" in gateway.http.post("/v1/files", json={"purpose": "ocr"}, headers=OURS).json()["message"]


def test_the_command_line_reads_through_a_gateway_with_a_key(gateway, tmp_path):
    (tmp_path / "report.pdf").write_bytes(marked.pdf([13]))
    # This tenant may not use the default policy, and the command line names none.
    ran = ocrfleet(
        "read", tmp_path / "report.pdf", "--gateway", gateway.url, env={"OCRFLEET_API_KEY": key_of("thrifty")}
    )
    assert ran.stdout.strip() == marked.text_of(13), ran.stderr
