"""The status says what is wrong in words that a person can act on."""

import json

import pytest

from ocrfleet_crds import kube
from tests.ocrfleet_operator.world import NO_GPU


def _crashed(log="", reason="Error"):
    return {
        "restartCount": 2,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 1, "reason": reason, "message": log}},
    }


def _waiting(reason, message=""):
    return {"image": "vllm:typo", "state": {"waiting": {"reason": reason, "message": message}}}


def _true_conditions(world):
    return {each["type"] for each in world.status()["conditions"] if each["status"] == "True"} - {"UpToDate"}


@pytest.fixture
async def one_replica(world):
    world.add_model(scaling={"minReplicas": 1})
    await world.run()
    return world


async def test_a_model_that_is_idle_at_zero_is_ready(world):
    world.add_model()
    await world.run()

    assert _true_conditions(world) == {"Ready"}
    assert {"state": "Idle", "ready": "0/0", "observedGeneration": 1}.items() <= world.status().items()


async def test_a_model_is_reconciling_until_its_first_pod_is_ready(one_replica):
    pod = one_replica.add_pod()
    await one_replica.run()
    assert (one_replica.status()["state"], _true_conditions(one_replica)) == ("Starting", {"Reconciling"})

    one_replica.make_ready(pod)
    await one_replica.run()
    assert (one_replica.status()["ready"], _true_conditions(one_replica)) == ("1/1", {"Ready"})


@pytest.mark.parametrize(
    ("pod", "state", "words"),
    [
        ({"unschedulable": NO_GPU}, "NoGpuFree", "No node has a free nvidia.com/gpu"),
        ({"unschedulable": "0/1 nodes are available: 1 Insufficient memory."}, "Unschedulable", "Insufficient memory"),
        (_waiting("ImagePullBackOff"), "ImagePullFailing", "vllm:typo"),
        (_waiting("CreateContainerConfigError", 'secret "hub" not found'), "ConfigMissing", 'secret "hub"'),
        (_crashed(reason="OOMKilled"), "OutOfMemory", "spec.resources"),
        (_crashed("torch.OutOfMemoryError: CUDA out of memory."), "OutOfMemory", "spec.maxInFlight"),
        (_crashed("RuntimeError: Engine core initialization failed. See root cause above."), "Crashing", "GPU memory"),
        (_crashed("huggingface_hub.errors.GatedRepoError: 403 Client Error."), "WeightsRefused", "tokenSecret"),
        (_crashed("vllm: error: unrecognized arguments"), "Crashing", "kubectl logs --previous engine-small-1"),
    ],
)
async def test_a_pod_that_cannot_run_gives_its_reason(one_replica, pod, state, words):
    one_replica.add_pod(**pod)
    await one_replica.run(3)

    ready = one_replica.condition("Ready")
    assert (one_replica.status()["state"], ready["status"], ready["reason"]) == (state, "False", state)
    assert words in ready["message"]
    assert ("Stalled" in _true_conditions(one_replica)) == (state == "WeightsRefused")
    assert [reason for reason, _ in one_replica.events()] == ["ScaledUp", state]


async def test_a_pod_that_never_starts_is_reported_after_the_startup_timeout(one_replica):
    one_replica.add_pod(**_waiting("ContainerCreating"))
    await one_replica.run(1300, step=650)

    assert one_replica.status()["state"] == "NotReady"


@pytest.mark.parametrize(
    ("refusal", "state"),
    [("exceeded quota: gpus, requested: 1", "QuotaExceeded"), ("no PriorityClass with name x was found", "PodRefused")],
)
async def test_pods_that_cannot_be_created_give_their_reason(one_replica, refusal, state):
    failure = {"type": "ReplicaFailure", "status": "True", "message": f'pods "engine-1" is forbidden: {refusal}'}
    one_replica.api.edit(kube.DEPLOYMENT, "engine-small", {"status": {"conditions": [failure]}})
    await one_replica.run()

    assert one_replica.status()["state"] == state
    assert one_replica.condition("Ready")["message"].endswith(refusal)


async def test_a_model_with_one_pod_up_and_one_without_a_gpu_is_ready_and_degraded(one_replica):
    one_replica.add_pod(ready=True)
    one_replica.add_pod(unschedulable=NO_GPU)
    await one_replica.run()

    assert _true_conditions(one_replica) == {"Ready", "Degraded"}


async def test_the_engines_log_is_never_quoted(one_replica):
    one_replica.add_pod(**_crashed("ValueError: 'Dear Ms Doe, your diagnosis'"))
    await one_replica.run()

    assert "Doe" not in json.dumps([one_replica.status(), one_replica.events()])


async def test_an_edit_that_may_have_fixed_the_weights_ends_the_stall(one_replica):
    one_replica.add_pod(**_crashed("RepositoryNotFoundError"))
    await one_replica.run()
    one_replica.edit_model(weights={"tokenSecret": {"name": "hub"}})
    await one_replica.run()

    assert (one_replica.status()["observedGeneration"], _true_conditions(one_replica)) == (2, {"Reconciling"})


async def test_an_evicted_pod_counts_for_nothing(one_replica):
    pod = one_replica.add_pod(**_crashed())
    one_replica.api.edit(kube.POD, pod, {"status": {"phase": "Failed", "podIP": None}})
    await one_replica.run()

    assert (one_replica.status()["state"], one_replica.status()["replicas"]) == ("Starting", 0)


async def test_a_transition_time_changes_only_with_its_condition(one_replica):
    before = one_replica.condition("Ready")["lastTransitionTime"]
    one_replica.add_pod(unschedulable=NO_GPU)
    await one_replica.run(5)

    assert one_replica.condition("Ready")["lastTransitionTime"] == before
    assert one_replica.condition("Degraded")["lastTransitionTime"] > before


async def test_a_changing_queue_is_written_every_few_seconds_and_not_every_pass(one_replica):
    one_replica.api.writes.clear()
    for pages in range(1, 21):
        await one_replica.run(reports={"gateway": {"small": pages}})

    assert one_replica.api.writes == [("OCRModel", "small")] * 4
    assert one_replica.status()["queuedPages"] == 20
