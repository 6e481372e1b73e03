import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_crds.catalog import Resolution
from ocrfleet_crds.ocrpolicy import OCRPolicySpec
from ocrfleet_gateway import errors
from ocrfleet_gateway.routing import profiles, router
from tests.support.fleets import LARGE, MEDIUM, SMALL, page, pool, rules, scan, three_models

COLD, SWAMPED = {"engines": 0}, {"waiting_gpu_seconds": 300}
PRUNED = "LightOnOCR-0.9B-32k-1025"


def decide(facts, pools=None, policies=None, **options):
    pools = pools or three_models()
    return router.choose(facts, rules(pools, policies, **options), pools)


def route_of(*arguments, **options):
    route = decide(*arguments, **options).route
    return route.model.name, route.resolution


@pytest.mark.parametrize(
    ("facts", "route", "reason"),
    [
        (page(), (SMALL, "1540px"), "born-digital, smallest print 20 px"),
        (page(print_px=12), (SMALL, "2048px"), "small print"),
        (page(print_px=9), (SMALL, "5mp"), "small print"),
        (page(text_layer="untrusted"), (SMALL, "2048px"), "no text layer"),
        (scan(), (SMALL, "2048px"), "clean scan"),
        (scan(print_px=9, native_edge=1000), (SMALL, "2048px"), "clean scan"),
        (scan(defects=("stained", "skewed")), (LARGE, "5mp"), "stained, skewed"),
        (scan(handwritten=True), (LARGE, "5mp"), "handwritten"),
        (page(long_table=True), (LARGE, "1540px"), "long table"),
    ],
)
def test_balanced_gives_a_page_what_it_needs_and_says_why(facts, route, reason):
    assert route_of(facts) == route
    assert reason in decide(facts).reason


def test_accurate_takes_the_best_scoring_route():
    assert route_of(page(), model="accurate") == (LARGE, "5mp")
    assert route_of(page(), model="accurate", max_resolution="2048px") == (LARGE, "2048px")


def test_fast_takes_the_earliest_finish():
    assert route_of(page(), model="fast") == (MEDIUM, "1540px")
    busy = decide(page(), three_models(medium={"running_gpu_seconds": 6}), model="fast")
    assert (busy.route.model.name, busy.warnings) == (SMALL, ())


@pytest.mark.parametrize("name", ["mistral-ocr-latest", "mistral-ocr-2505", ""])
def test_mistrals_model_names_mean_balanced(name):
    assert rules(three_models(), model=name).name == "balanced"


@pytest.mark.parametrize("state", [COLD, SWAMPED])
def test_a_warm_model_stands_in_with_a_warning(state):
    decision = decide(page(), three_models(small=state))
    assert (decision.route.model.name, decision.wanted.model.name) == (MEDIUM, SMALL)
    assert "stood in" in decision.warnings[0]


@pytest.mark.parametrize(
    "options", [{"model": "accurate"}, {"priority": "batch"}, {"model": LARGE}, {"min_accuracy": 86}]
)
def test_some_requests_wait_for_their_model(options):
    decision = decide(scan(handwritten=True), three_models(large=COLD), **options)
    assert (decision.route.model.name, decision.stands_in) == (LARGE, False)


def test_another_pool_of_the_same_model_is_no_stand_in():
    decision = decide(page(), [pool(SMALL, "h100", **COLD), pool(SMALL, "l4"), pool(LARGE)])
    assert (decision.route.pool.name, decision.warnings) == ("l4", ())


def test_the_embedded_engine_never_stands_in():
    pools = [pool(SMALL, **COLD), pool("embedded")]
    assert route_of(page(), pools)[0] == SMALL
    assert route_of(page(), pools, model="embedded")[0] == "embedded"
    with pytest.raises(errors.NotFoundError, match=f"No engine here serves {LARGE}"):
        decide(page(), [pool("embedded")], model=LARGE)


def test_a_floor_is_met_only_by_a_known_score():
    assert route_of(page(), min_accuracy=85) == (SMALL, "5mp")
    calibrated = pool(SMALL, spec={"profile": [{"resolution": "1540px", "accuracy": 91}]})
    assert route_of(page(), [calibrated], min_accuracy=90) == (SMALL, "1540px")


@pytest.mark.parametrize("spec", [{"weights": {"repository": "acme/tuned"}}, {"quantization": "fp8"}])
def test_published_scores_are_not_claimed_for_other_weights(spec):
    with pytest.raises(errors.UnmeetablePolicyError, match="calibrate"):
        decide(page(), [pool(LARGE, spec=spec)], min_accuracy=50)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"min_accuracy": 95}, f"the best is {LARGE} at 5mp, with 86.3"),
        ({"max_latency_ms": 100}, f"the quickest is {MEDIUM}"),
        ({"model": MEDIUM, "resolution": "5mp"}, "ask for 1540px"),
        ({"allowed_models": ["LightOnOCR-2-1B"]}, f"this fleet has {SMALL}, {MEDIUM} or {LARGE}"),
    ],
)
def test_a_policy_that_cannot_be_met_is_refused_with_what_could_be(options, advice):
    with pytest.raises(errors.UnmeetablePolicyError, match=advice):
        decide(page(), **options)


def test_a_request_cannot_loosen_its_policy():
    strict = {"strict": OCRPolicySpec(min_accuracy=86, allowed_models=["large"])}
    assert route_of(page(), None, strict, model="strict", min_accuracy=1) == (LARGE, "5mp")
    with pytest.raises(errors.UnmeetablePolicyError):
        decide(page(), None, strict, model="strict", allowed_models=[SMALL])


def test_older_models_read_plain_and_refuse_grounding():
    old = [pool("LightOnOCR-2-1B")]
    assert rules(old).mode_on(decide(page(), old).route.model) == "plain"
    with pytest.raises(errors.UnmeetablePolicyError, match="cannot read in grounding mode"):
        decide(page(), old, mode="grounding")


def test_a_pruned_model_gets_only_latin_pages():
    pools = [pool(PRUNED), pool(LARGE)]
    assert route_of(page(), pools, mode="plain")[0] == PRUNED
    assert route_of(page(script="other"), pools, mode="plain")[0] == LARGE
    assert route_of(page(script="unknown"), pools, mode="plain")[0] == LARGE
    with pytest.raises(errors.UnmeetablePolicyError, match="Latin"):
        decide(page(script="other"), [pool(PRUNED)])


def test_figures_say_where_they_come_from():
    low, middle, high = (profiles.figures(pool(SMALL).spec, resolution) for resolution in Resolution)
    assert [each.speed_source for each in (low, middle, high)] == ["published", "estimated", "published"]
    assert [each.accuracy for each in (low, middle, high)] == [None, None, 85.5]
    assert low.gpu_seconds == 1 / 4.78 < middle.gpu_seconds < high.gpu_seconds == 1 / 3.32


states = st.fixed_dictionaries({"engines": st.integers(0, 2), "waiting_gpu_seconds": st.sampled_from([0, 5, 500])})


@given(
    facts=st.builds(page, print_px=st.integers(5, 40), handwritten=st.booleans(), long_table=st.booleans()),
    pools=st.builds(three_models, small=states, medium=states, large=states),
    model=st.sampled_from(["fast", "balanced", "accurate", SMALL, "large"]),
    floor=st.sampled_from([None, 85]),
    pinned=st.sampled_from([None, "5mp"]),
)
def test_floors_and_pins_hold_whatever_the_queues(facts, pools, model, floor, pinned):
    decision = decide(facts, pools, model=model, min_accuracy=floor, resolution=pinned)
    route = decision.route
    assert (route.figures.accuracy or 0) >= (floor or 0)
    assert pinned in (None, route.resolution)
    assert model in ("fast", "balanced", "accurate", route.model.name, route.pool.name)
    assert bool(decision.warnings) == decision.stands_in
