import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_gateway.audit.doubt import Doubt, Kind
from ocrfleet_gateway.routing import ladder, router
from tests.support.fleets import LARGE, SMALL, page, pool, rules, scan, three_models


def climb(kind, facts=None, pools=None, **options):
    """The steps that follow the first, when every reading has the same doubt."""
    facts, pools = facts or page(), pools or three_models()
    policy = rules(pools, **options)
    steps = [ladder.Step("first", router.choose(facts, policy, pools).route)]
    routes = router.routes_for(facts, policy, pools)
    while step := ladder.next_step(
        steps[-1], [Doubt(Kind(kind), "", 1)], facts, routes, budget=policy.max_escalations + 1 - len(steps)
    ):
        steps.append(step)
    return [(step.name, step.route.model.name, step.route.resolution) for step in steps[1:]]


def test_a_stubborn_loop_takes_every_step():
    assert climb("loop") == [
        ("resample", SMALL, "1540px"),
        ("more_pixels", SMALL, "5mp"),
        ("larger_model", LARGE, "5mp"),
        ("split", LARGE, "5mp"),
    ]


@pytest.mark.parametrize(
    ("kind", "setting", "steps"),
    [
        ("truncated", {}, ["larger_model", "split"]),
        ("changed_number", {}, ["more_pixels", "larger_model"]),
        ("fabricated_chart", {}, []),
        ("uncovered_ink", {"facts": scan(native_edge=1200)}, ["larger_model"]),
        ("duplicated", {"pools": [pool("embedded")]}, []),
    ],
)
def test_steps_that_cannot_help_are_skipped(kind, setting, steps):
    assert [name for name, _, _ in climb(kind, **setting)] == steps


@given(st.sampled_from([kind for kind in Kind if kind != "fabricated_chart"]), st.integers(1, 8))
def test_any_budget_is_kept_and_reaches_the_largest_model(kind, budget):
    steps = climb(kind, max_escalations=budget)
    assert len(steps) <= budget
    assert steps[-1][1] == LARGE


@given(st.sampled_from(Kind))
def test_pins_hold_on_every_step(kind):
    assert {model for _, model, _ in climb(kind, model=SMALL)} <= {SMALL}
    assert {resolution for _, _, resolution in climb(kind, resolution="1540px")} <= {"1540px"}
