"""Properties of the autoscaler, the GPU budget and the slot grants."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_crds.demand import PoolDemand
from ocrfleet_crds.ocrmodel import Scaling
from ocrfleet_operator.scaling import autoscaler, budget, grants
from tests.bench import autoscaling_model as model

SCALING = Scaling(max_replicas=100)


def first_decision(work, **pods):
    return autoscaler.decide(SCALING, autoscaler.Load(work=work), autoscaler.Pods(**pods), None, now=0).replicas


def test_no_pod_is_started_for_a_queue_that_will_be_gone_before_it_is_up():
    assert first_decision(200, asked=2, ready=2, start_seconds=120) == 2
    assert first_decision(200, asked=2, ready=2, start_seconds=10) == 6


def test_pods_that_are_nearly_up_count_against_the_queue():
    assert first_decision(300, asked=3, ready=0, loading_for=(0, 0, 0)) == 10
    assert first_decision(300, asked=3, ready=0, loading_for=(100, 100, 100)) == 3


def _counts(arrivals):
    scaler, counts = model.Ocrfleet(), []

    def recording(pool):
        counts.append(scaler(pool))
        return counts[-1]

    model.simulate(recording, arrivals)
    return counts


def test_steady_traffic_settles_on_one_count_with_some_headroom():
    busy_pods = 20 / model.PAGES_PER_SECOND

    [settled] = set(_counts([20] * 2400)[900:2400])

    assert busy_pods < settled <= busy_pods + 2


def test_one_upload_is_not_taken_for_a_rate():
    counts = _counts([0] * 200 + [round(145 * model.PAGES_PER_SECOND)])

    assert max(counts) == counts[200] == 5


_STEP = st.tuples(
    st.integers(1, 400), st.sampled_from([0, 0, 0.2, 50, 5000]), st.booleans(), st.integers(0, 3), st.integers(0, 3)
)


@given(st.integers(0, 3), st.integers(0, 9), st.lists(_STEP, max_size=30))
def test_whatever_happens_the_count_keeps_its_promises(least, more, steps):
    scaling = Scaling(min_replicas=least, max_replicas=least + more)
    now, asked, memory = 0, least, None
    for seconds, work, is_complete, loading, unplaced in steps:
        now, loading = now + seconds, min(loading, asked)
        unplaced = min(unplaced, asked - loading)
        pods = autoscaler.Pods(asked, asked - loading - unplaced, (5,) * loading, unplaced)

        decision = autoscaler.decide(scaling, autoscaler.Load(work, is_complete=is_complete), pods, memory, now=now)

        assert least <= decision.replicas <= least + more
        assert decision.replicas >= min(1, least + more) or not work, "work always has a pod"
        assert decision.replicas >= asked or is_complete, "a missing report never scales down"
        assert decision.replicas >= asked - unplaced or not loading, "a loading pod is never removed"
        assert decision.replicas <= asked or work or loading, "nothing is started for no work"
        asked, memory = decision.replicas, decision.memory


def claim(needed, *, interactive=0, **fields):
    fields = {"gpus_per_pod": 1, "wanted": needed} | fields
    return budget.Claim(needed=needed, work=30 * needed, interactive_work=30 * interactive, **fields)


@pytest.mark.parametrize(
    ("gpus", "first", "second", "expected"),
    [
        pytest.param(8, claim(30), claim(10), (6, 2), id="by demand"),
        pytest.param(8, claim(100), claim(5, interactive=5), (3, 5), id="interactive work first"),
        pytest.param(8, claim(1), claim(100, interactive=100), (1, 7), id="batch work keeps a pod"),
        pytest.param(8, claim(100, interactive=0.01), claim(100), (4, 4), id="one urgent page is not a backlog"),
        pytest.param(4, claim(0, wanted=2, guaranteed=2), claim(9, interactive=9), (2, 2), id="minReplicas is kept"),
        pytest.param(4, claim(9, gpus_per_pod=2), claim(9), (1, 2), id="GPUs are counted, not pods"),
        pytest.param(4, claim(0, wanted=3, current=3), claim(1), (3, 1), id="warm pods stay if there is room"),
        pytest.param(4, claim(0, wanted=4, current=4), claim(3), (1, 0), id="warm pods leave first"),
        pytest.param(4, claim(10, current=3), claim(13, current=1), (3, 1), id="a small lead moves no GPU"),
    ],
)
def test_the_budget_is_shared(gpus, first, second, expected):
    assert tuple(budget.share(gpus, {"first": first, "second": second}).values()) == expected


def test_batch_work_gets_a_turn_in_the_end_even_from_interactive_work():
    holder = claim(1, interactive=1, current=1, held=1000)

    assert budget.share(1, {"urgent": holder, "batch": claim(1, waited=300)})["urgent"] == 1
    assert budget.share(1, {"urgent": holder, "batch": claim(1, waited=600)})["urgent"] == 0


_CLAIM = st.builds(
    claim, st.integers(0, 12), interactive=st.integers(0, 1), gpus_per_pod=st.integers(1, 2), stopping=st.integers(0, 1)
)


@given(st.integers(0, 20), st.dictionaries(st.sampled_from("abcde"), _CLAIM))
def test_new_pods_never_take_the_namespace_past_its_budget(gpus, claims):
    replicas = budget.share(gpus, claims)

    draining = sum(each.stopping * each.gpus_per_pod for each in claims.values())
    assert sum(replicas[name] * each.gpus_per_pod for name, each in claims.items()) <= max(gpus - draining, 0)
    assert all(0 <= replicas[name] <= each.wanted for name, each in claims.items())
    if gpus >= draining + sum(each.gpus_per_pod for each in claims.values()):
        assert all(replicas[name] for name, each in claims.items() if each.needed), "nobody starves"


def all_grants(slots, demands):
    busy = {sender: demand for sender, demand in demands.items() if demand.pages}
    return {sender: grants.share(slots, busy, sender=sender, senders=len(demands)) for sender in demands}


def pages(batch=0, interactive=0):
    return PoolDemand(waiting_pages=batch + interactive, interactive_pages=interactive)


@pytest.mark.parametrize(
    ("gateway", "worker", "expected"),
    [
        (pages(), pages(), (0.5, 0.5)),
        (pages(interactive=30), pages(batch=900), (0.3, 0.7)),
        (pages(interactive=900), pages(batch=900), (1, grants.LEAST_SHARE)),
        (pages(interactive=900), pages(interactive=20), (0.8, 0.2)),
        (pages(), pages(batch=900), (grants.LEAST_SHARE, 1)),
    ],
)
def test_slots_go_to_interactive_pages_first(gateway, worker, expected):
    granted = all_grants(100, {"gateway": gateway, "worker": worker})

    assert tuple(grant.share for grant in granted.values()) == pytest.approx(expected)
    assert granted["worker"].interactive_elsewhere == bool(gateway.interactive_pages)


@given(
    st.integers(1, 1000),
    st.dictionaries(st.sampled_from("abcde"), st.builds(pages, st.integers(0, 999), st.integers(0, 999)), min_size=1),
)
def test_every_slot_is_granted_and_only_the_least_shares_go_past_the_cap(slots, demands):
    shares = [grant.share for grant in all_grants(slots, demands).values()]

    assert min(shares) >= grants.LEAST_SHARE
    assert 1 - 1e-9 <= sum(shares) <= 1 + grants.LEAST_SHARE * (len(shares) - 1) + 1e-9
