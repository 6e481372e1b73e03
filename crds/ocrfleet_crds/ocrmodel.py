"""`OCRModel`: one pool of engines that serve one model."""

import enum
import hashlib
import re
from typing import Annotated, ClassVar, Literal

import pydantic

from ocrfleet_crds import catalog
from ocrfleet_crds.duration import Duration
from ocrfleet_crds.pod_options import Cache, EnvVar, Gpu, ObjectName, Resources, Scheduling
from ocrfleet_crds.profile import RouteProfile
from ocrfleet_crds.schema import Rule, Schema

_ADDRESS_FLAG = "^--(host|port)(=|$)"


def _in_catalog(name: str) -> str:
    if name not in catalog.MODELS:
        raise ValueError(f"must be one of {', '.join(catalog.MODELS)}")
    return name


CatalogName = Annotated[
    str,
    pydantic.AfterValidator(_in_catalog),
    pydantic.WithJsonSchema({"type": "string", "enum": list(catalog.MODELS)}),
]


class SecretKey(Schema):
    name: ObjectName
    """The Secret's name."""
    key: str = "token"
    """The key within it."""


class Weights(Schema):
    repository: str | None = pydantic.Field(default=None, pattern=r"^\w[\w.-]*/[\w.-]+$", max_length=200)
    """A hub repository, as organisation/name, that holds a copy or a fine-tune of the model."""
    revision: str | None = pydantic.Field(default=None, min_length=1, max_length=200)
    """A commit, tag or branch. With claimName it is only a label: change it when you replace the files."""
    token_secret: SecretKey | None = None
    """A Secret that holds a hub token."""
    mirror: str | None = pydantic.Field(default=None, pattern=r"^https?://\S+$", max_length=2000)
    """The URL of a hub mirror."""
    claim_name: ObjectName | None = None
    """A PersistentVolumeClaim that holds the checkpoint, for closed networks. Nothing is downloaded."""
    path: str | None = pydantic.Field(default=None, min_length=1, max_length=1000)
    """The checkpoint's folder within the claim. Default: its root."""

    rules: ClassVar = (
        Rule(
            "claimName reads the weights from a volume, so remove repository, mirror and tokenSecret",
            "!has(self.claimName) || !(has(self.repository) || has(self.mirror) || has(self.tokenSecret))",
            lambda weights: (
                not weights.claim_name or not (weights.repository or weights.mirror or weights.token_secret)
            ),
        ),
        Rule(
            "path is a folder within a volume, so set claimName too",
            "!has(self.path) || has(self.claimName)",
            lambda weights: not weights.path or weights.claim_name,
        ),
    )


class SpeculativeDecoding(Schema):
    method: str = pydantic.Field(min_length=1)
    """A method that vLLM knows, such as eagle3, mtp, draft_model or ngram."""
    model: str | None = None
    """The drafter's hub repository or folder, for the methods that need one."""
    tokens: int = pydantic.Field(default=3, ge=1, le=32)
    """Tokens drafted at each step."""


class ScalingMode(enum.StrEnum):
    AUTO = "Auto"
    EXTERNAL = "External"


class Scaling(Schema):
    mode: ScalingMode = ScalingMode.AUTO
    """Auto follows the gateways' demand. External follows spec.replicas, for kubectl scale, an HPA or KEDA."""
    min_replicas: int = pydantic.Field(default=0, ge=0, le=1000)
    """Pods kept when there is no work. At 0, the first request waits for a pod to start."""
    max_replicas: int = pydantic.Field(default=1, ge=0, le=1000)
    """The most pods that demand can ask for."""
    target_wait: Duration = pydantic.Field(default="30s", validate_default=True)
    """How soon queued work should be done once new pods are up. Shorter means more pods for the same burst."""
    scale_down_delay: Duration = pydantic.Field(default="30s", validate_default=True)
    """How long a pod must have been surplus before it is removed."""
    idle_timeout: Duration = pydantic.Field(default="5m", validate_default=True)
    """How long the last pod stays without work, when minReplicas is 0."""

    rules: ClassVar = (
        Rule(
            "minReplicas must not exceed maxReplicas, which is 1 unless set",
            # The API server also tries the rule on the default, {}, before it fills in the fields' own defaults.
            "!has(self.minReplicas) || self.minReplicas <= self.maxReplicas",
            lambda scaling: scaling.min_replicas <= scaling.max_replicas,
        ),
    )


class OCRModelSpec(Schema):
    """What to serve, on which hardware, and how to scale it."""

    model: CatalogName
    """The catalog name, or `embedded` for the CPU engine. For a fine-tune, name its base and set weights."""
    weights: Weights | None = None
    """Where the weights come from. Default: LightOn's repository on the hub, at the catalog's revision."""
    cache: Cache | None = None
    """A volume that keeps downloaded weights and compiled kernels, so that later starts are quick and need no hub."""
    gpu: Gpu = Gpu()
    """The GPU of each pod. The embedded engine takes none."""
    scheduling: Scheduling = Scheduling()
    """Which nodes the pods run on."""
    resources: Resources = Resources()
    """CPU and memory of each pod."""
    image: str | None = pydantic.Field(default=None, pattern=r"^\S+$")
    """The engine's image, used as written. Default: the vLLM release that is known to load the model."""
    extra_args: list[Annotated[str, pydantic.Field(max_length=4096)]] = pydantic.Field(default=[], max_length=64)
    """More arguments for the engine. A flag given here replaces ocrfleet's own."""
    env: list[EnvVar] = pydantic.Field(default=[], max_length=128)
    """More environment variables. A name given here replaces ocrfleet's own."""
    pod_labels: dict[str, str] = pydantic.Field(default={})
    """More labels for the pods."""
    pod_annotations: dict[str, str] = pydantic.Field(default={})
    """More annotations for the pods. Changing one restarts them."""
    quantization: str | None = pydantic.Field(default=None, min_length=1)
    """A vLLM quantization method, such as fp8. The published scores are for unquantized weights."""
    speculative_decoding: SpeculativeDecoding | None = None
    """Draft tokens ahead, to decode faster."""
    max_in_flight: int | None = pydantic.Field(default=None, ge=1, le=1024)
    """Pages that one pod reads at once. Default: what fits a 24 GB card."""
    startup_timeout: Duration = pydantic.Field(default="20m", validate_default=True)
    """How long a pod may take to download and load the model before it is restarted."""
    drain_timeout: Duration = pydantic.Field(default="2m", validate_default=True)
    """How long a stopping pod may take to finish its pages."""
    scaling: Scaling = Scaling()
    """How many pods run."""
    replicas: int = pydantic.Field(default=1, ge=0, le=1000)
    """The number of pods when scaling.mode is External, and ignored otherwise. The operator never writes it."""
    profile: list[RouteProfile] = pydantic.Field(default=[], max_length=len(catalog.Resolution))
    """What `ocrfleet calibrate` measured on this pool, by resolution."""

    rules: ClassVar = (
        Rule(
            "the embedded engine is not vLLM, so remove weights, cache, quantization and speculativeDecoding",
            f"self.model != '{catalog.EMBEDDED}' || "
            "!(has(self.weights) || has(self.cache) || has(self.quantization) || has(self.speculativeDecoding))",
            lambda spec: (
                not spec.entry.is_embedded
                or not (spec.weights or spec.cache or spec.quantization or spec.speculative_decoding)
            ),
        ),
        Rule(
            "ocrfleet chooses the engine's address, so remove --host and --port from extraArgs",
            f"!has(self.extraArgs) || !self.extraArgs.exists(argument, argument.matches('{_ADDRESS_FLAG}'))",
            lambda spec: not any(re.match(_ADDRESS_FLAG, argument) for argument in spec.extra_args),
        ),
    )

    @property
    def entry(self) -> catalog.Model:
        return catalog.MODELS[self.model]

    @property
    def in_flight_cap(self) -> int:
        return self.max_in_flight or self.entry.max_in_flight

    @property
    def gpus_per_pod(self) -> int:
        return 0 if self.entry.is_embedded else self.gpu.count

    @property
    def hub_revision(self) -> str | None:
        """The revision to download. The catalog's is a commit of LightOn's repository, and of no other."""
        weights = self.weights or Weights()
        is_original = not weights.claim_name and weights.repository in (None, self.entry.repository)
        return weights.revision or (self.entry.revision if is_original else None)

    @property
    def revision(self) -> str | None:
        """What identifies the weights: a bare revision for LightOn's own, and their source as well for any others."""
        weights = self.weights or Weights()
        source = "/".join(filter(None, (weights.claim_name, weights.path))) or weights.repository
        if source in (None, self.entry.repository):
            return self.hub_revision
        return "@".join(filter(None, (source, self.hub_revision)))

    @property
    def checkpoint_id(self) -> str:
        """A label value that changes when the user names another model or other weights, and never with a release."""
        weights = self.weights or Weights()
        names = (self.model, weights.repository, weights.revision, weights.claim_name, weights.path)
        return hashlib.sha256("\n".join(name or "" for name in names).encode()).hexdigest()[:12]


class State(enum.StrEnum):
    """The word in the STATE column of `kubectl get ocrmodels`, and the reason of the model's conditions."""

    READY = "Ready"
    IDLE = "Idle"
    STOPPED = "Stopped"
    STARTING = "Starting"
    UPDATING = "Updating"
    WAITING_FOR_BUDGET = "WaitingForBudget"
    NO_GPU_FREE = "NoGpuFree"
    UNSCHEDULABLE = "Unschedulable"
    QUOTA_EXCEEDED = "QuotaExceeded"
    POD_REFUSED = "PodRefused"
    IMAGE_PULL_FAILING = "ImagePullFailing"
    CONFIG_MISSING = "ConfigMissing"
    WEIGHTS_REFUSED = "WeightsRefused"
    OUT_OF_MEMORY = "OutOfMemory"
    CRASHING = "Crashing"
    NOT_READY = "NotReady"
    INVALID_SPEC = "InvalidSpec"
    APPLY_FAILED = "ApplyFailed"


class Condition(Schema):
    type: str
    """Ready, Reconciling, Stalled, Degraded or UpToDate."""
    status: Literal["True", "False", "Unknown"]
    """Whether the condition holds."""
    reason: str
    """The cause, in one word."""
    message: str = ""
    """The cause and its remedy."""
    last_transition_time: str = pydantic.Field(json_schema_extra={"format": "date-time"})
    """When the status last changed."""
    observed_generation: int | None = None
    """The generation that the condition describes."""


class OCRModelStatus(Schema):
    """What the operator last saw."""

    observed_generation: int = -1
    """The generation that the status describes. It is -1 until the operator has seen the resource."""
    state: str | None = None
    """The model's state in one word, such as Ready, Idle, Starting or NoGpuFree."""
    ready: str | None = None
    """Ready pods over desired pods."""
    desired_replicas: int = 0
    """Pods asked for."""
    replicas: int = 0
    """Pods that exist."""
    ready_replicas: int = 0
    """Pods that take pages."""
    queued_pages: int = 0
    """Pages that wait in gateways and jobs."""
    start_seconds: int | None = None
    """How long the latest pod took to become ready once it had a node."""
    revision: str | None = None
    """The weights that the pods were told to load."""
    selector: str | None = None
    """The pods' label selector, for the scale subresource."""
    conditions: list[Condition] = pydantic.Field(
        default=[], json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]}
    )
    """Standard conditions. `kubectl wait`, Helm, Flux and Argo CD read them."""
