"""The pods that an OCRModel becomes, under the chart's own RBAC and `restricted` Pod Security."""

import json
import os

import pytest
import yaml
from reportlab.pdfbase import cidfonts, pdfmetrics

from tests.cluster import kube, release
from tests.support import documents

# Not nvidia.com/gpu, or a vLLM pod could be scheduled, and kind would download its image.
PRETENDED_GPU = "example.com/gpu"


@pytest.fixture
def one_gpu():
    node = kube.run("kubectl", "get", "nodes", "--output=name").strip()

    def offer(count):
        status = {"status": {"capacity": {PRETENDED_GPU: count}, "allocatable": {PRETENDED_GPU: count}}}
        kube.run("kubectl", "patch", node, "--subresource=status", "--type=merge", "--patch", json.dumps(status))

    offer("1")
    yield
    offer("0")


def test_the_three_examples_become_vllm_pods_that_ask_for_a_gpu(fleet):
    expected = {
        "small": ("lightonai/LightOnOCR-3-0.8B", "vllm/vllm-openai:v0.30.0"),
        "medium": ("lightonai/LightOnOCR-3-1B", "vllm/vllm-openai:v0.33.0"),
        "large": ("lightonai/LightOnOCR-3-4B", "vllm/vllm-openai:v0.30.0"),
    }
    fleet.serve(*yaml.safe_load_all((release.EXAMPLES / "models.yaml").read_text()))

    for name, (repository, image) in expected.items():
        assert fleet.replicas(name) == 0
        with fleet.waiting_request(release.fresh_document()[0], model=name):
            (pod,) = kube.eventually(lambda name=name: fleet.list("pods", f"ocrfleet.io/model={name}"), "a pod")
        (engine,) = pod["spec"]["containers"]
        flags = {argument.partition("=")[0] for argument in engine["args"]}

        assert engine["image"] == image
        assert [*engine["command"], engine["args"][0]] == ["vllm", "serve", repository]
        assert {"--revision", "--max-num-seqs", "--max-num-batched-tokens", "--shutdown-timeout"} <= flags
        assert '--limit-mm-per-prompt={"image":1}' in engine["args"]
        assert engine["resources"]["limits"] == {"nvidia.com/gpu": "1"}
        assert {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "2Gi"}} in pod["spec"]["volumes"]
    fleet.kubectl("wait", "ocrmodels", "--all", "--for=jsonpath={.status.state}=NoGpuFree", "--timeout=120s")


def test_a_rollout_finishes_when_the_only_gpu_is_taken(fleet, one_gpu):
    fleet.serve(release.embedded_model("crowded", limits={PRETENDED_GPU: 1}, scaling={"minReplicas": 1}))
    before = kube.eventually(lambda: fleet.engines("crowded"), "the first pod")

    fleet.patch("ocrmodel", "crowded", {"spec": {"env": [{"name": "EDITED", "value": "yes"}]}})

    kube.eventually(lambda: fleet.engines("crowded") not in (before, []), "the second pod")
    fleet.read(model="crowded")


def test_a_service_named_vllm_or_ocrfleet_sets_no_variable_in_any_pod(fleet):
    fleet.apply(
        {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "vllm"}, "spec": {"ports": [{"port": 80}]}}
    )
    fleet.serve(release.embedded_model("linked", scaling={"minReplicas": 1}))
    kube.eventually(lambda: fleet.engines("linked"), "the engine")

    for pod in fleet.engines("linked") + fleet.ready_pods("app.kubernetes.io/instance=ocrfleet"):
        addresses = [line for line in fleet.kubectl("exec", pod, "--", "env").splitlines() if "=tcp://" in line]
        assert {line.partition("_")[0] for line in addresses} == {"KUBERNETES"}


def test_the_image_draws_chinese_from_a_pdf_that_embeds_no_font(fleet):
    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
    page = documents.writing("发票总额", font="STSong-Light", font_size=24, size=(400, 200))
    fleet.serve(release.embedded_model("fonts"))

    with fleet.client() as client:
        response = client.post("/v1/ocr", files={"file": ("a.pdf", documents.drawn_pdf(page, size=(400, 200)))})

    assert "发票总额" in response.raise_for_status().json()["pages"][0]["markdown"]


@pytest.mark.skipif(
    os.environ.get("CLUSTER_ENFORCES_NETWORK_POLICY") != "true", reason="only kind's network enforces a NetworkPolicy"
)
def test_only_a_pod_with_the_client_label_reaches_an_engine(fleet):
    fleet.serve(release.embedded_model("guarded", scaling={"minReplicas": 1}))
    kube.eventually(lambda: fleet.engines("guarded"), "the engine")
    call = ("python", "-c", "import urllib.request as r; r.urlopen('http://engine-guarded:8000/health', timeout=10)")

    fleet.kubectl("exec", "deployment/ocrfleet-gateway", "--", *call)
    with pytest.raises(kube.CommandError, match="timed out"):
        fleet.kubectl("exec", "deployment/ocrfleet-operator", "--", *call)
