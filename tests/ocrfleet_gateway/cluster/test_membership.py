"""A real fleet joined to a fake API server and a fake operator, both on loopback."""

import asyncio
import logging

import pytest
from aiohttp import test_utils, web
from kubernetes.aio.config import kube_config

from ocrfleet_crds import demand, kube, labels
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway import errors
from ocrfleet_gateway.cluster import discovery, membership, mirror
from ocrfleet_gateway.fleet.fleet import Fleet
from ocrfleet_gateway.fleet.queue import Urgency
from tests.ocrfleet_operator import fake_api

SPEC = {"model": "LightOnOCR-3-0.8B"}


async def until(condition):
    while not condition():  # noqa: ASYNC110
        await asyncio.sleep(0.01)


def model(name="small", spec=SPEC, **status):
    return {"metadata": {"name": name, "generation": 1}, "spec": spec, "status": status}


def endpoints(*ready, name="slice", others=()):
    marks = {labels.MODEL: "small", labels.CHECKPOINT: OCRModelSpec(**SPEC).checkpoint_id}
    return {
        "metadata": {"name": name, "labels": marks},
        "ports": [{"name": "http", "port": 8000}],
        "endpoints": [*({"addresses": [address], "conditions": {"ready": True}} for address in ready), *others],
    }


def urls(fleet):
    return list(fleet.pools["small"].source.urls)


@pytest.fixture
async def api(tmp_path, monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setattr(kube_config, "KUBE_CONFIG_DEFAULT_LOCATION", str(tmp_path / "kubeconfig"))
    monkeypatch.setattr(mirror, "RETRY_SECONDS", 0.02)
    api = fake_api.FakeApi()
    api.put(kube.OCR_MODEL, model(state="Idle"))
    async with fake_api.served(api, tmp_path / "kubeconfig"):
        yield api


def join(fleet, operator_url=None, token="shared"):
    return membership.join(fleet, namespace="ocr", operator_url=operator_url, token=token, sender="gateway-1")


async def test_a_gateway_that_starts_while_a_model_is_at_zero_knows_it_and_will_wait_for_it(api):
    fleet = Fleet()
    async with join(fleet):
        source = fleet.pools["small"].source

    assert (source.spec.model, source.urls, source.wakes, source.state) == (SPEC["model"], [], True, "Idle")


async def test_it_follows_models_policies_and_endpoints(api):
    fleet = Fleet()
    async with join(fleet):
        await until(lambda: len(api.watchers) == 3)
        api.put(kube.ENDPOINT_SLICE, endpoints("10.0.0.1"))
        api.put(kube.OCR_POLICY, {"metadata": {"name": "invoices"}, "spec": {"minAccuracy": 85}})
        await until(lambda: urls(fleet) == ["http://10.0.0.1:8000"] and "invoices" in fleet.policies)
        assert fleet.policies["invoices"].min_accuracy == 85

        api.delete(kube.OCR_MODEL, "small")
        api.delete(kube.OCR_POLICY, "invoices")
        await until(lambda: not fleet.pools and "invoices" not in fleet.policies)


async def test_a_deletion_missed_while_the_watch_was_cut_leaves_no_dead_endpoint(api):
    api.put(kube.ENDPOINT_SLICE, endpoints("10.0.0.1", name="one"))
    api.put(kube.ENDPOINT_SLICE, endpoints("10.0.0.2", name="two"))
    fleet = Fleet()
    async with join(fleet):
        await until(lambda: len(api.watchers) == 3)
        api.delete(kube.ENDPOINT_SLICE, "two", silently=True)
        assert len(urls(fleet)) == 2

        api.cut_watches()
        await until(lambda: urls(fleet) == ["http://10.0.0.1:8000"])


async def test_it_keeps_its_engines_while_the_api_server_is_away_and_then_catches_up(api, caplog):
    api.put(kube.ENDPOINT_SLICE, endpoints("10.0.0.1"))
    fleet = Fleet()
    async with join(fleet):
        await until(lambda: len(api.watchers) == 3)
        api.is_away = True
        api.cut_watches()
        await until(lambda: caplog.text.count("not now") == 3)
        assert urls(fleet) == ["http://10.0.0.1:8000"]

        api.put(kube.ENDPOINT_SLICE, endpoints("10.0.0.2"))
        api.is_away = False
        await until(lambda: urls(fleet) == ["http://10.0.0.2:8000"])


async def test_it_starts_without_the_api_server_and_says_so_to_callers(api, monkeypatch):
    monkeypatch.setattr(membership, "FIRST_LIST_SECONDS", 0.01)
    api.is_away = True
    fleet = Fleet()
    async with join(fleet):
        with pytest.raises(errors.UnavailableError, match="API server"):
            fleet.states()

        api.is_away = False
        await until(lambda: "small" in fleet.pools)


async def test_a_fault_in_one_update_does_not_freeze_the_view(api):
    fleet = Fleet()
    async with join(fleet):
        await until(lambda: len(api.watchers) == 3)
        api.put(kube.ENDPOINT_SLICE, endpoints(others=[{"addresses": []}]))
        await asyncio.sleep(0.05)
        api.put(kube.ENDPOINT_SLICE, endpoints("10.0.0.1"))

        await until(lambda: urls(fleet) == ["http://10.0.0.1:8000"])


class Operator:
    def __init__(self):
        self.reports = []
        self.is_away = False
        self.refused = 0

    async def receive(self, request):
        if self.is_away or request.headers.get("Authorization") != "Bearer shared":
            self.refused += 1
            return web.Response(status=503 if self.is_away else 401)
        self.reports.append(demand.DemandReport.model_validate(await request.json()))
        return web.json_response({"grants": {"small": {"share": 0.25}}})


@pytest.fixture
async def operator():
    operator, app = Operator(), web.Application()
    app.router.add_post(demand.PATH, operator.receive)
    async with test_utils.TestServer(app) as server:
        operator.url = str(server.make_url("/"))
        yield operator


async def test_demand_that_rises_is_reported_without_waiting_for_the_next_turn(api, operator, monkeypatch):
    monkeypatch.setattr(demand, "INTERVAL_SECONDS", 3600)
    fleet = Fleet()
    async with join(fleet, operator.url):
        await until(lambda: operator.reports)
        fleet.backlog = {"small": (50, 10.0)}
        fleet.wake("small", Urgency.INTERACTIVE)
        await until(lambda: operator.reports[-1].backlog_pages)

    report = operator.reports[-1]
    assert (report.sender, report.pools["small"].interactive_pages) == ("gateway-1", 1)
    assert (report.backlog_pages, report.backlog_gpu_seconds) == ({"small": 50}, {"small": 10})


async def test_a_sender_keeps_its_share_while_the_operator_is_away_and_reports_again_after(api, operator, monkeypatch):
    monkeypatch.setattr(demand, "INTERVAL_SECONDS", 0)
    fleet, granted = Fleet(), []
    monkeypatch.setattr(fleet, "apply_grants", granted.append)
    async with join(fleet, operator.url):
        await until(lambda: granted)
        operator.is_away = True
        await until(lambda: operator.refused >= 2)
        assert {grants["small"].share for grants in granted} == {0.25}

        operator.is_away, before = False, len(granted)
        await until(lambda: len(granted) > before)


async def test_the_line_end_of_a_tokens_file_is_not_sent(api, operator):
    async with join(Fleet(), operator.url, token="shared\n"):
        await until(lambda: operator.reports)

    assert operator.refused == 0


async def test_a_wrong_token_is_logged_once_and_never_quoted(api, operator, monkeypatch, caplog):
    monkeypatch.setattr(demand, "INTERVAL_SECONDS", 0)
    async with join(Fleet(), operator.url, token="hunter2"):
        await until(lambda: operator.refused >= 3)

    [warning] = [record.getMessage() for record in caplog.records if record.levelno >= logging.WARNING]
    assert "OCRFLEET_OPERATOR_TOKEN" in warning
    assert "hunter2" not in warning


def test_only_ready_endpoints_get_pages():
    draining = {"addresses": ["10.0.0.9"], "conditions": {"ready": False, "serving": True, "terminating": True}}
    empty = endpoints(name="empty") | {"endpoints": None, "ports": None}

    [pool] = discovery.pools([model()], [endpoints("10.0.0.1", "fd00::1", others=[draining]), empty])

    assert pool.urls == ["http://10.0.0.1:8000", "http://[fd00::1]:8000"]


def test_pods_of_the_model_that_a_resource_named_before_get_no_pages():
    [pool] = discovery.pools([model(spec={"model": "LightOnOCR-3-4B"})], [endpoints("10.0.0.1")])

    assert pool.urls == []


def test_results_name_the_revision_that_the_pods_loaded():
    [pool] = discovery.pools([model(observedGeneration=1, revision="earlier")], [endpoints("10.0.0.1")])

    assert (pool.spec.revision, len(pool.urls)) == ("earlier", 1)


def test_a_model_from_a_later_release_does_not_hide_the_others():
    models = [model("new", {"model": "LightOnOCR-9"}), model("small", SPEC | {"novelty": True})]

    assert [pool.name for pool in discovery.pools(models, [])] == ["small"]


def test_requests_do_not_wait_for_a_model_that_may_have_no_pods():
    [pool] = discovery.pools([model(spec=SPEC | {"scaling": {"maxReplicas": 0}})], [])

    assert not pool.wakes
