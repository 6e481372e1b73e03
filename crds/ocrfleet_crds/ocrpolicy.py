"""`OCRPolicy`: how pages are matched with models and resolutions. Callers name one in the request's `model`."""

from typing import Literal

import pydantic

from ocrfleet_crds import catalog
from ocrfleet_crds.duration import Duration
from ocrfleet_crds.schema import Schema

Objective = Literal["cost", "latency", "accuracy"]


class OCRPolicySpec(Schema):
    """What to optimise, and within which bounds."""

    objective: Objective = "cost"
    """What to optimise: cost (the cheapest route that suits the page), latency (the earliest expected finish) or
    accuracy (the best-scoring route)."""
    min_accuracy: float | None = pydantic.Field(default=None, ge=0, le=100)
    """Use only routes with at least this score: olmOCR-bench points, or your calibrated score. A route with no score
    meets no floor."""
    max_latency: Duration | None = None
    """Prefer routes that are expected to finish a page within this time, such as 10s or 4500ms. It is not a
    time-out."""
    allowed_models: list[str] | None = pydantic.Field(default=None, min_length=1, max_length=64)
    """Catalog names or OCRModel names. By default, every model in the namespace."""
    max_resolution: catalog.Resolution | None = None
    """Never draw a page larger than this."""
    max_escalations: int = pydantic.Field(default=4, ge=0, le=8)
    """Read a doubted page again at most this many times. The default reaches every step of the ladder."""
    allow_stand_in: bool | None = None
    """Let a warm model serve while the chosen one is cold or swamped. By default it may, unless the objective is
    accuracy."""


BUILT_IN = {
    "fast": OCRPolicySpec(objective="latency", max_escalations=2),
    "balanced": OCRPolicySpec(objective="cost"),
    "accurate": OCRPolicySpec(objective="accuracy"),
}
