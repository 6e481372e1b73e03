"""From the gateway's demand to the Deployment's replica count."""

import yaml

from tests.cluster import kube, release
from tests.support import documents


def test_at_zero_a_request_is_held_then_served_and_the_model_goes_back_to_zero(fleet):
    manifest = release.embedded_model("sleepy", scaling={"idleTimeout": "3s", "scaleDownDelay": "1s"})
    fleet.serve(manifest)
    # These gateways have never seen a pod of the model.
    fleet.restart("ocrfleet-gateway")
    assert fleet.replicas("sleepy") == 0
    with fleet.client() as client:
        assert "sleepy" in release.listed_models(client)

    result = fleet.read()

    assert result["pages"][0]["route"]["model"] == "embedded"
    fleet.kubectl("wait", "ocrmodel/sleepy", "--for=jsonpath={.status.state}=Idle", "--timeout=180s")
    assert fleet.replicas("sleepy") == 0
    # Nothing that GitOps owns has changed.
    assert fleet.get("ocrmodel", "sleepy")["metadata"]["generation"] == 1
    assert fleet.kubectl("diff", "--filename=-", stdin=yaml.safe_dump(manifest)) == ""


def test_a_pod_that_loads_for_longer_than_the_idle_timeout_still_becomes_ready(fleet):
    # Starved of CPU, the engine takes many seconds to start.
    scaling = {"idleTimeout": "1s", "scaleDownDelay": "1s"}
    fleet.serve(release.embedded_model("slow", limits={"cpu": "200m"}, scaling=scaling))
    with fleet.waiting_request(release.fresh_document()[0]):
        (pod,) = kube.eventually(lambda: fleet.list("pods", "ocrfleet.io/model=slow"), "a pod")

    fleet.kubectl("wait", "pod", pod["metadata"]["name"], "--for=condition=Ready", "--timeout=240s")

    assert kube.eventually(lambda: fleet.get("ocrmodel", "slow")["status"].get("startSeconds"), "the start's time") >= 3


def test_a_burst_gets_all_its_pods_in_one_step_and_keeps_them_through_an_edit_and_a_restart(fleet):
    # No node has a GPU, so the pods wait and the work stays.
    fleet.serve(release.model("burst", model="LightOnOCR-3-0.8B", scaling={"maxReplicas": 5}))

    with fleet.replica_counts("burst") as counts:
        assert next(counts) == 0
        with fleet.waiting_request(documents.numbered_pdf(900)):
            assert next(count for count in counts if count) == 5

            fleet.patch("ocrmodel", "burst", {"spec": {"image": "vllm/vllm-openai:edited"}})
            fleet.restart("ocrfleet-operator")
            # The new operator's first change of the count must be this one.
            fleet.patch("ocrmodel", "burst", {"spec": {"scaling": {"maxReplicas": 2}}})

            assert next(count for count in counts if count != 5) == 2


def test_an_idle_model_reaches_zero_after_the_operator_restarts(fleet):
    # No node has a GPU. A first pod is kept for the startup timeout, in case one is being added for it.
    three = {"minReplicas": 3, "maxReplicas": 3}
    fleet.serve(release.model("idle", model="LightOnOCR-3-0.8B", startupTimeout="2s", scaling=three))
    assert fleet.replicas("idle") == 3

    with fleet.without("deployment/ocrfleet-operator"):
        scaling = {"minReplicas": 0, "idleTimeout": "2s", "scaleDownDelay": "1s"}
        fleet.patch("ocrmodel", "idle", {"spec": {"scaling": scaling}})

    kube.eventually(lambda: fleet.replicas("idle") == 0, "the pods to be given up")
