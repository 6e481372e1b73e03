"""Looks at a page once, and decides its facts and its layout."""

import dataclasses

from ocrfleet_crds import catalog
from ocrfleet_gateway.pages import documents, layout
from ocrfleet_gateway.pages.facts import PageFacts, Sizing
from ocrfleet_gateway.pages.pixels import Pixels
from ocrfleet_gateway.pages.raster import WHOLE, RenderSpec


@dataclasses.dataclass(frozen=True)
class Survey:
    facts: PageFacts
    layout: layout.Layout
    drawing: Pixels

    def layout_for(self, spec: RenderSpec) -> layout.Layout:
        return self.layout


def survey(page: documents.Page) -> Survey:
    plan = layout.Layout(page.sheet)
    drawing = page.draw(WHOLE, *plan.sizes(layout.SURVEY)[0])
    sizes = {resolution: plan.sizes(RenderSpec(resolution, 32))[0] for resolution in catalog.Resolution}
    sizing = {resolution: Sizing(width * height, 1, None) for resolution, (width, height) in sizes.items()}
    facts = PageFacts(page.sheet.dimensions(plan.dpi(layout.SURVEY)), sizing, blank=drawing.min() == drawing.max())
    return Survey(facts, plan, drawing)
