"""One engine process as this gateway sees it: how much it is doing for us, and whether it can be trusted with more.

Health is judged by what an engine produces, because a stuck vLLM still passes its own health check.
"""

import dataclasses
import functools
import math
import re

from ocrfleet_crds import catalog

_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 30.0
# With no healthy engine to turn to, a long pause would only delay the recovery.
LAST_RESORT_PAUSE_SECONDS = 0.5


@dataclasses.dataclass(frozen=True)
class Identity:
    """What the engine's `/v1/models` says."""

    name: str
    checkpoint: str
    context: int | None

    @functools.cached_property
    def model(self) -> catalog.Model | None:
        return catalog.find(self.name) or catalog.find(self.checkpoint)


@dataclasses.dataclass(eq=False)
class Engine:
    url: str
    identity: Identity | None = None
    in_flight: int = 0
    outstanding_tokens: int = 0
    last_output_at: float = -math.inf
    fault: str | None = None
    """Its last fault, until it produces something again. Meanwhile it is tried with one page at a time."""
    _failed_at: float = -math.inf
    _pause: float = 0

    @property
    def address(self) -> str:
        return without_credentials(self.url)

    def produced(self, now: float) -> None:
        self.last_output_at = now
        self.fault, self._pause = None, 0

    def failed(self, now: float, fault: str, *, silent: bool = False) -> None:
        # All its pages fail together, and that is one fault.
        if now >= self._failed_at + self._pause:
            self._pause = min(max(2 * self._pause, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        if silent:
            self._pause = _LONGEST_PAUSE_SECONDS
        self.fault, self._failed_at = fault, now
        # Whatever answers at this address next may serve another name.
        self.identity = None

    def has_room(self, now: float, limit: int, *, last_resort: bool) -> bool:
        if self.fault is None:
            return self.in_flight < limit
        pause = LAST_RESORT_PAUSE_SECONDS if last_resort else self._pause
        return self.in_flight == 0 and now >= self._failed_at + pause


def without_credentials(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url)
