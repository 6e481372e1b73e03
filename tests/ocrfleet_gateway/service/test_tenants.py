"""Keys and limits, as a caller meets them."""

import concurrent.futures
import socket
import threading

import pytest

from tests.support import marked
from tests.support.programs import eventually, inline
from tests.support.scripted_engine import Answer
from tests.support.service import as_tenant, read, refusal, upload

PAGE = inline(marked.pdf([1]))


def status_before_the_body(gateway, path, headers):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", "Content-Length: 1000", "Expect: 100-continue"]
    lines += [f"{name}: {value}" for name, value in headers.items()]
    with socket.create_connection(("127.0.0.1", gateway.http.base_url.port)) as connection:
        connection.sendall("\r\n".join([*lines, "", ""]).encode())
        return int(connection.recv(1000).split()[1])


def test_every_route_that_holds_anything_needs_a_key_before_its_body_is_read(gateway):
    paths = gateway.http.get("/openapi.json").json()["paths"]
    for path in (path for path in paths if path.startswith("/v1") and not path.endswith("/signed")):
        for method in paths[path]:
            assert refusal(gateway.http.request(method, path)) == (401, "unauthorized"), path
        if "post" in paths[path]:
            assert status_before_the_body(gateway, path, as_tenant("nobody")) == 401
    assert status_before_the_body(gateway, "/v1/ocr", as_tenant("ours")) == 100


def test_a_key_is_rotated_with_no_downtime_and_a_slip_in_the_file_changes_nothing(gateway, in_service):
    def works(key):
        return gateway.http.get("/v1/models", headers={"Authorization": f"Bearer {key}"}).status_code == 200

    def write(lines):
        in_service.keys.with_suffix(".new").write_text(before + lines)
        in_service.keys.with_suffix(".new").replace(in_service.keys)

    before = in_service.keys.read_text()
    write("ours:old\n")
    eventually(lambda: works("old"))
    write("ours:old\nours new-and-secret\n")
    eventually(lambda: works("old") and "previous content stays in force" in gateway.log)
    assert "new-and-secret" not in gateway.log
    write("ours:new\n")
    eventually(lambda: works("new"))
    assert not works("old")


def test_past_its_page_rate_a_tenant_is_told_how_long_to_wait(gateway):
    assert read(gateway, inline(b"no document"), "metered").status_code == 415
    assert read(gateway, inline(marked.pdf([1, 2])), "metered").status_code == 200
    refused = read(gateway, inline(marked.pdf([1, 2, 3])), "metered")
    assert refusal(refused) == (429, "rate_limit")
    assert 1 <= int(refused.headers["Retry-After"]) <= 40
    assert read(gateway, PAGE, "metered").status_code == 200
    assert read(gateway, PAGE, "ours").status_code == 200


def test_pages_that_no_engine_read_do_not_count_against_the_rate(gateway, engine):
    engine.script = lambda _: Answer(status=500)
    assert read(gateway, PAGE, "unlucky").status_code == 503
    engine.script = lambda _: Answer()
    eventually(lambda: read(gateway, PAGE, "unlucky").status_code == 200, seconds=30)
    assert status_before_the_body(gateway, "/v1/ocr", as_tenant("unlucky")) == 429


def test_a_tenant_at_its_concurrency_is_refused_and_others_are_not(gateway, engine):
    gate = threading.Event()
    engine.script = lambda _: Answer(gate=gate)
    with concurrent.futures.ThreadPoolExecutor() as threads:
        first = threads.submit(read, gateway, PAGE, "single")
        try:
            eventually(lambda: engine.running)
            refused = upload(gateway, b"text", "single")
            assert (refusal(refused), refused.headers["Retry-After"]) == ((429, "concurrency_limit"), "1")
            assert status_before_the_body(gateway, "/v1/ocr", as_tenant("single")) == 429
            assert upload(gateway, b"text", "ours").status_code == 200
        finally:
            gate.set()
        assert first.result().status_code == 200
    assert [read(gateway, PAGE, "single").status_code for _ in range(5)] == [200] * 5


def test_a_full_quota_refuses_uploads_until_a_file_is_deleted(gateway):
    file_id = upload(gateway, bytes(6000), "cramped").json()["id"]
    refused = upload(gateway, bytes(6000), "cramped")
    assert (refusal(refused), "Retry-After" in refused.headers) == ((429, "storage_quota"), True)
    gateway.http.delete(f"/v1/files/{file_id}", headers=as_tenant("cramped"))
    assert upload(gateway, bytes(6000), "cramped").status_code == 200


@pytest.mark.parametrize(
    "options",
    [
        {"model": "accurate"},
        {"model": "LightOnOCR-3-0.8B"},
        {"model": "fast", "objective": "accuracy"},
        {"resolution": "5mp"},
        {"min_accuracy": 80},
        {"allowed_models": ["LightOnOCR-3-4B"]},
    ],
)
def test_no_option_gets_round_the_allowed_policies(gateway, options):
    assert refusal(read(gateway, PAGE, "thrifty", **options)) == (403, "policy_not_allowed")


def test_a_client_that_cannot_name_a_policy_gets_an_allowed_one_and_sees_no_other(gateway):
    assert read(gateway, PAGE, "thrifty", model="mistral-ocr-latest").json()["model"] == "fast"
    listed = gateway.http.get("/v1/models", headers=as_tenant("thrifty")).json()["data"]
    assert [entry["id"] for entry in listed] == ["fast"]


def test_limits_change_without_a_restart(gateway, in_service):
    assert upload(gateway, b"text", "changing").status_code == 200
    with in_service.tenants.open("a") as file:
        file.write("changing: {storageMB: 0}\n")
    eventually(lambda: upload(gateway, b"text", "changing").status_code == 413)


def test_limits_for_a_tenant_that_has_no_key_are_pointed_out(gateway):
    assert "sets limits for misspelt, and no key" in gateway.log
