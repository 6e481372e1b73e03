"""A rollout keeps every pod when it can, and finishes when every GPU is taken."""

import pytest

from ocrfleet_crds import kube
from tests.ocrfleet_operator.world import NO_GPU


def _limits(world):
    limits = world.child(kube.DEPLOYMENT)["spec"]["strategy"]["rollingUpdate"]
    return limits["maxSurge"], limits["maxUnavailable"]


async def _start_rollout(world, *, replicas, ready, **change):
    world.add_model(scaling={"mode": "External"}, replicas=replicas)
    await world.run()
    old = [world.add_pod(ready=True) for _ in range(ready)]
    world.edit_model(**change or {"extraArgs": ["--enforce-eager"]})
    await world.run()
    return old


async def test_with_a_gpu_to_spare_no_old_pod_stops_before_a_new_one_is_ready(world):
    await _start_rollout(world, replicas=1, ready=1)
    world.add_pod()
    await world.run()

    assert _limits(world) == (1, 0)


async def test_with_every_gpu_taken_one_old_pod_makes_way_until_the_rollout_ends(world):
    [old] = await _start_rollout(world, replicas=1, ready=1)
    pending = world.add_pod(unschedulable=NO_GPU)
    await world.run()
    assert _limits(world) == (1, 1)

    for pod in (old, pending):
        world.api.delete(kube.POD, pod)
    world.add_pod(ready=True)
    await world.run()
    assert _limits(world) == (1, 0)


async def test_it_also_finishes_when_more_pods_are_asked_for_than_there_are_gpus(world):
    await _start_rollout(world, replicas=5, ready=2)
    world.add_pod(unschedulable=NO_GPU)
    await world.run()

    assert 5 - _limits(world)[1] == 1, "one of the two ready pods may go"


async def test_a_full_quota_makes_way_too(world):
    await _start_rollout(world, replicas=1, ready=1)
    refusal = {"type": "ReplicaFailure", "status": "True", "message": 'pods "x" is forbidden: exceeded quota: gpus'}
    world.api.edit(kube.DEPLOYMENT, "engine-small", {"status": {"conditions": [refusal]}})
    await world.run()

    assert _limits(world) == (1, 1)


@pytest.mark.parametrize(("replicas", "ready"), [(1, 0), (3, 0), (3, 2), (5, 2)])
@pytest.mark.parametrize(
    "failure",
    [
        {"restartCount": 5, "lastState": {"terminated": {"exitCode": 1}}},
        {"state": {"waiting": {"reason": "ImagePullBackOff"}}},
    ],
)
async def test_a_failing_pod_gives_its_gpu_to_the_edit_that_fixes_it(world, replicas, ready, failure):
    world.add_model(scaling={"mode": "External"}, replicas=replicas)
    await world.run()
    world.add_pod(**failure)
    for _ in range(ready):
        world.add_pod(ready=True)
    world.edit_model(maxInFlight=8)
    await world.run()
    world.add_pod(unschedulable=NO_GPU)
    await world.run()

    assert replicas - _limits(world)[1] == ready, "the failing pod may go, and no ready one"


async def test_a_new_pod_that_fails_is_no_reason_to_stop_the_working_one(world):
    await _start_rollout(world, replicas=2, ready=1)
    world.add_pod(restartCount=5, lastState={"terminated": {"exitCode": 1}})
    world.add_pod(unschedulable=NO_GPU)
    await world.run()
    world.edit_model(replicas=1)
    await world.run()

    assert _limits(world) == (1, 0)


@pytest.mark.parametrize("restart", [False, True])
async def test_new_pods_that_crash_cost_one_old_pod_and_no_more(world, restart):
    old = await _start_rollout(world, replicas=3, ready=3)
    world.add_pod(unschedulable=NO_GPU)
    await world.run()
    world.api.delete(kube.POD, old[0])
    world.add_pod(restartCount=5, lastState={"terminated": {"exitCode": 2}})
    if restart:
        world.restart()
    await world.run(600, step=100)

    assert _limits(world)[1] <= 1


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"gpu": {"resource": "nvidia.com/gup"}}, "0/3 nodes are available: 3 Insufficient nvidia.com/gup."),
        ({"scheduling": {"nodeSelector": {"a": "b"}}}, "0/3 nodes are available: 3 node(s) didn't match the selector."),
    ],
)
async def test_a_typo_that_no_node_can_meet_leaves_the_working_pod_alone(world, change, refusal):
    await _start_rollout(world, replicas=1, ready=1, **change)
    world.add_pod(unschedulable=refusal)
    await world.run()

    assert _limits(world) == (1, 0)


async def test_under_a_gpu_budget_pods_are_replaced_in_place(world):
    world.restart(gpu_budget=4)
    await _start_rollout(world, replicas=2, ready=2)

    assert _limits(world) == (0, 1)
