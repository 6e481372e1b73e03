"""How large a page is drawn at each resolution. Arithmetic only."""

import dataclasses
import math
from typing import NamedTuple

from ocrfleet_crds import catalog
from ocrfleet_gateway import result
from ocrfleet_gateway.pages.raster import WHOLE, Region, RenderSpec

LONGEST_EDGE = {catalog.Resolution.PX_1540: 1540, catalog.Resolution.PX_2048: 2048}
FINEST_DPI = 400
MOST_PIXELS = 5_000_000

SURVEY = RenderSpec(catalog.Resolution.PX_1540, unit=32)
"""Facts always come from this drawing. It is the one that most pages are read at, so they are drawn once."""

STRIP_ASPECT = 2.5
"""Paper is at most 2:1 (legal is 1.65:1). Anything much longer is a strip, and is read in tiles."""
TILE_ASPECT, NARROWEST_TILE_ASPECT = 1.5, 5
TILE_INCHES = 11
"""A narrow strip's print is no smaller than a letter page's, so its tiles can be as long as one."""


class Sheet(NamedTuple):
    """A page as displayed, in inches."""

    width: float
    height: float
    native_dpi: float = math.inf
    """Past this, a picture of a page has no more to give."""

    @property
    def tile_length(self) -> float | None:
        """How long the tiles of a strip may be; None for a page that is read whole."""
        short, long = sorted((self.width, self.height))
        if math.isinf(self.native_dpi):
            legible = min(TILE_INCHES, short * NARROWEST_TILE_ASPECT)
        else:
            legible = LONGEST_EDGE[SURVEY.resolution] / self.native_dpi
        length = max(short * TILE_ASPECT, legible)
        return length if long > short * STRIP_ASPECT and long > length * 1.3 else None

    def dimensions(self, dpi: float) -> result.Dimensions:
        width, height = (max(round(side * dpi), 1) for side in (self.width, self.height))
        return result.Dimensions(dpi=max(round(dpi), 1), width=width, height=height)


@dataclasses.dataclass(frozen=True)
class Layout:
    """What a survey of a page decided: enough to draw it again at any resolution."""

    sheet: Sheet
    turns: int = 0
    """Clockwise quarter turns that make it upright."""
    regions: tuple[Region, ...] = (WHOLE,)
    """The tiles, in reading order."""
    warnings: tuple[str, ...] = ()

    def dpi(self, spec: RenderSpec) -> float:
        """One scale for all tiles: the one at which the largest fits."""
        width, height, native_dpi = self.sheet
        return min(native_dpi, *(_fitting_dpi(width * part.width, height * part.height, spec) for part in self.regions))

    def sizes(self, spec: RenderSpec) -> list[tuple[int, int]]:
        """Each tile's width and height in pixels, before it is turned."""
        dpi = self.dpi(spec)
        return [
            _snap(self.sheet.width * region.width * dpi, self.sheet.height * region.height * dpi, spec.unit)
            for region in self.regions
        ]


def _fitting_dpi(width: float, height: float, spec: RenderSpec) -> float:
    if edge := LONGEST_EDGE.get(spec.resolution):
        return edge // spec.unit * spec.unit / max(width, height)
    # A whole book page may claim to be two inches wide, and the best resolution must not give it the fewest pixels.
    dpi = max(FINEST_DPI, max(LONGEST_EDGE.values()) / max(width, height))
    return min(dpi, math.sqrt(MOST_PIXELS / (width * height)))


def _snap(width: float, height: float, unit: int) -> tuple[int, int]:
    columns, rows = (max(round(side / unit), 1) for side in (width, height))
    if columns * rows * unit * unit > MOST_PIXELS:
        columns, rows = (max(math.floor(side / unit), 1) for side in (width, height))
    return columns * unit, rows * unit
