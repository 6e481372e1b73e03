"""The queue and the slots, in virtual time."""

import asyncio
import collections
import functools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_crds.demand import Grant
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway import errors
from ocrfleet_gateway.fleet.backlog import Backlog
from ocrfleet_gateway.fleet.fleet import Fleet, PoolSpec
from ocrfleet_gateway.fleet.queue import Claim, Claimant, Urgency
from tests.support import virtual_time
from tests.support.fleets import SMALL


def in_virtual_time(test):
    @functools.wraps(test)
    def run(*arguments, **options):
        virtual_time.run(test(*arguments, **options))

    return run


def now():
    return asyncio.get_running_loop().time()


class Rig:
    def __init__(self, engines=1, cap=4, **limits):
        self.fleet, self.spec = Fleet(**limits), OCRModelSpec(model=SMALL, max_in_flight=cap)
        self.started = []
        self.scale(engines)

    def scale(self, engines):
        self.fleet.set_pools([PoolSpec("small", self.spec, [f"http://{n}" for n in range(engines)], wakes=True)])
        self.pool = self.fleet.pools["small"]

    def send(self, name, pages, tenant="a", urgency=Urgency.BULK, seconds=10, tokens=1000):
        claimant = Claimant(tenant, urgency)

        async def read():
            async with self.pool.slot(Claim(claimant, 0.2, tokens)) as engine:
                assert engine.in_flight <= self.spec.in_flight_cap
                self.started.append((name, engine.url, now()))
                await asyncio.sleep(seconds)

        return [asyncio.create_task(read()) for _ in range(pages)]

    def first_start(self, name):
        return next(time for own, _, time in self.started if own == name)

    def running(self):
        return len(self.pool.running)


def backlog(pages, tenant="a", pool="small"):
    return Backlog(Claimant(tenant, Urgency.BULK), pages=pages, likely_pool=pool, likely_gpu_seconds=0.2)


@pytest.mark.parametrize("tenant", ["a", "b"])
@in_virtual_time
async def test_one_page_never_waits_behind_nine_hundred(tenant):
    rig = Rig()
    rig.send("long", 900)
    await asyncio.sleep(1)
    await asyncio.gather(*rig.send("short", 1, tenant, Urgency.INTERACTIVE))
    assert rig.first_start("short") == 10


@in_virtual_time
async def test_tenants_share_equally_however_many_documents_they_send():
    rig = Rig(cap=8)
    for _ in range(20):
        rig.send("many", 20, "a")
    rig.send("one", 400, "b")
    await asyncio.sleep(205)
    turns = collections.Counter(name for name, _, time in rig.started if time > 0)
    assert turns["many"] == turns["one"] == 80


@in_virtual_time
async def test_batch_work_waits_for_every_caller():
    rig = Rig(cap=1)
    await asyncio.gather(*rig.send("batch", 3, "a", Urgency.BATCH), *rig.send("caller", 3, "b"))
    assert [name for name, _, _ in rig.started] == ["batch", "caller", "caller", "caller", "batch", "batch"]


@in_virtual_time
async def test_batch_work_leaves_room_only_while_interactive_traffic_is_about():
    rig = Rig(cap=16)
    rig.send("batch", 900, urgency=Urgency.BATCH)
    await asyncio.gather(*rig.send("short", 1, urgency=Urgency.INTERACTIVE, seconds=1))
    assert rig.running() == 12
    await asyncio.sleep(60)
    assert rig.running() == 16
    rig.fleet.apply_grants({"small": Grant(share=0.5, interactive_elsewhere=True)})
    await asyncio.sleep(20)
    assert rig.running() == 6


@in_virtual_time
async def test_the_engine_with_the_least_work_goes_first():
    rig = Rig(engines=2)
    await asyncio.gather(*rig.send("dense", 1, tokens=5000), *rig.send("light", 3, tokens=500))
    assert [url for _, url, _ in rig.started] == ["http://0", "http://1", "http://1", "http://1"]


@in_virtual_time
async def test_a_request_is_held_at_zero_and_served_when_a_pod_comes():
    rig = Rig(engines=0)
    held = rig.send("held", 1)
    await asyncio.sleep(200)
    assert rig.fleet.demand_rose.is_set()
    assert rig.fleet.demand()["small"].waiting_pages == 1
    rig.scale(1)
    await asyncio.gather(*held)
    assert rig.first_start("held") == 200


@in_virtual_time
async def test_a_model_that_stays_cold_gives_a_503_after_the_wait():
    with pytest.raises(errors.UnavailableError, match="still starting") as raised:
        await asyncio.gather(*Rig(engines=0).send("held", 1))
    assert 280 <= now() < 281
    assert raised.value.retry_after


@in_virtual_time
async def test_a_long_document_waits_in_full_each_time_that_it_needs_a_cold_model():
    rig, claim = Rig(engines=0), Claim(Claimant("a", Urgency.BULK), 0.2, 1000)
    await asyncio.sleep(1000)
    asyncio.get_running_loop().call_later(200, rig.scale, 1)
    async with rig.pool.slot(claim):
        assert now() == 1200
    rig.scale(0)
    await asyncio.sleep(1000)
    asyncio.get_running_loop().call_later(200, rig.scale, 1)
    async with rig.pool.slot(claim):
        assert now() == 2400


@in_virtual_time
async def test_a_page_waits_for_a_full_engine_rather_than_return_to_one_that_failed_it():
    rig = Rig(engines=2, cap=1)
    rig.send("other", 1, seconds=100)
    await asyncio.sleep(1)
    claim = Claim(Claimant("a", Urgency.BULK), 0.2, 1000, avoid={rig.pool.engines["http://1"]})
    async with rig.pool.slot(claim) as engine:
        assert (engine.url, now()) == ("http://0", 100)


@in_virtual_time
async def test_a_long_queue_on_a_working_engine_never_times_out():
    rig = Rig(cap=1)
    await asyncio.gather(*rig.send("long", 100))
    assert now() == 1000


@in_virtual_time
async def test_a_silent_engine_is_set_aside_and_then_tried_with_one_page():
    rig = Rig(engines=2)
    rig.pool.set_aside(rig.pool.engines["http://0"], "silent", silent=True)
    rig.send("long", 100)
    await asyncio.sleep(35)
    assert [time for _, url, time in rig.started if url == "http://0"] == [30]


@in_virtual_time
async def test_pages_not_yet_drawn_count_as_demand():
    rig = Rig(engines=0)
    with rig.fleet.admit(backlog(900)):
        demand = rig.fleet.demand()["small"]
        assert (demand.waiting_pages, demand.gpu_seconds) == (900, pytest.approx(180))
    assert rig.fleet.demand()["small"].gpu_seconds == 0


@in_virtual_time
async def test_only_a_large_backlog_wakes_a_second_pool_of_the_same_model():
    fleet = Fleet()
    fleet.set_pools(
        PoolSpec(name, OCRModelSpec(model=SMALL), (), wakes=name != "stopped") for name in ("small", "spare", "stopped")
    )
    with fleet.admit(backlog(10)):
        assert fleet.demand()["spare"].waiting_pages == 0
    with fleet.admit(backlog(4000)):
        assert fleet.demand()["spare"].waiting_pages == 2000


@in_virtual_time
async def test_a_full_queue_refuses_those_who_filled_it():
    fleet = Rig(max_queued_pages=1000).fleet
    with fleet.admit(backlog(1000, "a")), fleet.admit(backlog(1, "b")):
        with pytest.raises(errors.OverloadedError) as raised, fleet.admit(backlog(1, "a")):
            pass
        assert raised.value.retry_after


@in_virtual_time
async def test_a_slow_card_is_learnt_only_while_it_is_busy():
    rig = Rig(cap=32)
    claim = Claim(Claimant("a", Urgency.BULK), 0.2, 1000)
    rig.pool.observe(claim, seconds=3, in_flight=1)
    assert rig.pool.slowdown == 1
    for _ in range(200):
        rig.pool.observe(claim, seconds=32, in_flight=32)
    assert rig.pool.slowdown == pytest.approx(5, rel=0.01)


actions = st.one_of(
    st.tuples(st.just("send"), st.integers(1, 12), st.sampled_from("abc"), st.sampled_from(Urgency)),
    st.tuples(st.sampled_from(["cancel", "scale", "wait"]), st.integers(0, 20)),
)


@given(st.lists(actions, max_size=25))
def test_no_slot_is_lost_whatever_is_cancelled_or_scaled(script):
    async def play():
        rig, tasks = Rig(cap=3), []
        for action, number, *more in script:
            if action == "send":
                tasks += rig.send("any", number, *more)
            elif action == "cancel":
                for task in tasks[number::3]:
                    task.cancel()
            elif action == "scale":
                rig.scale(number % 3)
            else:
                await asyncio.sleep(number)
        rig.scale(1)
        ends = await asyncio.gather(*tasks, return_exceptions=True)
        assert not [end for end in ends if not isinstance(end, asyncio.CancelledError | errors.UnavailableError | None)]
        demand = rig.fleet.demand()["small"]
        assert (demand.waiting_pages, demand.running_pages, demand.in_flight) == (0, 0, {"http://0": 0})

    virtual_time.run(play())
