"""The engine pod, and the ways in which such pods have failed on other platforms."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_crds import catalog
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_operator.manifests import names, pod
from ocrfleet_operator.settings import Settings


def build(settings=None, **spec):
    """The pod's spec and its container."""
    spec = OCRModelSpec.model_validate({"model": "LightOnOCR-3-4B"} | spec)
    template = pod.template("big", spec, Settings(namespace="ocr", image="ocrfleet:1", **settings or {}))
    return template["spec"], template["spec"]["containers"][0]


def environment(container):
    return {variable["name"]: variable.get("value", variable.get("valueFrom")) for variable in container["env"]}


def volume_at(spec, container, path):
    [name] = [each["name"] for each in container["volumeMounts"] if f"{path}/".startswith(f"{each['mountPath']}/")]
    [volume] = [each for each in spec["volumes"] if each["name"] == name]
    return volume


@pytest.mark.parametrize(("api_server", "wildcard"), [("10.96.0.1", "0.0.0.0"), ("fd00:10:96::1", "::")])
def test_engines_listen_in_the_clusters_ip_family(monkeypatch, api_server, wildcard):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", api_server)
    as_in_the_chart = {"host": "*", "operator_token": "secret"}

    assert f"--host={wildcard}" in build(as_in_the_chart)[1]["args"]
    assert build(as_in_the_chart, model="embedded")[1]["args"][:2] == ["--host", wildcard]


@pytest.mark.parametrize("model", catalog.MODELS)
class TestEveryModel:
    def test_is_restricted_and_has_a_writable_home(self, model):
        spec, container = build(model=model)

        assert spec["securityContext"]["runAsNonRoot"]
        assert spec["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
        assert container["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
        assert spec["automountServiceAccountToken"] is False
        assert environment(container)["USER"]
        for path in (environment(container)["HOME"], "/tmp"):
            assert "emptyDir" in volume_at(spec, container, path)

    def test_has_bounded_shared_memory(self, model):
        assert volume_at(*build(model=model), "/dev/shm")["emptyDir"] == {"medium": "Memory", "sizeLimit": "2Gi"}

    def test_gets_no_variables_from_services(self, model):
        assert build(model=model)[0]["enableServiceLinks"] is False

    def test_requests_a_gpu_unless_it_is_embedded(self, model):
        limits = build(model=model)[1]["resources"].get("limits")
        assert limits == (None if model == "embedded" else {"nvidia.com/gpu": "1"})


@pytest.mark.parametrize(("drain", "seconds"), [("2m", 120), ("1h", 3600), ("500ms", 1)])
def test_the_grace_period_outlasts_the_wait_for_gateways_and_the_drain(drain, seconds):
    spec, container = build(drainTimeout=drain)

    assert f"--shutdown-timeout={seconds}" in container["args"]
    assert spec["terminationGracePeriodSeconds"] > container["lifecycle"]["preStop"]["sleep"]["seconds"] + seconds


def test_weights_and_compiled_kernels_go_to_the_cache_under_a_key_that_every_pod_shares():
    spec, container = build(cache={"claimName": "shared"})
    variables = environment(container)

    for name in ("HF_HOME", "XDG_CACHE_HOME", "FLASHINFER_WORKSPACE_BASE", "TRITON_HOME"):
        assert volume_at(spec, container, variables[name])["persistentVolumeClaim"] == {"claimName": "shared"}
    assert all(isinstance(value, str) and "$(" not in value for value in variables.values())


def test_pods_that_share_a_single_node_cache_stay_on_one_node():
    mine = {"labelSelector": {}, "topologyKey": "zone"}
    affinity = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [mine]}}
    spec, _ = build(cache={"size": "30Gi"}, scheduling={"affinity": affinity})

    terms = spec["affinity"]["podAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    assert [term["topologyKey"] for term in terms] == ["zone", "kubernetes.io/hostname"]
    assert "affinity" not in build(cache={"size": "30Gi", "accessMode": "ReadWriteMany"})[0]


def test_staged_weights_are_read_from_their_claim_with_the_hub_off():
    spec, container = build(weights={"claimName": "models", "path": "4b"})

    assert volume_at(spec, container, container["args"][0])["persistentVolumeClaim"]["claimName"] == "models"
    assert environment(container)["HF_HUB_OFFLINE"] == "1"


def test_one_claim_for_weights_and_cache_is_one_volume():
    spec, container = build(weights={"claimName": "models"}, cache={"claimName": "models"})

    assert volume_at(spec, container, "/weights") is volume_at(spec, container, "/cache")


def test_a_hub_token_comes_from_its_secret():
    _, container = build(weights={"tokenSecret": {"name": "hub"}})

    assert environment(container)["HF_TOKEN"] == {"secretKeyRef": {"name": "hub", "key": "token"}}


def test_a_users_variable_replaces_ours():
    source = {"fieldRef": {"fieldPath": "status.podIP"}}
    _, container = build(env=[{"name": "VLLM_HOST_IP", "valueFrom": source}])

    assert [each for each in container["env"] if each["name"] == "VLLM_HOST_IP"] == [
        {"name": "VLLM_HOST_IP", "valueFrom": source}
    ]


def test_a_mig_slice_is_requested_and_its_taint_tolerated():
    spec, container = build(gpu={"resource": "nvidia.com/mig-2g.20gb"}, scheduling={"runtimeClassName": "nvidia"})

    assert container["resources"]["limits"] == {"nvidia.com/mig-2g.20gb": "1"}
    assert [each["key"] for each in spec["tolerations"]] == ["nvidia.com/mig-2g.20gb"]
    assert spec["runtimeClassName"] == "nvidia"


def test_the_embedded_engine_asks_for_the_memory_that_two_large_pages_take():
    assert build(model="embedded")[1]["resources"]["requests"]["memory"] == "2Gi"


def test_a_limit_below_the_default_request_does_not_make_the_pod_invalid():
    _, container = build(resources={"limits": {"memory": "4Gi"}})

    assert container["resources"]["requests"] == {"cpu": "2"}


def test_a_closed_network_gets_its_registry_secrets_and_certificates():
    settings = {"registry": "mirror.example/hub/", "image_pull_secrets": "one, two", "ca_config_map": "corporate"}
    spec, container = build(settings)

    assert container["image"] == "mirror.example/hub/vllm/vllm-openai:v0.30.0"
    assert spec["imagePullSecrets"] == [{"name": "one"}, {"name": "two"}]
    assert volume_at(spec, container, environment(container)["SSL_CERT_FILE"])["configMap"] == {"name": "corporate"}
    assert build(settings, image="mine:1")[1]["image"] == "mine:1"


def test_the_platform_can_choose_the_user_id():
    assert build({"assign_uid": False})[0]["securityContext"].keys() == {"runAsNonRoot", "seccompProfile"}


_MODEL_NAMES = st.from_regex(r"[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?", fullmatch=True)


@given(_MODEL_NAMES)
def test_any_models_name_gives_a_valid_service_name_of_its_own(name):
    assert re.fullmatch(r"[a-z]([a-z0-9-]{0,61}[a-z0-9])?", names.child(name))
    assert "." not in name or names.child(name) != names.child(name.replace(".", "-"))
