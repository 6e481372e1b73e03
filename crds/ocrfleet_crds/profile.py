"""What `ocrfleet calibrate` measured on one pool. The router prefers it to the published figures."""

import pydantic

from ocrfleet_crds import catalog
from ocrfleet_crds.schema import Schema


class RouteProfile(Schema):
    resolution: catalog.Resolution
    """The resolution that these figures hold for."""
    pages_per_second: float | None = pydantic.Field(default=None, gt=0)
    """Peak throughput of one pod."""
    latency_seconds: float | None = pydantic.Field(default=None, gt=0)
    """Time to read one page on an idle pod."""
    accuracy: float | None = pydantic.Field(default=None, ge=0, le=100)
    """Score on your documents, 0 to 100. A policy's minAccuracy is compared with it."""
