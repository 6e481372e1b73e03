"""How fast and how accurate each route is, and how we know.

A calibrated figure wins over a published one. Speeds that nobody published are estimated and say so. Scores are
never estimated.
"""

import dataclasses
from typing import Literal

from ocrfleet_crds import catalog
from ocrfleet_crds.catalog import Resolution
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_crds.profile import RouteProfile

SpeedSource = Literal["published", "estimated", "calibrated"]

# An A4 page. GPU time is taken to be linear in these between two published speeds.
_MEGAPIXELS = {Resolution.PX_1540: 1.68, Resolution.PX_2048: 2.97, Resolution.MP_5: 5.0}
# Between the 0.8B's and the 4B's at 1540px: the 1B models take a third more image tokens than either.
_ASSUMED_PAGES_PER_SECOND = 4.0
_EMBEDDED_PAGES_PER_SECOND = 0.5
# Just above the 1B's 2.7 s, which is published as the lowest. Larger models are scaled from it.
_ASSUMED_LONE_PAGE_SECONDS = 3.0


@dataclasses.dataclass(frozen=True)
class Figures:
    gpu_seconds: float
    """For one page on a saturated engine."""
    speed_source: SpeedSource
    lone_page_seconds: float
    accuracy: float | None
    accuracy_source: Literal["published", "calibrated"] | None


def figures(spec: OCRModelSpec, resolution: Resolution) -> Figures:
    model = spec.entry
    measured = next((p for p in spec.profile if p.resolution is resolution), RouteProfile(resolution=resolution))
    gpu_seconds, speed_source = _speed(model, resolution, measured)
    assumed_latency = _ASSUMED_LONE_PAGE_SECONDS * max(model.parameters_billions, 1) ** 0.5
    latency = measured.latency_seconds or model.lone_page_seconds or assumed_latency
    if measured.accuracy is not None:
        return Figures(gpu_seconds, speed_source, latency, measured.accuracy, "calibrated")
    is_as_published = spec.hub_revision == model.revision and not spec.quantization
    if resolution is model.scored_at and is_as_published:
        return Figures(gpu_seconds, speed_source, latency, published_score(model), "published")
    return Figures(gpu_seconds, speed_source, latency, None, None)


def published_score(model: catalog.Model) -> float:
    """At the model's best setting; 0 for a model that has none."""
    return model.scores.get(catalog.ACCURACY_BENCHMARK, {}).get("overall", 0)


def _speed(model: catalog.Model, resolution: Resolution, measured: RouteProfile) -> tuple[float, SpeedSource]:
    published = model.pages_per_second
    if measured.pages_per_second:
        return 1 / measured.pages_per_second, "calibrated"
    if resolution in published:
        return 1 / published[resolution], "published"
    if len(published) > 1:
        low, *_, high = sorted(published, key=_MEGAPIXELS.__getitem__)
        part = (_MEGAPIXELS[resolution] - _MEGAPIXELS[low]) / (_MEGAPIXELS[high] - _MEGAPIXELS[low])
        return (1 - part) / published[low] + part / published[high], "estimated"
    base = _EMBEDDED_PAGES_PER_SECOND if model.is_embedded else _ASSUMED_PAGES_PER_SECOND
    return (_MEGAPIXELS[resolution] / _MEGAPIXELS[Resolution.PX_1540]) ** 0.5 / base, "estimated"
