"""What can be known about a page before any engine sees it."""

import dataclasses
from typing import Literal, NamedTuple

from ocrfleet_crds import catalog
from ocrfleet_gateway import result
from ocrfleet_gateway.geometry import Box


class Sizing(NamedTuple):
    """The page as an engine would get it at one resolution."""

    pixels: int
    """Over all tiles. Equal at two resolutions when a raster has no more to give."""
    tiles: int
    small_print_px: float | None
    """Font size of the smallest print that matters; None where no print was found."""


class TextLine(NamedTuple):
    text: str
    box: Box


@dataclasses.dataclass(frozen=True, slots=True)
class PageFacts:
    dimensions: result.Dimensions
    """At the resolution that was inspected."""
    sizing: dict[catalog.Resolution, Sizing]
    blank: bool = False
    scanned: bool = False
    """The page is a picture (a scan, a photo, an image file) and not drawn from text and shapes."""
    text_layer: Literal["none", "untrusted", "trusted"] = "none"
    """Trusted: it says what the page shows, so it can check a reading."""
    lines: tuple[TextLine, ...] = ()
    """The visible text of a trusted layer."""
    pictures: tuple[Box, ...] = ()
    """Embedded images and drawings: what a reading finds there need not be in the text layer."""
    ink: bytes = b""
    """INK_GRID x INK_GRID cells, row by row: how much of each is darker than its surroundings, 0 to 255."""
    defects: tuple[str, ...] = ()
    """What makes a scan degraded: any of `stained`, `noisy`, `skewed`, `faint`."""
    handwritten: bool = False
    long_table: bool = False
    script: Literal["latin", "other", "unknown"] = "unknown"
    expected_tokens: int = 1000
    """Roughly how long a full reading is."""


INK_GRID = 100
