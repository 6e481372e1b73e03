"""The labels by which the operator, the gateway and the chart find each other's objects."""

import enum

from ocrfleet_crds.schema import GROUP

MODEL = f"{GROUP}/model"
"""On everything that the operator creates: the name of its `OCRModel`."""
ROLE = f"{GROUP}/role"
"""On pods: a `Role`."""
CHECKPOINT = f"{GROUP}/checkpoint"
"""On engine pods, their Service and its EndpointSlices: the `checkpoint_id` of the spec that they serve."""
ENGINE_CLIENT = f"{GROUP}/engine-client"
"""`"true"` on the pods that the engines' NetworkPolicy admits."""


class Role(enum.StrEnum):
    ENGINE = "engine"
    GATEWAY = "gateway"
    WORKER = "worker"
