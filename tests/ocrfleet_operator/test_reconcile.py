"""The operator creates a model's objects, keeps them as they should be, and otherwise leaves the cluster alone."""

import copy

import pytest

from ocrfleet_crds import catalog, kube, labels, vllm_command
from ocrfleet_operator.manifests import children, pinning
from tests.ocrfleet_operator.world import SMALL


async def test_a_model_gets_its_objects_with_the_network_policy_first(world):
    world.add_model(cache={"size": "10Gi"})
    await world.run()

    assert [kind for kind, _ in world.api.writes] == [kind.name for kind in (*children.KINDS, kube.OCR_MODEL)]
    resource = world.api.objects[kube.OCR_MODEL]["small"]
    for kind in children.KINDS:
        metadata = world.child(kind)["metadata"]
        assert metadata["labels"][labels.MODEL] == "small"
        assert [owner["uid"] for owner in metadata["ownerReferences"]] == [resource["metadata"]["uid"]]
    assert "finalizers" not in resource["metadata"]


async def test_only_pods_with_the_client_label_may_reach_an_engine(world):
    world.add_model()
    await world.run()

    policy = world.child(kube.NETWORK_POLICY)["spec"]
    assert policy["podSelector"]["matchLabels"].items() <= world.template()["metadata"]["labels"].items()
    assert [rule["from"] for rule in policy["ingress"]] == [
        [{"podSelector": {"matchLabels": {"ocrfleet.io/engine-client": "true"}}}]
    ]


async def test_no_engine_is_started_when_its_network_policy_is_refused(world):
    world.api.refusals[kube.NETWORK_POLICY] = kube.ApiError("forbidden", 403)
    world.add_model(scaling={"minReplicas": 1})
    await world.run()

    assert world.child(kube.DEPLOYMENT) is None
    assert world.status()["state"] == "ApplyFailed"


async def test_a_hundred_idle_models_cause_no_writes_even_across_a_restart(world):
    for number in range(100):
        world.add_model(f"model-{number}", scaling={"minReplicas": number % 2})
    await world.run()
    for number in range(1, 100, 2):
        world.add_pod(f"model-{number}", ready=True)
    await world.run()
    world.api.writes.clear()

    await world.run(600, step=200, reports={"gateway": {}})
    world.restart()
    world.add_gateway("gateway")
    await world.run()
    await world.run(600, step=200, reports={"gateway": {}})

    assert world.api.writes == []


@pytest.mark.parametrize(
    ("kind", "damage"),
    [
        (kube.DEPLOYMENT, {"spec": {"template": {"spec": {"enableServiceLinks": True}}}}),
        (kube.DEPLOYMENT, {"spec": {"template": {"spec": {"containers": [{"name": "engine", "image": "other"}]}}}}),
        (kube.DEPLOYMENT, {"spec": {"replicas": 0}}),
        (kube.DEPLOYMENT, {"spec": {"paused": True}}),
        (kube.DEPLOYMENT, {"metadata": {"annotations": {pinning.ANNOTATION: "[]"}}}),
        (kube.SERVICE, {"spec": {"selector": {"one": "more"}}}),
        (kube.SERVICE, {"metadata": {"labels": {labels.MODEL: None}}}),
        (kube.NETWORK_POLICY, {"spec": {"ingress": [{}]}}),
        (kube.DISRUPTION_BUDGET, {"spec": {"maxUnavailable": 0}}),
    ],
)
async def test_drift_is_undone(world, kind, damage):
    world.add_model(scaling={"minReplicas": 1})
    await world.run()
    world.add_pod(ready=True)
    before = copy.deepcopy(world.child(kind))

    world.api.edit(kind, "engine-small", damage)
    await world.run()

    assert world.child(kind)["spec"] == before["spec"]
    for marks in ("labels", "annotations"):
        assert world.child(kind)["metadata"][marks] == before["metadata"][marks]


async def test_what_the_api_server_and_others_add_is_not_drift(world):
    world.add_model(resources={"requests": {"cpu": "0.5", "memory": "1024Mi"}}, env=[{"name": "EMPTY", "value": ""}])
    await world.run()
    template = world.template()
    template["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"] = "today"
    [engine] = template["spec"]["containers"]
    engine["resources"]["requests"] = {"cpu": "500m", "memory": "1Gi"}
    del engine["env"][-1]["value"]
    template["spec"]["containers"].insert(0, {"name": "sidecar"})
    world.api.edit(kube.DEPLOYMENT, "engine-small", {"spec": {"template": template}})
    world.api.writes.clear()

    await world.run()

    assert world.api.writes == []


async def test_a_webhook_that_rewrites_the_image_starts_no_tug_of_war(world):
    def mirror_images(kind, raw):
        if kind is kube.DEPLOYMENT:
            raw["spec"]["template"]["spec"]["containers"][0]["image"] = "mirror.example/vllm"
        return raw

    world.api.admit = mirror_images
    world.add_model()
    await world.run(10)

    assert world.api.writes.count(("Deployment", "engine-small")) == 1


async def test_a_field_taken_out_of_the_spec_leaves_the_deployment(world):
    world.add_model(scheduling={"priorityClassName": "high"})
    await world.run()
    world.edit_model(scheduling=None)
    await world.run()

    assert "priorityClassName" not in world.template()["spec"]


async def test_a_deployment_deleted_with_no_event_comes_back_at_its_size(world):
    world.add_model(scaling={"maxReplicas": 8})
    await world.run(reports={"gateway": {"small": 90}})

    world.api.delete(kube.DEPLOYMENT, "engine-small", silently=True)
    await world.run(reports={"gateway": {}})

    assert world.replicas() == 3


async def test_someone_elses_object_of_the_same_name_is_left_alone(world):
    theirs = world.api.put(kube.SERVICE, {"metadata": {"name": "engine-small"}, "spec": {"ports": []}})
    world.add_model()
    await world.run()

    assert world.child(kube.SERVICE) == theirs
    assert "rename" in world.condition("Degraded")["message"]


async def test_a_refused_write_is_retried_ever_more_slowly_and_then_succeeds(world):
    world.api.refusals[kube.SERVICE] = kube.ApiError("etcd is slow", 500)
    world.add_model()
    await world.run(60)
    assert 3 <= world.api.writes.count(("Service", "engine-small")) <= 7

    world.api.refusals.clear()
    await world.run(30)
    assert world.status()["state"] == "Idle"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"model": "LightOnOCR-9"}, SMALL),
        ({"model": "embedded"}, "OCRFLEET_IMAGE"),
        ({"cache": {"size": "1Gi"}, "scheduling": {"affinity": {"podAffinity": "near"}}}, "scheduling.affinity"),
    ],
)
async def test_an_unusable_model_is_stalled_and_the_others_carry_on(world, spec, words):
    world.restart(image=None)
    world.add_model("bad", **spec)
    world.add_model("good")
    await world.run()

    assert world.condition("Stalled", "bad")["status"] == "True"
    assert words in world.condition("Stalled", "bad")["message"]
    assert world.status("good")["state"] == "Idle"


@pytest.mark.parametrize("name", ["limits", "requests"])
async def test_a_variable_may_have_the_name_of_a_pods_field(world, name):
    world.add_model(env=[{"name": name, "value": "none"}])
    await world.run()
    world.api.writes.clear()
    world.restart()
    await world.run()

    assert (world.status()["state"], world.api.writes) == ("Idle", [])


async def test_an_unforeseen_fault_with_one_model_leaves_the_others_scaling(world):
    def admit(kind, raw):
        if raw["metadata"]["name"] == "engine-bad":
            raise KeyError("unforeseen")
        return raw

    world.api.admit = admit
    world.add_model("bad")
    world.add_model("good")
    await world.run(reports={"gateway": {"good": 1}})

    assert (world.status("bad")["state"], world.replicas("good")) == ("ApplyFailed", 1)


async def test_a_field_from_a_later_release_of_the_crd_is_passed_over(world):
    world.add_model(scaling={"minReplicas": 1, "forecast": True}, novelty=1)
    await world.run()

    assert world.replicas() == 1


def _release_a_new_version(world, monkeypatch):
    monkeypatch.setattr(vllm_command, "STREAM_INTERVAL", 7)
    newer = catalog.MODELS[SMALL].model_copy(update={"image": "vllm/vllm-openai:v9", "revision": "newer"})
    monkeypatch.setitem(catalog.MODELS, SMALL, newer)
    world.restart(image="ocrfleet:2")


@pytest.mark.parametrize("model", [SMALL, "embedded"])
async def test_upgrading_the_operator_restarts_no_model(world, monkeypatch, model):
    world.add_model(model=model, scaling={"minReplicas": 1, "maxReplicas": 4})
    await world.run()
    world.add_pod(ready=True)
    template, revision = copy.deepcopy(world.template()), world.status().get("revision")

    _release_a_new_version(world, monkeypatch)
    world.edit_model(scaling={"minReplicas": 2}, profile=[{"resolution": "5mp", "accuracy": 90}])
    await world.run()

    assert (world.replicas(), world.template(), world.status().get("revision")) == (2, template, revision)
    assert world.condition("UpToDate")["reason"] == "RestartPending"


@pytest.mark.parametrize("occasion", ["the spec changes", "a setting changes", "no pod runs"])
async def test_the_new_release_takes_effect_when(world, monkeypatch, occasion):
    world.add_model(scaling={"minReplicas": 1})
    await world.run()
    pod = world.add_pod(ready=True)
    _release_a_new_version(world, monkeypatch)

    if occasion == "the spec changes":
        world.edit_model(podAnnotations={"restart": "1"})
    elif occasion == "a setting changes":
        world.restart(image_pull_secrets="registry")
    else:
        world.api.delete(kube.POD, pod)
    await world.run()

    assert world.template()["spec"]["containers"][0]["image"] == "vllm/vllm-openai:v9"
    assert (world.condition("UpToDate")["status"], world.status()["revision"]) == ("True", "newer")


async def test_pods_with_other_weights_than_the_spec_names_leave_the_service(world):
    def is_selected(pod):
        pod_labels = world.api.objects[kube.POD][pod]["metadata"]["labels"]
        return world.child(kube.SERVICE)["spec"]["selector"].items() <= pod_labels.items()

    world.add_model(scaling={"minReplicas": 1})
    await world.run()
    old = world.add_pod(ready=True)

    world.edit_model(extraArgs=["--enforce-eager"])
    await world.run()
    assert (is_selected(old), world.status()["state"]) == (True, "Updating")

    world.edit_model(weights={"repository": "acme/invoices"})
    await world.run()
    assert (is_selected(old), world.status()["ready"]) == (False, "0/1")
    assert is_selected(world.add_pod())
