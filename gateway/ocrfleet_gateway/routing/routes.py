"""The routes that a fleet offers: each is one pool at one resolution."""

import dataclasses
import functools
from collections.abc import Iterable

from ocrfleet_crds import catalog
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.routing import profiles

# What a pool with no engine is expected to need before its first page.
_COLD_START_SECONDS = 120
# A queue this long is worth avoiding even at the price of another model.
_SWAMPED_SECONDS = 30


@dataclasses.dataclass(frozen=True)
class PoolState:
    name: str
    spec: OCRModelSpec
    revision: str | None = None
    engines: int = 1
    """Those that are ready and working."""
    running_gpu_seconds: float = 0
    waiting_gpu_seconds: float = 0

    @property
    def cold(self) -> bool:
        return not self.engines

    @property
    def swamped(self) -> bool:
        return self.waiting_gpu_seconds > _SWAMPED_SECONDS * self.engines > 0

    @property
    def delay_seconds(self) -> float:
        """How much later than on an idle engine a new page would finish."""
        work = self.running_gpu_seconds + self.waiting_gpu_seconds
        return _COLD_START_SECONDS + work if self.cold else work / self.engines


@dataclasses.dataclass(frozen=True)
class Route:
    pool: PoolState
    resolution: catalog.Resolution

    def __str__(self) -> str:
        return f"{self.model.name} at {self.resolution}"

    @property
    def model(self) -> catalog.Model:
        return self.pool.spec.entry

    @functools.cached_property
    def figures(self) -> profiles.Figures:
        return profiles.figures(self.pool.spec, self.resolution)

    @property
    def strength(self) -> tuple[float, float]:
        """Orders models from the weakest to the one that difficult pages should get."""
        return profiles.published_score(self.model), self.model.parameters_billions

    @property
    def finish_seconds(self) -> float:
        return self.pool.delay_seconds + self.figures.lone_page_seconds

    def gpu_seconds(self, facts: PageFacts) -> float:
        return self.figures.gpu_seconds * facts.sizing[self.resolution].tiles

    def reads_like(self, other: "Route") -> bool:
        """The same weights see the same pixels, though perhaps in another pool."""
        weights = self.model.name, self.pool.spec.revision
        return weights == (other.model.name, other.pool.spec.revision) and self.resolution is other.resolution


def offered_by(pools: Iterable[PoolState]) -> list[Route]:
    return [Route(pool, resolution) for pool in pools for resolution in pool.spec.entry.resolutions]
