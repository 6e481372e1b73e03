"""What calibration needs of the fleet that it measures, whether that is local or behind a gateway."""

import dataclasses
from pathlib import Path
from typing import NamedTuple, Protocol

from ocrfleet_crds import catalog
from ocrfleet_gateway import result
from ocrfleet_gateway.options import ReadOptions


class PageRef(NamedTuple):
    path: Path
    position: int
    """In its document, from 0."""


@dataclasses.dataclass(frozen=True)
class Pool:
    name: str
    model: catalog.Model
    engines: int
    """Ready now."""
    max_in_flight: int
    """For each engine."""


class Subject(Protocol):
    async def pools(self) -> list[Pool]: ...

    async def policies(self) -> list[str]: ...

    async def plan(self, path: Path, options: ReadOptions) -> result.Plan: ...

    async def read(self, page: PageRef, options: ReadOptions) -> result.Page:
        """A page that cannot be read comes back as failed. Raises OcrError for a refused request."""
