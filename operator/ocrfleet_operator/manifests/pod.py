"""The engine pod's template."""

import math
from importlib import resources

from ocrfleet_crds import addresses, kube, labels, vllm_command
from ocrfleet_crds.ocrmodel import OCRModelSpec, Weights
from ocrfleet_operator.manifests import names
from ocrfleet_operator.settings import Settings

CONTAINER = "engine"
PORT = 8000
PORT_NAME = "http"

# vLLM fails new requests from SIGTERM on, so gateways must first have seen the pod leave its EndpointSlice.
PRE_STOP_SECONDS = 5
_EXIT_SECONDS = 10
# Short, since a request may be waiting for this very pod.
_STARTUP_PROBE_SECONDS = 2

# The `vllm` user of the official image, which would otherwise run as root.
_UID = 2000
_HOME = "/home/vllm"
_CACHE = "/cache"
_CA_FOLDER = "/etc/ocrfleet/ca"
_SHARED_MEMORY = "2Gi"

_WARM_START = resources.files(__package__).joinpath("warm_start.py").read_text(encoding="utf-8")

# Two pages of 5 MP at once take 1.5 GB, and a pod above its request is the first to be evicted.
_EMBEDDED_REQUESTS = {"cpu": "500m", "memory": "2Gi"}
# Fits the smallest cloud machines that have a 24 GB card: 4 cores and 16 GB.
_VLLM_REQUESTS = {"cpu": "2", "memory": "8Gi"}


class UnusableSpecError(ValueError):
    pass


def selector(name: str) -> dict[str, str]:
    return {labels.MODEL: name, labels.ROLE: labels.Role.ENGINE.value}


def checkpoint(spec: OCRModelSpec) -> dict[str, str]:
    return {labels.CHECKPOINT: spec.checkpoint_id}


def template(name: str, spec: OCRModelSpec, settings: Settings) -> kube.Object:
    volumes = _volumes(name, spec, settings)
    container = {
        "name": CONTAINER,
        "image": _image(spec, settings),
        "imagePullPolicy": settings.image_pull_policy,
        **_process(spec, settings),
        "ports": [{"name": PORT_NAME, "containerPort": PORT, "protocol": "TCP"}],
        "resources": _resources(spec),
        **_probes(spec),
        "lifecycle": {"preStop": {"sleep": {"seconds": PRE_STOP_SECONDS}}},
        # The end of the log is how the status tells refused weights from a full GPU.
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [mount for _, mount in volumes],
    }
    identity = {"runAsUser": _UID, "fsGroup": _UID, "fsGroupChangePolicy": "OnRootMismatch"}
    pull_secrets = settings.image_pull_secrets.replace(",", " ").split()
    return {
        "metadata": {
            "labels": spec.pod_labels | names.labels_for(name) | selector(name) | checkpoint(spec),
            "annotations": dict(spec.pod_annotations),
        },
        "spec": {
            "containers": [container],
            "volumes": list({volume["name"]: volume for volume, _ in volumes}.values()),
            "terminationGracePeriodSeconds": PRE_STOP_SECONDS + math.ceil(spec.drain_timeout) + _EXIT_SECONDS,
            # A Service named `vllm` would inject VLLM_PORT=tcp://..., and one named `ocrfleet` OCRFLEET_PORT.
            "enableServiceLinks": False,
            "automountServiceAccountToken": False,
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
            | (identity if settings.assign_uid else {}),
            **_without_empty({"imagePullSecrets": [{"name": secret} for secret in pull_secrets]}),
            **_placement(name, spec),
        },
    }


def _image(spec: OCRModelSpec, settings: Settings) -> str:
    if spec.image:
        return spec.image
    if spec.entry.image:
        return f"{settings.registry.rstrip('/')}/{spec.entry.image}" if settings.registry else spec.entry.image
    if not settings.image:
        raise UnusableSpecError("The embedded engine has no image: set spec.image, or the operator's OCRFLEET_IMAGE.")
    return settings.image


def _process(spec: OCRModelSpec, settings: Settings) -> kube.Object:
    # With USER set, torch does not look the user id up, which fails for an id that the platform assigned.
    values = {"HOME": _HOME, "USER": "vllm"}
    host = addresses.every_one(settings.host)
    if spec.entry.is_embedded:
        command = ["ocrfleet", "engine"]
        arguments = ["--host", host, "--port", str(PORT), *spec.extra_args]
    else:
        vllm = vllm_command.build(spec, host=host, port=PORT, traces_endpoint=settings.engine_traces_endpoint)
        command, arguments = list(vllm_command.PROGRAM), list(vllm.arguments)
        if spec.cache and not (spec.weights and spec.weights.claim_name):
            command = ["python3", "-c", _WARM_START, *command]
        values |= {"HF_HOME": f"{_CACHE}/huggingface"}
        values |= dict.fromkeys(("XDG_CACHE_HOME", "FLASHINFER_WORKSPACE_BASE", "TRITON_HOME"), _CACHE)
        if settings.ca_config_map:
            values |= dict.fromkeys(("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"), f"{_CA_FOLDER}/{settings.ca_key}")
        values |= vllm.environment

    variables: dict[str, kube.Object] = {name: {"name": name, "value": value} for name, value in values.items()}
    if spec.weights and (secret := spec.weights.token_secret):
        variables["HF_TOKEN"] = {"name": "HF_TOKEN", "valueFrom": {"secretKeyRef": secret.to_manifest()}}
    variables |= {variable.name: variable.to_manifest() for variable in spec.env}
    return {"command": command, "args": arguments, "env": list(variables.values()), "workingDir": _HOME}


def _resources(spec: OCRModelSpec) -> kube.Object:
    defaults = _EMBEDDED_REQUESTS if spec.entry.is_embedded else _VLLM_REQUESTS
    limits = spec.resources.limits | ({spec.gpu.resource: spec.gpus_per_pod} if spec.gpus_per_pod else {})
    # A limit stands in for a missing request, where our default might be above it and make the pod invalid.
    requests = {key: amount for key, amount in defaults.items() if key not in limits} | spec.resources.requests
    sections = {"requests": requests, "limits": limits}
    return {section: {key: str(n) for key, n in amounts.items()} for section, amounts in sections.items() if amounts}


def _probes(spec: OCRModelSpec) -> kube.Object:
    health = {"httpGet": {"path": "/health", "port": PORT_NAME}, "timeoutSeconds": 5}
    tries = max(math.ceil(spec.startup_timeout / _STARTUP_PROBE_SECONDS), 1)
    return {
        "startupProbe": health | {"periodSeconds": _STARTUP_PROBE_SECONDS, "failureThreshold": tries},
        "readinessProbe": health | {"periodSeconds": 5, "failureThreshold": 3},
        # Patient: a busy engine answers slowly, a dead one exits by itself, and a restart costs minutes.
        "livenessProbe": health | {"periodSeconds": 10, "failureThreshold": 12},
    }


def _volumes(name: str, spec: OCRModelSpec, settings: Settings) -> list[tuple[kube.Object, kube.Object]]:
    """Each volume with its mount."""

    def mounted(volume: str, path: str, source: kube.Object, **options: bool) -> tuple[kube.Object, kube.Object]:
        return {"name": volume, **source}, {"name": volume, "mountPath": path, **options}

    volumes = [
        mounted("home", _HOME, {"emptyDir": {}}),
        mounted("tmp", "/tmp", {"emptyDir": {}}),
        mounted("shm", "/dev/shm", {"emptyDir": {"medium": "Memory", "sizeLimit": _SHARED_MEMORY}}),
    ]
    if spec.entry.is_embedded:
        return volumes
    cache_claim = spec.cache and (spec.cache.claim_name or names.child(name))
    cache = {"persistentVolumeClaim": {"claimName": cache_claim}} if cache_claim else {"emptyDir": {}}
    volumes.append(mounted("cache", _CACHE, cache))
    if weights_claim := (spec.weights or Weights()).claim_name:
        if weights_claim == cache_claim:  # The kubelet hangs on one claim listed as two volumes.
            volumes.append(mounted("cache", vllm_command.WEIGHTS_MOUNT, cache, readOnly=True))
        else:
            source = {"persistentVolumeClaim": {"claimName": weights_claim, "readOnly": True}}
            volumes.append(mounted("weights", vllm_command.WEIGHTS_MOUNT, source, readOnly=True))
    if settings.ca_config_map:
        volumes.append(mounted("ca", _CA_FOLDER, {"configMap": {"name": settings.ca_config_map}}, readOnly=True))
    return volumes


def _placement(name: str, spec: OCRModelSpec) -> kube.Object:
    placement = spec.scheduling.to_manifest()
    if spec.gpus_per_pod:
        placement["tolerations"].append({"key": spec.gpu.resource, "operator": "Exists", "effect": "NoSchedule"})
    if spec.cache and not spec.cache.claim_name and spec.cache.access_mode == "ReadWriteOnce":
        # On a second node, a pod would hold a GPU while it waited for the volume for ever.
        together = {"labelSelector": {"matchLabels": selector(name)}, "topologyKey": "kubernetes.io/hostname"}
        try:
            pod_affinity = placement.setdefault("affinity", {}).setdefault("podAffinity", {})
            pod_affinity.setdefault("requiredDuringSchedulingIgnoredDuringExecution", []).append(together)
        except AttributeError:
            raise UnusableSpecError("scheduling.affinity: see `kubectl explain pod.spec.affinity`.") from None
    return _without_empty(placement)


def _without_empty(fields: kube.Object) -> kube.Object:
    return {key: value for key, value in fields.items() if value}
