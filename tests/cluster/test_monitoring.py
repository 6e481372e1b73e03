"""The chart's ServiceMonitor, alert rules and dashboard, against a real Prometheus that scrapes the real pods."""

import concurrent.futures
import contextlib
import json
import re
import subprocess

import httpx
import pytest
import yaml

from tests.cluster import kube, release
from tests.support import documents

ENABLED = {"monitoring": {part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")}}
# In promtool's notation: `0+6x60` starts at 0 and grows by 6 a minute for an hour.
HEALTHY = {
    'up{container="gateway"}': "1x60",
    "ocrfleet_operator_missing_reports{}": "0x60",
    "ocrfleet_database_up{}": "1x60",
    'ocrfleet_operator_reconciles_total{result="ok"}': "0+60x60",
    'ocrfleet_request_duration_seconds_count{status="200"}': "0+100x60",
    'ocrfleet_request_duration_seconds_count{status="503"}': "0+1x60",
    'ocrfleet_pages_total{status="ok"}': "0+100x60",
    'ocrfleet_pages_total{status="failed"}': "0+1x60",
    'ocrfleet_queue_wait_seconds_bucket{container="gateway", le="40"}': "0+100x60",
    'ocrfleet_queue_wait_seconds_bucket{container="gateway", le="160"}': "0+100x60",
    'ocrfleet_queue_wait_seconds_bucket{container="gateway", le="+Inf"}': "0+100x60",
}
TROUBLES = {
    "OcrfleetGatewayDown": {'up{container="gateway"}': "0x60"},
    "OcrfleetOperatorDown": {"ocrfleet_operator_missing_reports{}": "0x10"},
    "OcrfleetRequestsFailing": {'ocrfleet_request_duration_seconds_count{status="503"}': "0+10x60"},
    "OcrfleetPagesFailing": {'ocrfleet_pages_total{status="failed"}': "0+10x60"},
    "OcrfleetModelDegraded": {'ocrfleet_model_degraded{model="small", reason="NoGpuFree"}': "1x60"},
    "OcrfleetCallersWaiting": {'ocrfleet_queue_wait_seconds_bucket{container="gateway", le="40"}': "0+10x60"},
    "OcrfleetDatabaseUnreachable": {"ocrfleet_database_up{}": "0x60"},
    "OcrfleetDemandUnreported": {"ocrfleet_operator_missing_reports{}": "1x60"},
    "OcrfleetReconcileFailing": {'ocrfleet_operator_reconciles_total{result="error"}': "0+1x60"},
}


@pytest.fixture
def rendered(fleet):
    objects = filter(None, yaml.safe_load_all(fleet.deploy("template", ENABLED)))
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in objects}


@pytest.fixture
def rules(rendered):
    return rendered["PrometheusRule/ocrfleet-alerts"]["spec"]


def test_each_alert_fires_on_its_trouble_and_none_on_a_healthy_fleet(fleet, rules, tmp_path):
    def case(changes, *alerts):
        series = [
            {"series": name.replace("{", f'{{namespace="{fleet.name}", '), "values": values}
            for name, values in (HEALTHY | changes).items()
        ]
        firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1} for alert in alerts]
        query = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "50m"}
        return {"interval": "1m", "input_series": series, "promql_expr_test": [query | {"exp_samples": firing}]}

    cases = [case({}), *(case(changes, alert) for alert, changes in TROUBLES.items())]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))
    (tmp_path / "cases.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": cases}))

    kube.run("promtool", "check", "rules", tmp_path / "rules.yaml")
    kube.run("promtool", "test", "rules", tmp_path / "cases.yaml")
    assert {rule["alert"] for rule in rules["groups"][0]["rules"]} == set(TROUBLES)


def monitored_pods(fleet, monitor):
    """Each pod and port that the ServiceMonitor leads to."""
    selector = ",".join(f"{label}={value}" for label, value in monitor["selector"]["matchLabels"].items())
    port_names = {endpoint["port"] for endpoint in monitor["endpoints"]}
    # A Service's labels are copied to its EndpointSlices.
    for found in fleet.list("endpointslices", selector):
        for port in (port["port"] for port in found["ports"] if port["name"] in port_names):
            live = (each for each in found["endpoints"] if not each["conditions"]["terminating"])
            yield from ((endpoint["targetRef"]["name"], port) for endpoint in live)


@contextlib.contextmanager
def prometheus(fleet, monitor, folder):
    """Yields a function that runs a query. Targets get the labels that the Prometheus Operator would give them."""
    with contextlib.ExitStack() as stack:
        targets = []
        for pod, port in monitored_pods(fleet, monitor):
            address = stack.enter_context(fleet.forward(pod, port)).removeprefix("http://")
            container = fleet.get("pod", pod)["spec"]["containers"][0]["name"]
            targets.append({"targets": [address], "labels": {"namespace": fleet.name, "container": container}})
        job = {"job_name": "ocrfleet", "scrape_interval": "2s", "static_configs": targets}
        (folder / "prometheus.yml").write_text(yaml.safe_dump({"scrape_configs": [job]}))
        address = f"127.0.0.1:{kube.free_port()}"
        options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
        server = stack.enter_context(subprocess.Popen(["prometheus", *options], cwd=folder))
        stack.callback(server.terminate)
        client = stack.enter_context(httpx.Client(base_url=f"http://{address}", timeout=60, trust_env=False))
        kube.eventually(lambda: release.answers(client, "/-/ready"), "Prometheus")
        yield (
            lambda query: (
                client.get("/api/v1/query", params={"query": query}).raise_for_status().json()["data"]["result"]
            )
        )


@contextlib.contextmanager
def unfinished_job(fleet):
    job = {"documents": [release.inline(release.fresh_document()[0])], "model": "gpuless"}
    with fleet.client() as client:
        job_id = client.post("/v1/jobs", json=job).raise_for_status().json()["id"]
        yield
        client.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()


def make_everything_happen(fleet):
    """A counter exists from its first event on."""
    no_gpu = release.model("gpuless", model="LightOnOCR-3-4B", scaling={"minReplicas": 1})
    fleet.serve(release.embedded_model("watched"), no_gpu)

    def in_mirror_writing(canvas):
        canvas.transform(-1, 0, 0, 1, 400, 0)
        documents.writing(documents.prose(24), size=(400, 200))(canvas)

    with fleet.forward("service/ocrfleet", 80) as url, fleet.client(url) as client:

        def post(pdf):
            return client.post("/v1/ocr", files={"file": ("a.pdf", pdf)}, data={"model": "watched"})

        pdf, _ = release.fresh_document()
        assert [post(pdf).json()["pages"][0]["route"].get("cached", False) for _ in range(2)] == [False, True]
        assert post(documents.drawn_pdf(in_mirror_writing, size=(400, 200))).json()["pages"][0]["route"]["attempts"]
        assert post(documents.text_pdf("a page too long to read", size=(20, 14000))).is_client_error
        with concurrent.futures.ThreadPoolExecutor() as pool:
            interrupted = pool.submit(fleet.read, pages=4, model="watched")
            fleet.kill(*fleet.engines("watched"))
            interrupted.result()


def test_every_query_of_the_dashboard_and_the_alerts_finds_data(fleet, rendered, rules, tmp_path):
    dashboard = json.loads(rendered["ConfigMap/ocrfleet-dashboard"]["data"]["ocrfleet.json"])
    queries = {target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])}
    queries |= set(re.findall(r"\bocrfleet_\w+", json.dumps([dashboard["templating"], rules])))
    variables = {"$namespace": fleet.name, "$tenant": ".*", "$__rate_interval": "5m"}
    empty = {re.sub(r"\$\w+", lambda match: variables[match[0]], query) for query in queries}

    with prometheus(fleet, rendered["ServiceMonitor/ocrfleet-metrics"]["spec"], tmp_path) as query:
        make_everything_happen(fleet)

        def all_found():
            empty.difference_update([each for each in empty if query(each)])
            return not empty

        with unfinished_job(fleet):
            kube.eventually(all_found, empty)
        scraped = {each["metric"]["container"]: each["value"][1] for each in query("count by (container) (up)")}

    assert scraped == {"gateway": "2", "worker": "1", "operator": "1"}
