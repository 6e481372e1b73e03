"""Calibration against a simulated fleet whose true figures are known, in virtual time."""

import asyncio
import dataclasses
import xml.etree.ElementTree
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_crds import catalog
from ocrfleet_gateway import errors, result
from ocrfleet_gateway.calibration import load, measure, plot, report, sample
from ocrfleet_gateway.calibration.subject import PageRef, Pool
from tests.support import virtual_time

SMALL, LARGE = catalog.MODELS["LightOnOCR-3-0.8B"], catalog.MODELS["LightOnOCR-3-4B"]
PAGES = [PageRef(Path("a.pdf"), index) for index in range(10)]
SECONDS = {"small": {"1540px": 1, "2048px": 1.5, "5mp": 2}, "large": {"1540px": 2, "2048px": 3, "5mp": 4}}
SATURATES_AT = 8
WORDS = "one two three four five six seven eight nine ten"


@dataclasses.dataclass
class SimulatedFleet:
    """An engine reads eight pages side by side and queues the rest. The small model misses one word in ten."""

    engines: int = 1
    cap: int = 64
    escalated: frozenset = frozenset()
    fault: object = None
    asked: list = dataclasses.field(default_factory=list)
    running: int = 0

    async def pools(self):
        return [Pool("small", SMALL, self.engines, self.cap), Pool("large", LARGE, self.engines, self.cap)]

    async def read(self, page, options):
        self.asked.append(options)
        if error := self.fault and self.fault(self, options):
            return result.Page(index=page.position, status="failed", error=result.Problem.of(error))
        tries = [(options.model, options.resolution)]
        if options.model == "balanced":
            tries = [("small", "1540px"), *[("large", "5mp")] * (page.position in self.escalated)]
        self.running += 1
        try:
            await asyncio.sleep(0)
            for pool, resolution in tries:
                await asyncio.sleep(SECONDS[pool][resolution] * max(self.running / (SATURATES_AT * self.engines), 1))
        finally:
            self.running -= 1
        models = {"small": SMALL.name, "large": LARGE.name}
        attempts = [result.Attempt.model_construct(step="first", model=models[p], resolution=r) for p, r in tries]
        route = result.Route.model_construct(
            model=models[pool], resource=pool, resolution=resolution, attempts=attempts if len(tries) > 1 else []
        )
        text = WORDS if pool == "large" else WORDS.replace("ten", "tea")
        return result.Page.model_construct(index=page.position, markdown=text, route=route)


def calibrate(fleet):
    async def run():
        return await measure.Calibration(fleet, sample.Sample(PAGES)).run(await fleet.pools(), ["balanced"])

    return virtual_time.run(run())


def route(found, name):
    return next(run for run in found.routes if run.name == name)


@pytest.mark.parametrize("engines", [1, 3])
def test_each_routes_true_figures_are_found_for_one_engine(engines):
    found = calibrate(SimulatedFleet(engines))
    assert len(found.routes) == 6
    for run in found.routes:
        seconds = SECONDS[run.pool][run.resolution]
        assert (run.in_flight, run.at_ceiling) == (SATURATES_AT, False)
        assert (run.latency_seconds, run.pages_per_second) == pytest.approx((seconds, SATURATES_AT / seconds), rel=0.02)
        assert run.accuracy == pytest.approx(100 if run.pool == "large" else 90)
    assert found.reference == "large@5mp"


def test_nothing_is_read_through_the_cache_and_no_route_escalates():
    fleet = SimulatedFleet()
    calibrate(fleet)
    assert not any(options.cache for options in fleet.asked)
    assert {options.max_escalations for options in fleet.asked if options.model != "balanced"} == {0}


def test_a_cap_that_is_only_the_fleets_limit_is_marked():
    found = calibrate(SimulatedFleet(cap=6))
    assert [level.in_flight for level in found.routes[0].levels] == [1, 2, 4, 6]
    assert "6+" in report.markdown(found)


def test_a_policy_pays_for_its_escalations():
    found = calibrate(SimulatedFleet(escalated=frozenset({0, 1})))
    (policy,) = found.policies
    assert policy.pages_per_second == pytest.approx(SATURATES_AT / (1 + 0.2 * 4))
    assert (policy.escalated_pages, policy.routes) == (2, {"small@1540px": 8, "large@5mp": 2})
    assert "2.22 times the throughput of large@5mp, at -8.0 points" in found.verdict()


@pytest.mark.parametrize(("speed", "accuracy", "met"), [(4, 99, True), (3.9, 100, False), (9, 98.9, False)])
def test_the_goal_needs_both_the_speed_and_the_accuracy(speed, accuracy, met):
    found = calibrate(SimulatedFleet())
    route(found, "large@5mp").pages_per_second = 2
    found.policies[0].pages_per_second, found.policies[0].accuracy = speed, accuracy
    assert found.verdict().endswith("is met.") is met


def test_a_pool_that_grows_under_the_load_is_timed_again():
    def grow(fleet, _):
        if fleet.running > 5:
            fleet.engines = 2

    best = route(calibrate(SimulatedFleet(fault=grow)), "large@5mp")
    assert max(level.pages_per_second for level in best.levels) == pytest.approx(SATURATES_AT / 4, rel=0.02)


def test_a_cold_model_is_waited_for():
    starting = errors.UnavailableError("Still starting.", code="model_starting")
    assert not calibrate(SimulatedFleet(fault=lambda fleet, _: len(fleet.asked) < 3 and starting)).failures


def test_a_route_whose_engine_is_down_gets_no_figures_and_the_others_are_kept():
    down = errors.UnavailableError("The engine is unavailable.")
    found = calibrate(SimulatedFleet(fault=lambda _, options: options.model == "small" and down))
    assert {run.pool for run in found.routes} == {"large"}
    assert "small@5mp was not measured. The engine is unavailable." in found.failures
    assert (found.policies[0].pages_per_second, found.verdict()) == (None, None)


def test_pages_with_no_complete_reading_count_as_wholly_wrong():
    looped = errors.UnreadableDocumentError("It looped.", code="incomplete_reading")
    found = calibrate(SimulatedFleet(fault=lambda _, options: options.model == "balanced" and looped))
    assert (found.policies[0].accuracy, found.policies[0].failed_pages) == (0, len(PAGES))


def test_the_plot_puts_faster_runs_to_the_right_and_better_ones_higher():
    found = calibrate(SimulatedFleet())
    found.routes, found.policies = [route(found, "large@5mp"), route(found, "small@1540px")], []
    found.routes[0].name = "<large>"
    drawing = xml.etree.ElementTree.fromstring(plot.svg(found))
    large, small = ((float(c.get("cx")), float(c.get("cy"))) for c in drawing.iterfind(".//{*}circle"))
    assert plot.LEFT < large[0] < small[0] < plot.RIGHT
    assert plot.TOP <= large[1] < small[1] < plot.BOTTOM
    assert "<large>" in drawing.itertext()


@given(st.lists(st.floats(0.1, 30), min_size=1, max_size=12), st.integers(1, 40))
def test_throughput_is_exact_for_any_mix_of_pages_and_any_load(seconds, in_flight):
    async def read(page):
        await asyncio.sleep(seconds[page.position])

    pages = [PageRef(Path("a.pdf"), index) for index in range(len(seconds))]
    timing = virtual_time.run(load.steady(read, pages, in_flight))
    assert timing.pages_per_second == pytest.approx(in_flight * len(seconds) / sum(seconds))


def test_the_sample_takes_a_page_of_every_document_before_a_second_of_any():
    pages = [PageRef(Path("book.pdf"), n) for n in range(900)] + [PageRef(Path(f"{n}.png"), 0) for n in range(5)]
    assert len({page.path for page in sample.choose(pages, 6)}) == 6
    assert sorted(sample.choose(pages, None)) == sorted(pages)
