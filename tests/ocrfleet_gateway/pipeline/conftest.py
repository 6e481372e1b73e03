import contextlib
import itertools

import pytest
import pytest_asyncio

from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway.document import Caller
from ocrfleet_gateway.fleet.client import EngineClient
from ocrfleet_gateway.fleet.fleet import Fleet, PoolSpec
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pipeline import Pipeline
from ocrfleet_gateway.stages.cache import PageCache
from tests.support.fleets import SMALL
from tests.support.scripted_engine import ScriptedEngine


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def renderer():
    async with Renderer(workers=1) as started:
        yield started


class Rig:
    """A real pipeline in front of scripted engines."""

    def __init__(self, pipeline, folder, stack):
        self.pipeline, self.fleet = pipeline, pipeline.fleet
        self._paths, self._stack = (folder / str(number) for number in itertools.count()), stack
        self._pools = {}

    def engine(self, model=SMALL, script=None, *, cap=None, **options):
        engine = self._stack.enter_context(ScriptedEngine(model, script, **options))
        urls = self._pools[model].urls if model in self._pools else []
        self._set(PoolSpec(model, OCRModelSpec(model=model, max_in_flight=cap), [*urls, engine.url]))
        return engine

    def cold(self, model):
        self._set(PoolSpec(model, OCRModelSpec(model=model), [], wakes=True))

    async def open(self, data, caller=Caller(), **options):
        (path := next(self._paths)).write_bytes(data)
        options = ReadOptions(**options)
        return await self.pipeline.open(options.source(path), options, caller)

    async def read(self, data, caller=Caller(), **options):
        async with self.pipeline.read(await self.open(data, caller, **options)) as pages:
            return [page async for page in pages]

    def _set(self, pool):
        self._pools[pool.name] = pool
        self.fleet.set_pools(self._pools.values())


@pytest.fixture
def idle_seconds():
    return 60


@pytest_asyncio.fixture(loop_scope="module")
async def rig(renderer, tmp_path, idle_seconds):
    async with EngineClient(idle_seconds=idle_seconds) as client, contextlib.AsyncExitStack() as stack:
        rig = Rig(Pipeline(renderer, Fleet(), client, PageCache(2**20)), tmp_path, stack)
        yield rig
        assert not any(pool.running or pool.queue.waiting_pages for pool in rig.fleet.pools.values())
