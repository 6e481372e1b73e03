"""A document that has been accepted for reading, and who asked."""

import asyncio
import dataclasses

from ocrfleet_gateway import result
from ocrfleet_gateway.fleet.backlog import Backlog
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.pages.source import Source
from ocrfleet_gateway.routing.forecast import Forecast
from ocrfleet_gateway.routing.policy import Policy


@dataclasses.dataclass(frozen=True)
class Caller:
    tenant: str = "default"
    origin: str | None = None
    """The stored file or job that the document came from, so that deleting it can delete its cached pages."""


@dataclasses.dataclass
class Document:
    source: Source
    options: ReadOptions
    caller: Caller
    policy: Policy
    indices: list[int]
    size_bytes: int
    backlog: Backlog
    forecast: Forecast
    drawing: asyncio.Semaphore
    """Keeps one document from filling the page workers' queue ahead of others."""

    @property
    def summary(self) -> result.Summary:
        usage = result.UsageInfo(pages_processed=len(self.indices), doc_size_bytes=self.size_bytes)
        return result.Summary(model=self.policy.name, usage_info=usage)

    @property
    def labels(self) -> dict[str, str]:
        return {"tenant": self.caller.tenant, "policy": self.policy.name}
