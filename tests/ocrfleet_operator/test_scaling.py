"""From the gateways' reports to the replica count on a Deployment."""

import copy

from ocrfleet_crds import kube
from ocrfleet_crds.demand import DemandReport, PoolDemand
from ocrfleet_operator import writer
from tests.ocrfleet_operator.world import NO_GPU

TARGET = 30
QUIET = {"gateway": {}}


async def _warm(world, replicas, name="small", **scaling):
    """A model with that many ready pods, each of which took two minutes to start."""
    world.add_model(name, scaling={"maxReplicas": 8} | scaling)
    await world.run(reports={"gateway": {name: replicas * TARGET}})
    pods = [world.add_pod(name) for _ in range(replicas)]
    world.now += 120
    for pod in pods:
        world.make_ready(pod)
    await world.run(reports={"gateway": {name: replicas * TARGET}})
    assert world.replicas(name) == replicas
    return pods


async def test_a_burst_of_five_times_the_target_asks_for_five_pods_in_one_decision(world):
    world.add_model(scaling={"maxReplicas": 8})
    await world.run()
    assert world.replicas() == 0

    await world.run(reports={"one": {"small": 2 * TARGET}, "two": {"small": 3 * TARGET}})

    assert world.replicas() == 5
    assert world.events() == [("ScaledUp", "From 0 to 5: 150 GPU-seconds of work, and 0.0 more each second.")]


async def test_the_job_backlog_that_every_worker_sees_counts_once(world):
    world.add_model(scaling={"maxReplicas": 8})
    for worker in ("one", "two", "three"):
        report = DemandReport(sender=worker, backlog_gpu_seconds={"small": 2 * TARGET}, backlog_pages={"small": 200})
        world.reconciler.receive(report, now=world.now)
    await world.run()

    assert (world.replicas(), world.status()["queuedPages"]) == (2, 200)


async def test_scaling_never_touches_the_spec_or_its_generation(world):
    world.add_model(scaling={"maxReplicas": 8})
    before = copy.deepcopy(world.api.objects[kube.OCR_MODEL]["small"])
    await world.run(reports={"gateway": {"small": 4 * TARGET}})
    await world.run(400, step=20, reports=QUIET)

    after = world.api.objects[kube.OCR_MODEL]["small"]
    assert [reason for reason, _ in world.events()] == ["ScaledUp", "ScaledDown", "ScaledDown"]
    assert (after["spec"], after["metadata"]["generation"]) == (before["spec"], 1)


async def test_the_count_survives_an_edit_and_a_restart(world):
    await _warm(world, 4)

    world.edit_model(image="vllm/vllm-openai:nightly")
    world.restart()
    await world.run(10)

    assert world.replicas() == 4


async def test_an_idle_model_still_reaches_its_minimum_after_a_restart(world):
    await _warm(world, 4)
    world.restart()

    await world.run(40, step=5)
    assert world.replicas() == 1
    await world.run(300, step=20)
    assert (world.replicas(), world.status()["state"]) == (0, "Idle")


async def test_a_pod_that_loads_for_three_idle_timeouts_after_its_client_left_still_gets_ready(world):
    world.add_model(scaling={"idleTimeout": "1m"})
    await world.run(reports={"gateway": {"small": 1}})
    pod = world.add_pod()

    await world.run(180, step=10, reports=QUIET)
    assert world.replicas() == 1

    world.make_ready(pod)
    await world.run(50, step=10, reports=QUIET)
    assert (world.replicas(), world.status()["startSeconds"]) == (1, 180)
    await world.run(20, step=10, reports=QUIET)
    assert world.replicas() == 0


async def test_a_first_pod_may_wait_for_a_new_node_until_the_startup_timeout(world):
    world.add_model(startupTimeout="10m", scaling={"idleTimeout": "1m"})
    await world.run(reports={"gateway": {"small": 1}})
    world.add_pod(unschedulable=NO_GPU)

    await world.run(600, step=50, reports=QUIET)
    assert world.replicas() == 1
    await world.run(100, step=50, reports=QUIET)
    assert world.replicas() == 0


async def test_pods_with_no_node_are_given_up_while_a_loading_one_is_kept(world):
    world.add_model(scaling={"maxReplicas": 8})
    await world.run(reports={"gateway": {"small": 4 * TARGET}})
    for refusal in (None, None, NO_GPU, NO_GPU):
        world.add_pod(unschedulable=refusal)

    await world.run(40, step=5, reports=QUIET)

    assert world.replicas() == 2


async def test_a_pod_that_crashed_once_while_loading_is_given_its_second_try(world):
    world.add_model(scaling={"idleTimeout": "1m"})
    await world.run(reports={"gateway": {"small": 1}})
    world.add_pod(restartCount=1, lastState={"terminated": {"exitCode": 1}})

    await world.run(300, step=50, reports=QUIET)

    assert world.replicas() == 1


async def test_a_pod_that_only_crashes_does_not_hold_its_gpu_once_the_work_is_gone(world):
    world.add_model(scaling={"idleTimeout": "1m"})
    await world.run(reports={"gateway": {"small": 1}})
    world.add_pod(restartCount=3, lastState={"terminated": {"exitCode": 1}})

    await world.run(70, step=10, reports=QUIET)

    assert world.replicas() == 0


async def test_requests_too_short_to_be_in_any_report_keep_the_model_awake(world):
    await _warm(world, 1, idleTimeout="1m")
    for finished in range(20):
        await world.run(10, step=10, reports={"gateway": {"small": PoolDemand(finished_gpu_seconds=finished / 5)}})

    assert world.replicas() == 1


async def test_a_live_gateway_that_is_silent_blocks_scaling_down_but_not_up(world):
    await _warm(world, 2)
    world.add_gateway("silent")

    await world.run(900, step=100, reports=QUIET)
    assert world.replicas() == 2
    assert "silent" in world.condition("Ready")["message"]

    await world.run(reports={"gateway": {"small": 1000}})
    assert world.replicas() == 8

    world.api.delete(kube.POD, "silent")
    await world.run(900, step=100, reports=QUIET)
    assert world.replicas() == 0


async def test_a_gateway_too_busy_for_its_probe_is_live_but_one_that_is_starting_is_not(world):
    await _warm(world, 2)
    world.add_gateway("gateway", ready=False)
    world.add_gateway("starting", ready=False)

    await world.run(900, step=100)
    assert world.replicas() == 2
    await world.run(100, step=100, reports=QUIET)
    assert world.replicas() == 0


async def test_the_least_busy_pod_is_marked_to_go_before_the_count_drops(world):
    pods = await _warm(world, 3)
    in_flight = {"http://10.0.0.1:8000": 2, "http://10.0.0.2:8000": 0, "http://10.0.0.3:8000": 1}
    light = {"small": PoolDemand(running_pages=3, gpu_seconds=1, in_flight=in_flight)}
    world.api.writes.clear()

    await world.run(35, step=5, reports={"gateway": light, "other": light})

    annotations = [world.api.objects[kube.POD][pod]["metadata"]["annotations"] for pod in pods]
    assert [each.get(writer.DELETION_COST, "0") for each in annotations] == ["4", "0", "2"]
    assert [kind for kind, _ in world.api.writes if kind in ("Pod", "Deployment")] == ["Pod", "Pod", "Deployment"]


async def test_in_external_mode_the_count_is_spec_replicas_whatever_the_demand(world):
    world.add_model(scaling={"mode": "External"}, replicas=3)
    await world.run(900, step=100)
    assert world.replicas() == 3

    world.edit_model(replicas=0)
    await world.run(reports={"gateway": {"small": 1000}})
    assert (world.replicas(), world.status()["state"], world.status()["queuedPages"]) == (0, "Stopped", 1000)


async def test_a_model_gets_a_budgeted_gpu_only_once_the_other_has_drained(world):
    world.restart(gpu_budget=2)
    pods = await _warm(world, 2, "batch")
    world.add_model("urgent")
    urgent = PoolDemand(waiting_pages=1, gpu_seconds=1, interactive_gpu_seconds=1)
    reports = {"gateway": {"batch": 10_000, "urgent": urgent}}

    await world.run(reports=reports)
    world.api.edit(kube.POD, pods[0], {"metadata": {"deletionTimestamp": "now"}})
    await world.run(reports=reports)
    assert (world.replicas("batch"), world.replicas("urgent")) == (1, 0)
    assert world.status("urgent")["state"] == "WaitingForBudget"

    world.api.delete(kube.POD, pods[0])
    await world.run(reports=reports)
    assert (world.replicas("batch"), world.replicas("urgent")) == (1, 1)


async def test_a_pod_holds_its_budgeted_gpu_before_kubernetes_has_begun_to_stop_it(world):
    world.restart(gpu_budget=2)
    await _warm(world, 2, "batch")
    world.add_model("urgent")
    urgent = PoolDemand(waiting_pages=1, gpu_seconds=1, interactive_gpu_seconds=1)

    await world.run(3, reports={"gateway": {"batch": 10_000, "urgent": urgent}})

    assert (world.replicas("batch"), world.replicas("urgent")) == (1, 0)


async def test_two_busy_models_take_turns_on_a_budget_of_one_gpu(world):
    world.restart(gpu_budget=1)
    busy = PoolDemand(waiting_pages=10, gpu_seconds=10, interactive_gpu_seconds=10)
    pods, turns = {}, []
    for name in ("one", "two"):
        world.add_model(name)

    for _ in range(60):
        await world.run(10, step=10, reports={"gateway": {"one": busy, "two": busy}})
        for name in ("one", "two"):
            if world.replicas(name) and name not in pods:
                pods[name] = world.add_pod(name, ready=True)
                turns.append(name)
            elif not world.replicas(name) and name in pods:
                world.api.delete(kube.POD, pods.pop(name))
        assert len(pods) <= 1

    assert turns == ["one", "two", "one", "two", "one"]


async def test_a_model_whose_pod_finds_no_node_does_not_keep_the_budget_for_ever(world):
    world.restart(gpu_budget=1)
    urgent = PoolDemand(waiting_pages=1, gpu_seconds=1, interactive_gpu_seconds=1)
    world.add_model("stuck")
    await world.run(reports={"gateway": {"stuck": urgent}})
    world.add_pod("stuck", unschedulable=NO_GPU)
    world.add_model("other")

    await world.run(150, step=10, reports={"gateway": {"stuck": urgent, "other": urgent}})

    assert (world.replicas("stuck"), world.replicas("other")) == (0, 1)


async def test_a_claim_that_cannot_be_changed_does_not_delay_scaling(world):
    world.api.refusals[kube.CLAIM] = kube.ApiError("spec is immutable", 422)
    world.add_model(cache={"size": "1Gi"})
    await world.run(40)

    await world.run(reports={"gateway": {"small": 1}})

    assert (world.replicas(), world.status()["state"]) == (1, "InvalidSpec")


async def test_the_embedded_engine_is_outside_the_gpu_budget(world):
    world.restart(gpu_budget=0)
    world.add_model(model="embedded", scaling={"maxReplicas": 2})
    await world.run(reports={"gateway": {"small": 1000}})

    assert world.replicas() == 2


async def test_a_sender_that_has_gone_gives_its_slots_back(world):
    await _warm(world, 1)
    world.report("other", small=1000)
    assert world.report("gateway", small=1000).grants["small"].share == 0.5

    world.now += 10
    assert world.report("gateway", small=1000).grants["small"].share == 1
