import pytest

from tests.support.programs import Gateway
from tests.support.scripted_engine import Answer, ScriptedEngine


@pytest.fixture(scope="module")
def running():
    limits = ("--max-file-mb", 24, "--max-pages", 50, "--max-queued-pages", 60, "--cache-mb", 0)
    with ScriptedEngine() as engine, Gateway("--backend", f"{engine.url}/v1/", *limits) as gateway:
        yield engine, gateway
        assert "Traceback" not in gateway.log


@pytest.fixture
def engine(running):
    running[0].script = lambda _: Answer()
    running[0].calls.clear()
    return running[0]


@pytest.fixture
def gateway(running, engine):
    return running[1]
