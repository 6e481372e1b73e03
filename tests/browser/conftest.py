import pytest
from playwright.sync_api import sync_playwright

from tests.browser import visitor as visiting
from tests.support import service
from tests.support.programs import Gateway
from tests.support.scripted_engine import Answer, ScriptedEngine

# A tenant for each test, so that none meets another's files, jobs or cached pages.
TENANTS = [f"team-{number}" for number in range(60)]
_unused_tenants = iter(TENANTS)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright, visiting.launch(playwright) as launched:
        yield launched


@pytest.fixture(scope="session")
def running_engine():
    with ScriptedEngine() as running:
        yield running


@pytest.fixture
def engine(running_engine):
    running_engine.script = lambda _: Answer()
    running_engine.calls.clear()
    return running_engine


@pytest.fixture(scope="session")
def serve_arguments(running_engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    (folder / "tenants.yaml").write_text("single: {concurrentRequests: 1}\nfull: {storageMB: 0}\n")
    keys = service.keys_file(folder, "single", "full", *TENANTS)
    return ["--backend", running_engine.url, "--api-keys", keys, "--tenants", folder / "tenants.yaml"]


@pytest.fixture(scope="session")
def gateway(serve_arguments):
    with Gateway(*serve_arguments) as running:
        yield running


@pytest.fixture
def tenant():
    return next(_unused_tenants)


@pytest.fixture
def context_options():
    return {}


@pytest.fixture
def stranger(browser, engine, context_options):
    """Has not opened the page yet. No test may end with a script error or a breach of the page's policy."""
    with browser.new_context(**{"viewport": {"width": 1400, "height": 900}} | context_options) as context:
        someone = visiting.Visitor(context)
        yield someone
        assert someone.faults == []


@pytest.fixture
def visitor(stranger, gateway, tenant):
    """At the start screen, with a key."""
    stranger.arrive(gateway.url, service.key_of(tenant))
    return stranger
