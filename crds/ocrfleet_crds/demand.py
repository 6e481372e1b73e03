"""What gateways and job workers tell the operator every second, and what it answers."""

import urllib.parse
from typing import Annotated

import pydantic

PATH = "/v1/demand"
INTERVAL_SECONDS = 1.0


def _parses(url: str) -> str:
    urllib.parse.urlsplit(url)
    return url


EngineUrl = Annotated[str, pydantic.AfterValidator(_parses)]


class PoolDemand(pydantic.BaseModel, allow_inf_nan=False):
    """One sender's work for one `OCRModel`. Pages include those of accepted documents not yet rendered."""

    waiting_pages: int = 0
    running_pages: int = 0
    interactive_pages: int = 0
    """How many of the waiting and running pages have a caller waiting for them."""
    gpu_seconds: float = 0
    """Estimated time for one pod to read all the waiting and running pages, at the pool's observed speed."""
    interactive_gpu_seconds: float = 0
    """The part of `gpu_seconds` that has a caller waiting."""
    finished_gpu_seconds: float = 0
    """All the work that has left `gpu_seconds` by being read, since the sender started. It gives the arrival rate."""
    in_flight: dict[EngineUrl, int] = {}
    """Running pages by engine URL, so that the least busy pod is the one removed."""

    @property
    def pages(self) -> int:
        return self.waiting_pages + self.running_pages


class DemandReport(pydantic.BaseModel, allow_inf_nan=False):
    sender: str
    """The pod's name."""
    pools: dict[str, PoolDemand] = {}
    """By `OCRModel` name. Reports of different senders are added up."""
    backlog_gpu_seconds: dict[str, float] = {}
    """Job work that no worker has taken yet, by `OCRModel` name. Every sender sees the same, so it counts once."""
    backlog_pages: dict[str, int] = {}


class Grant(pydantic.BaseModel):
    """A sender's part of one pool."""

    share: float = 1
    """The fraction of each pod's in-flight cap that the sender may fill."""
    interactive_elsewhere: bool = False
    """Another sender has interactive work here, so batch work should leave room."""


class DemandReply(pydantic.BaseModel):
    grants: dict[str, Grant] = {}
