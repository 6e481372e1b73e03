"""How a page will likely be drawn, given its facts.

A render worker asks this while it still has the page open. So a page that needs more pixels than its inspection had is
not parsed twice, nor encoded at a size that nobody reads. A wrong guess costs only time: the router has the last word.
"""

import dataclasses

from ocrfleet_crds.catalog import Resolution
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.pages.raster import RenderSpec
from ocrfleet_gateway.routing import needs


@dataclasses.dataclass(frozen=True)
class Forecast:
    specs: dict[tuple[Resolution, bool], RenderSpec]
    """By the resolution that a page needs, and whether it needs the strongest model."""

    def __call__(self, facts: PageFacts) -> RenderSpec:
        return self.specs[_kind(facts)]

    def learn(self, facts: PageFacts, spec: RenderSpec) -> None:
        """The next such page will probably go the way that this one did."""
        self.specs[_kind(facts)] = spec


def _kind(facts: PageFacts) -> tuple[Resolution, bool]:
    need = needs.of(facts)
    return need.resolution, need.strongest_model
