"""A server with no keys and no usable database, from its start to SIGTERM."""

import concurrent.futures
import contextlib
import os
import socket
import tempfile
import threading

import fastapi
import httpx
import pytest

from ocrfleet_gateway import errors, scratch
from ocrfleet_gateway.api.access import Access
from ocrfleet_gateway.settings import ServerSettings
from tests.support import marked, service
from tests.support.programs import Gateway, events, eventually, inline, ocrfleet
from tests.support.scripted_engine import Answer, ScriptedEngine


@pytest.fixture(scope="module")
def engine():
    with ScriptedEngine() as engine:
        yield engine


@pytest.fixture(scope="module")
def gateway(engine, tmp_path_factory):
    home = tmp_path_factory.mktemp("homeless") / "home"
    home.write_text("A file, so that nothing can be written under it.")
    env = {"HOME": str(home), "XDG_DATA_HOME": "", "OCRFLEET_DATA_DIR": ""}
    with Gateway("--backend", engine.url, "--internal-port", 0, "--render-workers", 1, env=env) as gateway:
        yield gateway


def test_with_no_database_documents_are_read_and_files_say_why_not(gateway):
    assert gateway.read(marked.pdf([1])).json()["pages"][0]["markdown"] == marked.text_of(1)
    assert gateway.http.get("/readyz").status_code == service.internal(gateway, "/readyz").status_code == 200
    refused = gateway.http.get("/v1/files")
    assert (service.refusal(refused), "Retry-After" in refused.headers) == ((503, "database_unavailable"), True)
    assert "ocrfleet_database_up 0.0" in service.internal(gateway, "/metrics").text


def test_metrics_are_not_on_the_apis_port(gateway):
    assert gateway.http.get("/metrics").status_code == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.test"},
        {"Host": "re{bound}.test"},
        {"Host": "[rebound"},
    ],
)
def test_a_web_page_from_another_origin_cannot_use_the_server(gateway, headers):
    for answer in (
        gateway.http.post("/v1/ocr", files={"file": marked.pdf([1])}, headers=headers),
        gateway.http.post("/v1/files", files={"file": b"text"}, headers=headers),
        gateway.http.get("/v1/files", headers=headers),
    ):
        assert service.refusal(answer) == (403, "foreign_origin")
        assert "access-control-allow-origin" not in answer.headers


def test_its_own_web_page_can(gateway):
    assert gateway.http.get("/v1/models", headers={"Origin": gateway.url, "Sec-Fetch-Site": "same-origin"}).is_success


def test_without_keys_it_will_not_listen_beyond_loopback_unless_a_proxy_is_trusted():
    with pytest.raises(errors.OcrError, match="add --api-keys"):
        Access(ServerSettings(host="0.0.0.0"))
    behind_proxy = Access(ServerSettings(host="0.0.0.0", trust_proxy=True))
    request = fastapi.Request({"type": "http", "headers": [(b"host", b"ocr.test"), (b"origin", b"https://ocr.test")]})
    assert behind_proxy.tenant(request, None) == "default"


def test_a_namespace_with_no_credentials_is_explained(tmp_path):
    env = {"KUBECONFIG": str(tmp_path / "none"), "KUBERNETES_SERVICE_HOST": ""}
    ran = ocrfleet("serve", "--port", 0, "--namespace", "ocr", "--data-dir", tmp_path, env=env)
    assert (ran.returncode, "set KUBECONFIG" in ran.stderr, "Traceback" in ran.stderr) == (1, True, False), ran.stderr


def test_on_sigterm_it_takes_no_more_work_and_finishes_what_it_has(engine):
    def refuses_connections():
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", gateway.http.base_url.port)) != 0

    def stream():
        body = {"document": inline(marked.pdf([4, 5, 6])), "stream": True}
        with gateway.http.stream("POST", "/v1/ocr", json=body) as answer:
            return [name for name, _ in events(answer)]

    gate = threading.Event()
    engine.script = lambda _: Answer(gate=gate)
    options = ("--internal-port", 0, "--render-workers", 1, "--max-in-flight", 2)
    with Gateway("--backend", engine.url, *options) as gateway, concurrent.futures.ThreadPoolExecutor() as threads:
        whole, streamed = threads.submit(gateway.read, marked.pdf([2, 3])), threads.submit(stream)
        try:
            eventually(lambda: service.metric(gateway, "ocrfleet_queue_pages") == 5)
            gateway.process.terminate()
            eventually(refuses_connections)
            assert [service.internal(gateway, path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
        finally:
            gate.set()
        assert [page["markdown"] for page in whole.result().json()["pages"]] == [marked.text_of(2), marked.text_of(3)]
        assert streamed.result() == ["start", "page", "page", "page", "done"]
        assert gateway.process.wait(60) == 0
        assert list(gateway.temporary.iterdir()) == []


def test_a_document_that_a_killed_server_left_is_erased_by_the_next_and_one_in_use_is_not(engine, gateway, monkeypatch):
    gate = threading.Event()
    engine.script = lambda _: Answer(gate=gate)
    engine.calls.clear()
    doomed = Gateway("--backend", engine.url, "--render-workers", 1, env={"TMPDIR": str(gateway.temporary)})
    with doomed, concurrent.futures.ThreadPoolExecutor() as threads, contextlib.suppress(httpx.TransportError):
        reading = threads.submit(doomed.read, marked.pdf([7]))
        try:
            eventually(lambda: engine.calls)
            [folder] = gateway.temporary.glob("ocrfleet-request-*")
            os.utime(folder, (0, 0))
            monkeypatch.setattr(tempfile, "tempdir", str(gateway.temporary))
            scratch.clear_abandoned()
            assert [path.read_bytes()[:4] for path in folder.iterdir()] == [b"%PDF"]
            doomed.process.kill()
        finally:
            gate.set()
        reading.result()
    eventually(lambda: not folder.exists())
