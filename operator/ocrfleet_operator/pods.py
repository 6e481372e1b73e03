"""What an engine pod is doing, read from its status."""

import dataclasses
import datetime
import enum
import re

from ocrfleet_crds import kube, labels
from ocrfleet_crds.ocrmodel import State
from ocrfleet_operator.manifests import pinning, pod

_IMAGE_REASONS = {"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
_CONFIG_REASONS = {"CreateContainerConfigError", "CreateContainerError"}
_GPU_FULL = re.compile(r"out of memory|OutOfMemoryError|No available memory|Free memory on device|KV cache is needed")
_WEIGHTS_REFUSED = re.compile(
    r"(GatedRepo|RepositoryNotFound|RevisionNotFound|HFValidation)Error|40[13] (Client Error|Forbidden|Unauthorized)"
    r"|Invalid repository ID|not a valid (model|git) identifier|gated repo"
)
# Kubernetes keeps the log's last 2 KB. When vLLM's GPU process fails to start, its parent's traceback fills them.
_GPU_PROCESS_FAILED = "Engine core initialization failed"
_GPU_FULL_REMEDY = "lower spec.maxInFlight, change spec.gpu.memoryShare or use a larger GPU"
# One crash may be bad luck, as when a neighbour frees GPU memory while vLLM measures it.
_FORGIVEN_RESTARTS = 1


class Phase(enum.Enum):
    UNPLACED = enum.auto()
    """It has no node, so it holds no GPU."""
    LOADING = enum.auto()
    READY = enum.auto()
    FAILING = enum.auto()
    STOPPING = enum.auto()


@dataclasses.dataclass(frozen=True)
class Trouble:
    state: State
    message: str
    """The cause and the remedy."""


@dataclasses.dataclass(frozen=True)
class EnginePod:
    name: str
    phase: Phase
    ip: str | None
    template_hash: str | None
    checkpoint_id: str | None
    created_at: float
    placed_at: float | None
    start_seconds: float | None
    """From placement to ready, if it got there at the first try."""
    trouble: Trouble | None
    requested: frozenset[str]
    """The names of the resources that it requests."""
    lacking: frozenset[str]
    """Those of which the scheduler found too little."""


def is_finished(raw: kube.Object) -> bool:
    """An evicted pod stays listed, with no address and no GPU."""
    return raw.get("status", {}).get("phase") in ("Failed", "Succeeded")


def is_ready(raw: kube.Object) -> bool:
    return _condition(raw, "Ready").get("status") == "True"


def read(raw: kube.Object, *, now: float, startup_timeout: float) -> EnginePod:
    name, status = raw["metadata"]["name"], raw.get("status", {})
    container: kube.Object = next(
        (each for each in status.get("containerStatuses", ()) if each["name"] == pod.CONTAINER), {}
    )
    scheduled = _condition(raw, "PodScheduled")
    created_at, placed_at = _seconds(raw["metadata"]["creationTimestamp"]), None
    if raw["spec"].get("nodeName"):
        placed_at = _seconds(scheduled["lastTransitionTime"]) if scheduled else created_at
    lacking = frozenset(re.findall(r"Insufficient ([\w./-]*\w)", scheduled.get("message", "")))

    trouble = start_seconds = None
    if "deletionTimestamp" in raw["metadata"]:
        phase = Phase.STOPPING
    elif placed_at is None:
        phase, trouble = Phase.UNPLACED, _placement_trouble(scheduled, lacking)
    elif is_ready(raw):
        phase = Phase.READY
        took = _seconds(_condition(raw, "Ready")["lastTransitionTime"]) - placed_at
        start_seconds = took if not container.get("restartCount") and 0 <= took <= startup_timeout else None
    else:
        trouble = _container_trouble(name, container)
        retrying = "running" in container.get("state", {}) and container["restartCount"] <= _FORGIVEN_RESTARTS
        loading = (trouble is None or retrying) and now - placed_at <= startup_timeout
        phase = Phase.LOADING if loading else Phase.FAILING
        if not loading and not trouble:
            trouble = Trouble(State.NOT_READY, f"Pod {name} is not ready. See `kubectl describe pod {name}`.")

    return EnginePod(
        name=name,
        phase=phase,
        ip=status.get("podIP"),
        template_hash=raw["metadata"].get("annotations", {}).get(pinning.TEMPLATE_HASH),
        checkpoint_id=raw["metadata"]["labels"].get(labels.CHECKPOINT),
        created_at=created_at,
        placed_at=placed_at,
        start_seconds=start_seconds,
        trouble=trouble,
        requested=frozenset(key for each in raw["spec"]["containers"] for amounts in _amounts(each) for key in amounts),
        lacking=lacking,
    )


def _amounts(container: kube.Object) -> list[kube.Object]:
    return [container.get("resources", {}).get(section, {}) for section in ("requests", "limits")]


def _placement_trouble(scheduled: kube.Object, lacking: frozenset[str]) -> Trouble | None:
    if scheduled.get("reason") != "Unschedulable":
        return None
    said = f"The scheduler says: {scheduled.get('message', '').partition('. ')[0]}."
    if gpus := sorted(resource for resource in lacking if "/" in resource):
        return Trouble(State.NO_GPU_FREE, f"No node has a free {gpus[0]}: add one, or scale another model down. {said}")
    return Trouble(State.UNSCHEDULABLE, f"No node fits: check spec.scheduling, spec.resources and the volumes. {said}")


def _container_trouble(name: str, container: kube.Object) -> Trouble | None:
    waiting = container.get("state", {}).get("waiting", {})
    if waiting.get("reason") in _IMAGE_REASONS:
        remedy = "check its name, the registry and the pull secrets"
        return Trouble(State.IMAGE_PULL_FAILING, f"The image {container.get('image')} cannot be pulled: {remedy}.")
    if waiting.get("reason") in _CONFIG_REASONS:
        return Trouble(State.CONFIG_MISSING, f"Pod {name} cannot be started: {waiting.get('message')}")

    ended = container.get("state", {}).get("terminated") or container.get("lastState", {}).get("terminated")
    if not ended:
        return None
    # The log is searched and never quoted, since an engine's error may hold a page's text.
    log, see = ended.get("message", ""), f"See `kubectl logs --previous {name}`."
    if ended.get("reason") == "OOMKilled":
        return Trouble(State.OUT_OF_MEMORY, f"Pod {name} ran out of memory: raise it in spec.resources.")
    if _GPU_FULL.search(log):
        return Trouble(State.OUT_OF_MEMORY, f"The GPU ran out of memory: {_GPU_FULL_REMEDY}. {see}")
    if _WEIGHTS_REFUSED.search(log):
        remedy = "check the repository, revision, path and tokenSecret in spec.weights"
        return Trouble(State.WEIGHTS_REFUSED, f"The weights were refused or not found: {remedy}. {see}")
    if _GPU_PROCESS_FAILED in log:
        hint = f"If its first error is about GPU memory, {_GPU_FULL_REMEDY}."
        return Trouble(State.CRASHING, f"vLLM could not load the model. {see} {hint}")
    return Trouble(State.CRASHING, f"The engine exited with code {ended.get('exitCode')}. {see}")


def creation_trouble(deployment: kube.Object | None) -> Trouble | None:
    """Why the Deployment's pods cannot even be created."""
    failure = _condition(deployment or {}, "ReplicaFailure")
    if failure.get("status") != "True":
        return None
    # Each try has another pod name, which would make every pass rewrite the status.
    said = re.sub(r'^pods "[^"]*" is forbidden: ', "", failure.get("message", ""))
    if "exceeded quota" in said:
        return Trouble(State.QUOTA_EXCEEDED, f"Raise the namespace's quota, or scale another model down: {said}")
    return Trouble(State.POD_REFUSED, f"The API server refuses the pods: {said}")


def _condition(raw: kube.Object, kind: str) -> kube.Object:
    return next((each for each in raw.get("status", {}).get("conditions", ()) if each["type"] == kind), {})


def _seconds(timestamp: str) -> float:
    return datetime.datetime.fromisoformat(timestamp).timestamp()
