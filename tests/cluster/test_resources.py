"""The resources on a real API server, and the operator as a process beside it."""

import contextlib
import json
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_crds.ocrpolicy import OCRPolicySpec
from tests.cluster import kube, release
from tests.ocrfleet_crds import examples

SMALL = {"model": "LightOnOCR-3-0.8B"}
TINY_POD = {"resources": {"requests": {"cpu": "10m", "memory": "16Mi"}}, "scaling": {"minReplicas": 1}}


def resource(name, spec, kind="OCRModel"):
    return {"apiVersion": "ocrfleet.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}


class Operator:
    def __init__(self, port):
        self._url = f"http://127.0.0.1:{port}"

    def total(self, metric):
        try:
            lines = httpx.get(f"{self._url}/metrics", trust_env=False, timeout=60).text.splitlines()
        except httpx.ConnectError:
            return 0
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"ocrfleet_operator_{metric}"))

    def await_passes(self, count):
        goal = self.total("pass_duration_seconds_count") + count
        kube.eventually(lambda: self.total("pass_duration_seconds_count") >= goal, f"{count} passes")


@contextlib.contextmanager
def running_operator(namespace):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = Path(sys.executable).with_name("ocrfleet-operator")
    options = ["--namespace", namespace.name, "--port", str(port), "--image-pull-policy", "Never"]
    with subprocess.Popen([program, *options]) as process:
        try:
            yield Operator(port)
        finally:
            process.terminate()
    assert process.returncode == 0


def await_state(namespace, name, state):
    """Returns the message of the Ready condition."""
    kube.eventually(lambda: namespace.get("ocrmodel", name)["status"].get("state") == state, f"{name} to be {state}")
    return namespace.get("ocrmodel", name)["status"]["conditions"][0]["message"]


def test_the_api_server_refuses_the_mistakes_that_a_file_is_refused_for(namespace):
    for spec, words in examples.MISTAKES:
        with pytest.raises(kube.CommandError) as refusal:
            namespace.apply(resource("wrong", spec))
        assert words in str(refusal.value)

    with pytest.raises(kube.CommandError, match="63 characters"):
        namespace.apply(resource("x" * 64, SMALL))
    with pytest.raises(kube.CommandError, match='"cost", "latency", "accuracy"'):
        namespace.apply(resource("wrong", {"objective": "speed"}, "OCRPolicy"))


def test_a_stored_resource_means_what_its_file_means(namespace):
    cases = [
        ("least", SMALL, "OCRModel", OCRModelSpec),
        ("most", examples.EVERY_FIELD, "OCRModel", OCRModelSpec),
        ("invoices", {"minAccuracy": 85, "maxLatency": "10s"}, "OCRPolicy", OCRPolicySpec),
    ]
    for name, spec, kind, spec_type in cases:
        namespace.apply(resource(name, spec, kind))
        assert spec_type.model_validate(namespace.get(kind, name)["spec"]) == spec_type.model_validate(spec)


def test_before_the_operator_has_seen_a_model_it_is_not_current_and_its_scale_can_be_read(namespace):
    namespace.apply(resource("small", SMALL))

    assert namespace.get("ocrmodel", "small")["status"]["observedGeneration"] == -1
    scale = json.loads(namespace.kubectl("get", "ocrmodel", "small", "--subresource=scale", "--output=json"))
    assert scale["spec"] == {"replicas": 1}


def test_kubectl_explains_a_field(namespace):
    def explanation():
        with contextlib.suppress(kube.CommandError):  # A new CRD takes a moment to reach the OpenAPI document.
            return namespace.kubectl("explain", "ocrmodel.spec.scaling.idleTimeout")

    assert "How long the last pod stays" in kube.eventually(explanation, "the CRD to be published")


def test_the_scale_subresource_drives_an_external_model_and_drift_is_undone(namespace):
    def live(kind):
        return (namespace.get(kind, "engine-small") or {}).get("spec", {})

    unplaceable = {"scheduling": {"nodeSelector": {"no-such": "node"}}}
    namespace.apply(resource("small", SMALL | unplaceable | {"scaling": {"mode": "External"}}))
    with running_operator(namespace):
        namespace.kubectl("scale", "ocrmodel/small", "--replicas=3")
        kube.eventually(lambda: namespace.get("ocrmodel", "small")["status"]["replicas"] == 3, "three pods")
        scale = json.loads(namespace.kubectl("get", "ocrmodel", "small", "--subresource=scale", "--output=json"))
        assert len(namespace.list("pods", scale["status"]["selector"])) == 3
        await_state(namespace, "small", "Unschedulable")
        header, row = (line.split() for line in namespace.kubectl("get", "ocrmodels").splitlines())
        assert header == ["NAME", "MODEL", "READY", "QUEUED", "STATE", "AGE"]
        assert row[:5] == ["small", SMALL["model"], "0/3", "0", "Unschedulable"]

        before = {kind: live(kind) for kind in ("deployment", "service", "networkpolicy")}
        namespace.kubectl("set", "image", "deployment/engine-small", "engine=other")
        namespace.kubectl("scale", "deployment/engine-small", "--replicas=0")
        namespace.patch("service", "engine-small", {"spec": {"selector": {"one": "more"}}})
        namespace.kubectl("delete", "networkpolicy", "engine-small")
        kube.eventually(lambda: before == {kind: live(kind) for kind in before}, "the drift to be undone")


def test_the_status_names_what_the_cluster_refuses(namespace):
    cpu = SMALL | TINY_POD | {"gpu": {"count": 0}}
    namespace.kubectl("create", "quota", "gpus", "--hard=requests.example.com/rationed=0")
    kube.eventually(lambda: namespace.get("quota", "gpus").get("status"), "the quota to be counted")
    cases = {
        "NoGpuFree": (SMALL | TINY_POD | {"gpu": {"resource": "example.com/absent"}}, "example.com/absent"),
        "QuotaExceeded": (SMALL | TINY_POD | {"gpu": {"resource": "example.com/rationed"}}, "exceeded quota: gpus"),
        "ImagePullFailing": (cpu | {"image": "localhost/absent:1"}, "localhost/absent:1"),
        "PodRefused": (cpu | {"scheduling": {"priorityClassName": "absent"}}, "PriorityClass"),
        "InvalidSpec": (cpu | {"scheduling": {"affinity": {"nodeAfinity": {}}}}, "nodeAfinity"),
    }
    namespace.apply(*(resource(state.lower(), spec) for state, (spec, _) in cases.items()))
    with running_operator(namespace):
        for state, (_, words) in cases.items():
            assert words in await_state(namespace, state.lower(), state)


def test_a_hundred_idle_models_cause_no_writes_even_across_a_restart(namespace):
    def all_idle():
        return [each["status"].get("state") for each in namespace.list("ocrmodels")] == ["Idle"] * 100

    models = [resource("most", examples.EVERY_FIELD), release.embedded_model("cpu", image="localhost/absent:1")]
    namespace.apply(*models, *(resource(f"model-{number}", SMALL) for number in range(98)))
    with running_operator(namespace) as operator:
        kube.eventually(all_idle, "a hundred idle models")
        operator.await_passes(1)
        writes = operator.total("writes_total")
        operator.await_passes(5)
        assert operator.total("writes_total") == writes == 100 * 5 + 1, "four objects and a status each, and one claim"

    with running_operator(namespace) as operator:
        operator.await_passes(5)
        assert (operator.total("writes_total"), operator.total("reconciles_total") >= 500) == (0, True)
