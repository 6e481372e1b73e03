"""One `ocrfleet serve` on SQLite for most of these tests, with a folder on disk as its bucket."""

import functools
import http.server
import itertools
import json
import threading
import types

import pytest

from tests.support.jobs import Jobs
from tests.support.programs import Gateway
from tests.support.scripted_engine import Answer, ScriptedEngine

SLOTS = 40


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    requested = []

    class Files(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requested.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield types.SimpleNamespace(folder=folder, host=f"127.0.0.1:{server.server_port}", requested=requested)
        server.shutdown()


@pytest.fixture(scope="package")
def served(tmp_path_factory, site):
    buckets, settings = tmp_path_factory.mktemp("buckets"), tmp_path_factory.mktemp("settings")
    (settings / "keys").write_text("".join(f"{name}:key-of-{name}-0123456789\n" for name in ("one", "two", "small")))
    tenants = {
        "one": {"prefixes": [f"file://{buckets}/"]},
        "small": {"storageMB": 0.02, "prefixes": [f"file://{buckets}"]},
    }
    (settings / "tenants").write_text(json.dumps(tenants))
    with ScriptedEngine() as engine:
        arguments = ["--api-keys", settings / "keys", "--tenants", settings / "tenants", "--fetch-hosts", site.host]
        with Gateway("--backend", engine.url, "--max-in-flight", SLOTS, *arguments) as gateway:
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
    return lambda name: Jobs(gateway, f"key-of-{name}-0123456789")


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
