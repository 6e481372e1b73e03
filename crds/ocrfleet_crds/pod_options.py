"""The parts of an `OCRModel` that say where its pods run and what they are given."""

from typing import Annotated, Any, ClassVar, Literal

import pydantic

from ocrfleet_crds.schema import Rule, Schema

ObjectName = Annotated[str, pydantic.Field(pattern=r"^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$", max_length=253)]

_QUANTITY_PATTERN = r"^[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i)?$"
Quantity = Annotated[
    Annotated[int, pydantic.Field(ge=0)] | Annotated[str, pydantic.Field(pattern=_QUANTITY_PATTERN)],
    pydantic.WithJsonSchema({"x-kubernetes-int-or-string": True, "pattern": _QUANTITY_PATTERN, "minimum": 0}),
]


class Cache(Schema):
    claim_name: ObjectName | None = None
    """An existing PersistentVolumeClaim. Models may share one. For pods on several nodes it must be ReadWriteMany."""
    size: Quantity | None = None
    """Create a claim of this size, such as 30Gi. It is deleted with the OCRModel."""
    storage_class_name: ObjectName | None = None
    """The storage class of the created claim. Default: the cluster's."""
    access_mode: Literal["ReadWriteOnce", "ReadWriteMany"] = "ReadWriteOnce"
    """Of the created claim. ReadWriteOnce keeps all the model's pods on one node; ReadWriteMany scales past it."""

    rules: ClassVar = (
        Rule(
            "set either claimName, to use an existing claim, or size, to have one created",
            "has(self.claimName) != has(self.size)",
            lambda cache: (cache.claim_name is None) != (cache.size is None),
        ),
    )


class Gpu(Schema):
    resource: str = pydantic.Field(default="nvidia.com/gpu", pattern=r"^[a-z0-9.-]+/[A-Za-z0-9._-]+$", max_length=253)
    """The extended resource to request, such as nvidia.com/mig-2g.20gb or amd.com/gpu."""
    count: int = pydantic.Field(default=1, ge=0, le=8)
    """GPUs for each pod. More than one splits the model across them; 0 is for a CPU build of vLLM."""
    memory_share: float = pydantic.Field(default=0.9, gt=0, le=1)
    """The fraction of the GPU's memory that vLLM takes. Lower it on a time-sliced GPU."""


class Toleration(Schema):
    key: str | None = None
    """The taint's key. Without one, the operator Exists matches every taint."""
    operator: Literal["Equal", "Exists"] | None = None
    """How the value is compared. Default: Equal."""
    value: str | None = None
    """The taint's value."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """The effect to tolerate. Default: all of them."""
    toleration_seconds: int | None = None
    """How long a pod stays on a node after a NoExecute taint appears."""


class Scheduling(Schema):
    node_selector: dict[str, str] = pydantic.Field(default={})
    """Labels that a node must have."""
    tolerations: list[Toleration] = pydantic.Field(default=[])
    """Taints to tolerate. The taint named after the GPU resource is always tolerated."""
    affinity: dict[str, Any] | None = None
    """As in a pod: see `kubectl explain pod.spec.affinity`."""
    priority_class_name: ObjectName | None = None
    """The pods' PriorityClass."""
    runtime_class_name: ObjectName | None = None
    """The pods' RuntimeClass, such as nvidia."""


class Resources(Schema):
    requests: dict[str, Quantity] = pydantic.Field(default={})
    """Each entry replaces a default: 2 CPUs and 8Gi for vLLM, and 500m and 2Gi for the embedded engine."""
    limits: dict[str, Quantity] = pydantic.Field(default={})
    """Limits. There is none by default, apart from the GPU."""


class EnvVar(Schema):
    name: str = pydantic.Field(min_length=1)
    """The variable's name."""
    value: str | None = None
    """Its value."""
    value_from: dict[str, Any] | None = None
    """Its source, as in a pod: see `kubectl explain pod.spec.containers.env.valueFrom`."""

    rules: ClassVar = (
        Rule(
            "set either value or valueFrom",
            "!(has(self.value) && has(self.valueFrom))",
            lambda variable: variable.value is None or variable.value_from is None,
        ),
    )
