"""A page as an engine gets it, and the way back from there to the page as displayed."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

from ocrfleet_crds import catalog
from ocrfleet_gateway import result
from ocrfleet_gateway.geometry import SCALE, Box
from ocrfleet_gateway.pages.facts import PageFacts


@dataclasses.dataclass(frozen=True)
class RenderSpec:
    resolution: catalog.Resolution
    unit: int
    """Each side of each tile is a multiple of this."""
    split: bool = False
    """Cut the page into two or more parts at white space, and draw each at the resolution."""


Likely = RenderSpec | Callable[[PageFacts], RenderSpec] | None
"""How to draw a page that is being inspected: so, or as its facts decide, or not at all."""


class Region(NamedTuple):
    """A part of a page, from 0 to 1 on each axis: a `Box` is too coarse for cutting a long strip."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @classmethod
    def of(cls, box: Box) -> "Region":
        return cls(*(edge / SCALE for edge in box))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def turned(self, turns: int) -> "Region":
        """Where this lies once the page has made so many clockwise quarter turns."""
        left, top, right, bottom = self
        for _ in range(turns % 4):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        return Region(left, top, right, bottom)

    def within(self, outer: "Region") -> "Region":
        """Where this part of `outer` lies on the whole page."""
        return Region(
            outer.left + self.left * outer.width,
            outer.top + self.top * outer.height,
            outer.left + self.right * outer.width,
            outer.top + self.bottom * outer.height,
        )

    def box(self) -> Box:
        """The smallest box that holds this region, so that a line of a long strip keeps some height."""
        left, top, right, bottom = (round(min(max(edge, 0), 1) * SCALE, 6) for edge in self)
        return Box(math.floor(left), math.floor(top), math.ceil(right), math.ceil(bottom))


WHOLE = Region()


@dataclasses.dataclass(frozen=True)
class Tile:
    """One image for an engine: usually the whole page."""

    data_url: bytes = dataclasses.field(repr=False)
    """Holds nothing that JSON would escape."""
    width: int
    height: int
    region: Region = WHOLE
    """What it shows of the page as displayed."""
    turns: int = 0
    """Clockwise quarter turns that made it upright."""

    def to_page(self, box: Box) -> Box:
        """Where a box on this image lies on the page as displayed."""
        return Region.of(box).turned(-self.turns).within(self.region).box()


@dataclasses.dataclass(frozen=True)
class Raster:
    spec: RenderSpec
    tiles: tuple[Tile, ...]
    """In reading order."""
    dimensions: result.Dimensions
    """The page as displayed, undistorted, at the scale of the tiles."""
    digest: bytes
    """SHA-256 of the tiles and their places."""
    warnings: tuple[str, ...] = ()

    @property
    def size_bytes(self) -> int:
        return sum(len(tile.data_url) for tile in self.tiles)
