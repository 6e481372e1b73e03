"""One `ocrfleet serve` on SQLite for most of these tests, with a folder on disk as its bucket."""

import itertools
import json
import threading
import types

import pytest

from tests.support import service
from tests.support.jobs import Jobs
from tests.support.programs import Gateway
from tests.support.scripted_engine import Answer, ScriptedEngine

SLOTS = 40


@pytest.fixture(scope="package")
def site():
    with service.Site() as server:
        yield server


@pytest.fixture(scope="package")
def served(tmp_path_factory, site):
    buckets, settings = tmp_path_factory.mktemp("buckets"), tmp_path_factory.mktemp("settings")
    keys, allowed = service.keys_file(settings, "one", "two", "small"), [f"file://{buckets}", "s3://scripted"]
    tenants = {"one": {"prefixes": allowed}, "small": {"storageMB": 0.02, "prefixes": allowed}}
    (settings / "tenants").write_text(json.dumps(tenants))
    arguments = ["--api-keys", keys, "--tenants", settings / "tenants", "--fetch-hosts", site.host]
    env = {"AWS_ENDPOINT_URL": site.url, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    with ScriptedEngine() as engine:
        arguments += ["--backend", engine.url, "--max-in-flight", SLOTS, "--internal-port", 0]
        with Gateway(*arguments, env=env) as gateway:
            yield types.SimpleNamespace(gateway=gateway, engine=engine, buckets=buckets, sheets=itertools.count(1))


@pytest.fixture
def gateway(served):
    return served.gateway


@pytest.fixture
def engine(served):
    served.engine.calls.clear()
    served.engine.most_running = 0
    yield served.engine
    served.engine.script = lambda call: Answer()


@pytest.fixture
def held(engine):
    """An event that the engine's answers wait for."""
    gate = threading.Event()
    engine.script = lambda call: Answer(gate=gate)
    yield gate
    gate.set()


@pytest.fixture
def as_tenant(gateway):
    return lambda name: Jobs(gateway, service.key_of(name))


@pytest.fixture
def jobs(as_tenant, engine):
    return as_tenant("one")


@pytest.fixture
def sheets(served):
    """Numbers of pages that no other test has used, so that nothing is cached."""
    return lambda count: list(itertools.islice(served.sheets, count))


@pytest.fixture
def bucket(served, request):
    folder = served.buckets / request.node.originalname
    folder.mkdir(exist_ok=True)

    def put(name, data):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)

    def names(under):
        return sorted(str(path.relative_to(folder / under)) for path in (folder / under).rglob("*") if path.is_file())

    return types.SimpleNamespace(folder=folder, url=f"file://{folder}", put=put, names=names)
