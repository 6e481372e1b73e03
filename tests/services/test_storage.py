"""The storage tests again, on a real PostgreSQL, and two gateways that share it."""

import pytest

from ocrfleet_gateway import errors
from ocrfleet_gateway.settings import StorageSettings
from ocrfleet_gateway.storage import database, quota
from tests.ocrfleet_gateway.storage.test_store import *  # noqa: F403
from tests.support import marked, service
from tests.support.postgres import Postgres
from tests.support.programs import Gateway, eventually, inline
from tests.support.scripted_engine import ScriptedEngine

OURS = service.as_tenant("ours")


@pytest.fixture(scope="module")
def server():
    with Postgres() as server:
        yield server


@pytest.fixture
def settings(server):
    return StorageSettings(database_url=server.new_database())


@pytest.fixture(scope="module")
def pair(server, tmp_path_factory):
    """Two gateways that were started while their new database was down."""
    env = {"OCRFLEET_DATABASE_URL": server.new_database(with_password=False), "PGPASSWORD": server.password}
    options = ("--api-keys", service.keys_file(tmp_path_factory.mktemp("keys"), "ours"), "--render-workers", 1)
    server.stop()
    with (
        ScriptedEngine() as engine,
        Gateway("--backend", engine.url, *options, "--public-url", f"{engine.url}/ocr/v1/", env=env) as first,
        Gateway("--backend", engine.url, *options, env=env) as second,
    ):
        server.start()
        yield first, second
        assert server.password not in first.log + second.log
        assert '"exc_info"' not in first.log + second.log


async def test_a_process_that_freezes_in_a_transaction_does_not_hold_up_its_tenant_for_long(settings, monkeypatch):
    with database.Database(settings) as frozen, database.Database(settings) as other:
        await frozen.read(quota.used, "ours")
        monkeypatch.setattr(database, "_ABANDONED_SECONDS", 2)
        with pytest.raises(errors.UnavailableError), frozen.transaction() as connection:
            quota.add(connection, "ours", 1)
            monkeypatch.undo()
            await other.write(quota.add, "ours", 10)
        assert await frozen.read(quota.used, "ours") == 10


def test_a_file_uploaded_through_one_gateway_is_read_through_the_other_and_deleted_from_both(pair):
    def is_cached():
        return service.read(second, inline(pdf), "ours").json()["pages"][0]["route"]["cached"]

    first, second = pair
    pdf = marked.pdf([1])
    file_id = service.upload(first, pdf, "ours").json()["id"]
    url = first.http.get(f"/v1/files/{file_id}/url", headers=OURS).json()["url"]
    assert "/ocr/v1/files/" in url and not url.startswith(first.url)
    assert service.read(second, {"document_url": url}, "ours").json()["pages"][0]["markdown"] == marked.text_of(1)
    assert is_cached()
    first.http.delete(f"/v1/files/{file_id}", headers=OURS)
    assert service.refusal(service.read(second, {"file_id": file_id}, "ours")) == (404, "file_not_found")
    eventually(lambda: not is_cached())


def test_inline_documents_are_read_while_the_database_is_down_and_files_come_back_with_it(pair, server):
    gateway = pair[0]
    stored = {"file_id": service.upload(gateway, marked.pdf([2]), "ours").json()["id"]}
    server.stop()
    try:
        assert service.refusal(service.read(gateway, stored, "ours")) == (503, "database_unavailable")
        assert service.read(gateway, inline(marked.pdf([3])), "ours").status_code == 200
        assert gateway.http.get("/readyz").status_code == 200
    finally:
        server.start()
    assert service.read(gateway, stored, "ours").json()["pages"][0]["markdown"] == marked.text_of(2)
