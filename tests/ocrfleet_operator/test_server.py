"""The operator's port, with its loop running."""

import asyncio

import pydantic
import pytest
from aiohttp import test_utils

from ocrfleet_crds import demand, kube, telemetry
from ocrfleet_operator import loop, server
from ocrfleet_operator.settings import Settings
from tests.ocrfleet_operator.world import NO_GPU, World

AUTHORIZED = {"Authorization": "Bearer shared"}
BURST = {"sender": "gateway", "pools": {"small": {"waiting_pages": 400, "gpu_seconds": 90}}}


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


@pytest.fixture
async def running(monkeypatch):
    monkeypatch.setattr(demand, "INTERVAL_SECONDS", 3600)  # So a pass runs only when something wakes the loop.
    with telemetry.start("test") as signals:
        world = World(signals.meter)
        world.add_model(scaling={"maxReplicas": 8})
        world.loop = loop.Loop(world.reconciler, world.metrics)
        app = server.build(world.reconciler, world.loop, signals, token="shared")
        async with test_utils.TestClient(test_utils.TestServer(app)) as world.client:
            assert (await world.client.get("/readyz")).status == 503
            passes = asyncio.create_task(world.loop.run())
            await until(lambda: world.loop.has_passed)
            yield world
            passes.cancel()


async def test_rising_demand_is_acted_on_at_once_and_answered_with_a_grant(running):
    response = await running.client.post(demand.PATH, json=BURST, headers=AUTHORIZED)

    assert await response.json() == {"grants": {"small": {"share": 1, "interactive_elsewhere": False}}}
    await until(lambda: running.replicas() == 3)


@pytest.mark.parametrize(
    ("request_parts", "status"),
    [
        ({"json": BURST}, 401),
        ({"json": BURST, "headers": {"Authorization": "Bearer shäred"}}, 401),
        ({"data": "{}", "headers": AUTHORIZED}, 415),
        ({"json": {"pools": {}}, "headers": AUTHORIZED}, 400),
        ({"json": BURST | {"backlog_gpu_seconds": {"small": float("inf")}}, "headers": AUTHORIZED}, 400),
        ({"json": BURST | {"pools": {"small": {"in_flight": {"http://[": 1}}}}, "headers": AUTHORIZED}, 400),
    ],
)
async def test_a_bad_report_is_refused_and_starts_nothing(running, request_parts, status):
    response = await running.client.post(demand.PATH, **request_parts)
    await running.run()

    assert (response.status, running.replicas()) == (status, 0)


async def test_liveness_fails_when_the_loop_has_stopped_turning(running, monkeypatch):
    assert [(await running.client.get(probe)).status for probe in ("/healthz", "/readyz")] == [200, 200]

    monkeypatch.setattr(loop, "STUCK_SECONDS", 0)
    assert (await running.client.get("/healthz")).status == 503


async def test_metrics_tell_of_reconciles_and_decisions_and_forget_a_deleted_model(running):
    await running.client.post(demand.PATH, json=BURST, headers=AUTHORIZED)
    await until(lambda: running.replicas() == 3)
    pod = running.add_pod(unschedulable=NO_GPU)
    running.loop.note_event(kube.POD, running.api.objects[kube.POD][pod], deleted=False)
    await until(lambda: running.status()["state"] == "NoGpuFree")

    text = await (await running.client.get("/metrics")).text()
    for series in (
        'ocrfleet_operator_scaling_decisions_total{direction="up",model="small"} 1.0',
        'ocrfleet_operator_reconciles_total{result="ok"}',
        'ocrfleet_operator_writes_total{kind="Deployment"} 2.0',
        'ocrfleet_model_desired_replicas{model="small"} 3.0',
        'ocrfleet_model_degraded{model="small",reason="NoGpuFree"} 1.0',
        "ocrfleet_operator_pass_duration_seconds_count",
    ):
        assert series in text

    running.api.delete(kube.OCR_MODEL, "small")
    await running.run()
    assert "ocrfleet_model_" not in await (await running.client.get("/metrics")).text()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "*", "operator.example", ""])
def test_it_will_not_listen_off_loopback_without_a_token(host):
    with pytest.raises(pydantic.ValidationError, match="OCRFLEET_OPERATOR_TOKEN"):
        Settings(namespace="ocr", host=host)


def test_the_line_end_of_a_tokens_file_is_not_part_of_the_token():
    assert Settings(namespace="ocr", operator_token="shared\r\n").operator_token.get_secret_value() == "shared"
    with pytest.raises(pydantic.ValidationError, match="OCRFLEET_OPERATOR_TOKEN"):
        Settings(namespace="ocr", host="0.0.0.0", operator_token="\n")


def test_an_empty_variable_counts_as_unset(monkeypatch):
    monkeypatch.setenv("OCRFLEET_NAMESPACE", "ocr")
    monkeypatch.setenv("OCRFLEET_GPU_BUDGET", "")

    assert Settings().gpu_budget is None
