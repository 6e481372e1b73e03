"""What cannot be seen from outside a process: demand, late writes, and long waits."""

import asyncio
import collections
import contextlib
import types

import pytest

from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway import errors, result
from ocrfleet_gateway.fleet.fleet import Fleet, PoolSpec
from ocrfleet_gateway.jobs import changes, earlier, feeding, ledger, patience, store, tables
from ocrfleet_gateway.jobs.active import ActiveJobs
from ocrfleet_gateway.jobs.terms import Terms
from ocrfleet_gateway.service.tenants import Tenants
from ocrfleet_gateway.settings import StorageSettings
from ocrfleet_gateway.stages.cache import PageCache
from ocrfleet_gateway.storage import upkeep
from tests.support import virtual_time
from tests.support.fleets import LARGE, SMALL


@pytest.fixture
async def process(tmp_path):
    async with upkeep.start(StorageSettings(data_dir=tmp_path), PageCache(0)) as storage:
        yield types.SimpleNamespace(storage=storage, tenants=Tenants(None))


async def started(process, documents, model="balanced"):
    asked = {"options": {"model": model, "priority": "batch"}, "export": {}, "formats": ["json"], "keep_seconds": 60}
    terms = Terms(tenant="one", source=None, destination=None, **asked)
    inputs = [store.Input(str(number), str(number)) for number in range(documents)]
    database, active = process.storage.database, ActiveJobs(process)
    await database.write(store.create, store.new_id(), terms, inputs, key=None, request_digest="", limit=None)
    await active.refresh()
    (job,) = active
    await database.write(feeding.start, job, None)
    return job, active


async def counts(process, job):
    pages = (await process.storage.database.read(store.describe, "one", job.id)).pages
    return pages.done, pages.failed


async def test_the_whole_backlog_is_demand_for_the_model_that_the_policy_wants_though_another_is_running(process):
    fleet = Fleet()
    fleet.set_pools(
        [
            PoolSpec("small", OCRModelSpec(model=SMALL), urls=["http://127.0.0.1:1"]),
            PoolSpec("large", OCRModelSpec(model=LARGE), urls=[], wakes=True),
        ]
    )
    job, active = await started(process, 1000, "accurate")
    routes = feeding.likely_routes(fleet, [job])
    each = routes[job].figures.gpu_seconds
    assert feeding.backlog(fleet, routes, {}) == {"large": (1000, pytest.approx(1000 * each))}
    assert feeding.hindrance(job, routes[job], None) == f"Waiting for an engine of {LARGE}."

    await job.ledger.write(changes.opened, 0, changes.Facts("v", 1, "accurate", 30), None)
    await active.refresh()
    assert feeding.backlog(fleet, routes, {job.id: 16})["large"][0] == 30_000 - 16


async def test_an_earlier_result_stands_beside_a_new_model_and_not_once_its_own_is_replaced(process):
    process.pipeline = types.SimpleNamespace(fleet=Fleet())

    def serve(*models):
        process.pipeline.fleet.set_pools([PoolSpec(model, OCRModelSpec(model=model), urls=[]) for model in models])

    serve(SMALL)
    first, _ = await started(process, 1)
    await first.ledger.write(changes.opened, 0, changes.Facts("v", 1, "balanced", 1), None)
    await first.ledger.write(changes.page_ended, 0, result.Page(index=0))
    stamp = earlier.stamp(process.pipeline.fleet, first, "0", "v")
    await first.ledger.write(changes.finished, 0, pages_failed=0, stamp=stamp)

    second, _ = await started(process, 1)
    document = await process.storage.database.read(changes.load, second.id, 0)
    # It was opened under another version before it was paused.
    await second.ledger.write(changes.opened, 0, changes.Facts("older", 1, "balanced", 1), None)
    await process.storage.database.write(lambda it: it.execute(tables.documents.update().values(opened_in=-1)))
    serve(LARGE)
    assert not await earlier.skip(process, second, document, "v", 1)
    serve(SMALL, LARGE)
    assert not await earlier.skip(process, second, document, "another version", 1)
    assert await earlier.skip(process, second, document, "v", 1)
    assert await process.storage.database.read(changes.tally, second.id, 0) == (1, 0)


async def test_a_worker_that_was_given_up_for_dead_changes_nothing_when_it_comes_back(process):
    job, _ = await started(process, 3)
    page = result.Page(index=0)
    for number in (0, 1):
        for _ in range(2):
            await job.ledger.write(changes.opened, number, changes.Facts("v", 1, "balanced", 1), None)
    await asyncio.gather(*(job.ledger.write(changes.page_ended, 0, page) for _ in range(2)))
    await job.ledger.write(changes.finished, 0, pages_failed=0, outputs={"json": "0.json"})
    await job.ledger.write(changes.failed, 1, errors.OcrError("It failed."))

    for number in (0, 1):
        await job.ledger.write(changes.page_ended, number, page)
        await job.ledger.write(changes.failed, number, errors.OcrError("Too late."))
        assert await process.storage.database.read(changes.tally, job.id, number) == (0, 0)
    assert await counts(process, job) == (1, 1)

    await process.storage.database.write(lambda it: store.pause(it, store.find(it, "one", job.id)))
    with pytest.raises(ledger.SupersededError):
        await job.ledger.write(changes.page_ended, 2, page)
    assert await process.storage.database.read(changes.tally, job.id, 2) == (0, 0)


@pytest.mark.parametrize(
    ("code", "pages_failing", "others_succeed", "seconds"),
    [
        ("model_starting", 1, True, None),
        ("engine_unreachable", 1, False, None),
        ("bucket_unavailable", 1, True, range(3000, 4000)),
        ("engine_failed", 1, True, range(5, 20)),
        ("engine_failed", 1, False, range(30, 120)),
        ("engine_failed", 16, False, range(3000, 4000)),
    ],
)
def test_an_outage_is_waited_out_and_a_page_that_breaks_engines_is_given_up(
    code, pages_failing, others_succeed, seconds
):
    async def given_up_after():
        job, clock = types.SimpleNamespace(routed=collections.Counter(), failing=0), asyncio.get_running_loop().time
        started_at = clock()

        async def fail():
            job.routed["pool"] += others_succeed
            raise errors.UnavailableError("It is away.", code=code)

        with contextlib.suppress(TimeoutError), pytest.raises(errors.UnavailableError):
            await asyncio.wait_for(patience.attempt(job, fail, lambda: pages_failing), 5000)
        return round(clock() - started_at)

    assert virtual_time.run(given_up_after()) in (seconds or [5000])
