import types

import pytest

from tests.support import service
from tests.support.programs import Gateway
from tests.support.scripted_engine import Answer, ScriptedEngine

TENANTS = """
unlucky: {pagesPerMinute: 1}
metered: {pagesPerMinute: 3}
single: {concurrentRequests: 1}
cramped: {storageMB: 0.01}
thrifty: {policies: [fast]}
misspelt: {pagesPerMinute: 1}
"""
NAMES = ("ours", "theirs", "sdk", "fuzz", "docs", "metered", "unlucky", "single", "cramped", "thrifty", "changing")


@pytest.fixture(scope="session")
def in_service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    keys, tenants = service.keys_file(folder, *NAMES), folder / "tenants.yaml"
    tenants.write_text(TENANTS)
    with ScriptedEngine() as engine, service.Site() as site:
        options = ("--api-keys", keys, "--tenants", tenants, "--fetch-hosts", site.host, "--max-file-mb", 8)
        with Gateway("--backend", engine.url, "--render-workers", 1, *options) as gateway:
            yield types.SimpleNamespace(engine=engine, gateway=gateway, site=site, keys=keys, tenants=tenants)
            assert [line for line in gateway.log.splitlines() if '"exc_info"' in line or line[:1] != "{"] == []


@pytest.fixture
def engine(in_service):
    in_service.engine.script = lambda _: Answer()
    in_service.engine.calls.clear()
    return in_service.engine


@pytest.fixture
def gateway(in_service, engine):
    return in_service.gateway
