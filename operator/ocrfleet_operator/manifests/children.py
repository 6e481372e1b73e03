"""The objects that make up one model."""

from ocrfleet_crds import kube, labels, schema
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_crds.pod_options import Cache
from ocrfleet_operator.manifests import names, pinning, pod
from ocrfleet_operator.rollout import Strategy

KINDS = (kube.NETWORK_POLICY, kube.SERVICE, kube.DISRUPTION_BUDGET, kube.DEPLOYMENT, kube.CLAIM)

APPLIED_HASH = f"{schema.GROUP}/applied-hash"
"""Changes with the manifest, so that a field which we no longer set shows up as a difference too."""


def build(
    model: kube.Object, spec: OCRModelSpec, *, pin: pinning.Pin, replicas: int, strategy: Strategy
) -> dict[kube.Kind, kube.Object]:
    """In the order to apply them: no engine is ever up without its NetworkPolicy."""
    pods = pod.selector(model["metadata"]["name"])
    specs = {
        kube.NETWORK_POLICY: _network_policy(pods),
        kube.SERVICE: _service(pods | pod.checkpoint(spec)),
        kube.DISRUPTION_BUDGET: _disruption_budget(pods),
        kube.DEPLOYMENT: _deployment(pods, spec, pin, replicas, strategy),
    }
    if spec.cache and not spec.cache.claim_name:
        specs[kube.CLAIM] = _claim(spec.cache)
    children = {kind: _owned_by(model, kind, body) for kind, body in specs.items()}
    children[kube.DEPLOYMENT]["metadata"]["annotations"][pinning.ANNOTATION] = pin.record
    children[kube.SERVICE]["metadata"]["labels"] |= pod.checkpoint(spec)
    return children


def _owned_by(model: kube.Object, kind: kube.Kind, spec: kube.Object) -> kube.Object:
    name = model["metadata"]["name"]
    owner = {
        "apiVersion": kube.OCR_MODEL.api_version,
        "kind": kube.OCR_MODEL.name,
        "name": name,
        "uid": model["metadata"]["uid"],
        "controller": True,
        "blockOwnerDeletion": True,
    }
    metadata = {
        "name": names.child(name),
        "labels": names.labels_for(name),
        "annotations": {APPLIED_HASH: names.digest(spec)},
        "ownerReferences": [owner],
    }
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}


def _network_policy(pods: dict[str, str]) -> kube.Object:
    """vLLM's own API key would leave `/invocations` open."""
    clients = {"podSelector": {"matchLabels": {labels.ENGINE_CLIENT: "true"}}}
    return {
        "podSelector": {"matchLabels": pods},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": [clients], "ports": [{"protocol": "TCP", "port": pod.PORT}]}],
    }


def _service(pods: dict[str, str]) -> kube.Object:
    """Gateways go straight to the pods, which they find in this Service's EndpointSlices.

    Pods that hold other weights are left out, or their readings would be labelled and cached as the new ones'.
    """
    port = {"name": pod.PORT_NAME, "protocol": "TCP", "port": pod.PORT, "targetPort": pod.PORT_NAME}
    return {"type": "ClusterIP", "selector": pods, "ports": [port]}


def _disruption_budget(pods: dict[str, str]) -> kube.Object:
    """One at a time. `minAvailable` would block a node's drain for ever when the model has a single pod."""
    return {"selector": {"matchLabels": pods}, "maxUnavailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"}


def _deployment(
    pods: dict[str, str], spec: OCRModelSpec, pin: pinning.Pin, replicas: int, strategy: Strategy
) -> kube.Object:
    return {
        "replicas": replicas,
        "paused": False,
        "selector": {"matchLabels": pods},
        "strategy": {
            "type": "RollingUpdate",
            "rollingUpdate": {"maxSurge": strategy.max_surge, "maxUnavailable": strategy.max_unavailable},
        },
        "progressDeadlineSeconds": max(round(spec.startup_timeout + spec.drain_timeout), 600),
        "revisionHistoryLimit": 2,
        "template": pin.template,
    }


def _claim(cache: Cache) -> kube.Object:
    storage_class = {"storageClassName": cache.storage_class_name} if cache.storage_class_name else {}
    return {"accessModes": [cache.access_mode], "resources": {"requests": {"storage": str(cache.size)}}} | storage_class
