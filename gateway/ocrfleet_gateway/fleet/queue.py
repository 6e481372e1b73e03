"""Whose page goes next.

Callers who are waiting go before batch work. Within each, the tenant with the fewest pages running goes first, and
then its document with the fewest: so one page never waits behind someone's 900.
"""

import asyncio
import collections
import dataclasses
import enum
import itertools
from collections.abc import Callable, Iterator

from ocrfleet_gateway import errors
from ocrfleet_gateway.fleet.engine import Engine


class Urgency(enum.IntEnum):
    """Also sent as vLLM's `priority`, where lower goes first."""

    INTERACTIVE = 0
    BULK = 1
    """A caller is waiting, but for so many pages that throughput matters more than any one page's latency."""
    BATCH = 2


@dataclasses.dataclass(eq=False)
class Claimant:
    """One document, in the queue's eyes."""

    tenant: str
    urgency: Urgency
    needed_since: dict[str, float] = dataclasses.field(default_factory=dict)
    """Since when it has been asking for each pool in vain. Its patience with a cold one counts from then."""
    outage: errors.UnavailableError | None = None
    """Set once its patience has run out."""


@dataclasses.dataclass(eq=False)
class Claim:
    """A wish to have one image read."""

    claimant: Claimant
    gpu_seconds: float
    expected_tokens: int
    avoid: set[Engine] = dataclasses.field(default_factory=set)
    """Engines that have failed on this image."""
    can_go_elsewhere: Callable[[], bool] = lambda: False
    """Whether another pool could take it now, should this one have no working engine."""
    granted: asyncio.Future[Engine] = dataclasses.field(init=False)


class FairQueue:
    def __init__(self) -> None:
        self._waiting: dict[Claimant, collections.deque[Claim]] = {}
        self._running: collections.Counter[str | Claimant] = collections.Counter()
        self._last_turn: dict[str, int] = {}
        self._turns = itertools.count(1)
        self.waiting_pages = 0
        self.awaited_gpu_seconds = 0.0
        """Waiting work that a new caller would have to share the engines with."""

    def __iter__(self) -> Iterator[Claim]:
        return itertools.chain.from_iterable(self._waiting.values())

    def add(self, claim: Claim) -> None:
        self._waiting.setdefault(claim.claimant, collections.deque()).append(claim)
        self._count(claim, 1)

    def remove(self, claim: Claim) -> None:
        claims = self._waiting[claim.claimant]
        claims.remove(claim)
        # Moving to the back makes equals take turns.
        del self._waiting[claim.claimant]
        if claims:
            self._waiting[claim.claimant] = claims
        self._count(claim, -1)

    def first(self, up_to: Urgency) -> Claim | None:
        claimant = min((c for c in self._waiting if c.urgency <= up_to), key=self._place, default=None)
        return None if claimant is None else self._waiting[claimant][0]

    def started(self, claim: Claim) -> None:
        self._running.update((claim.claimant.tenant, claim.claimant))
        self._last_turn[claim.claimant.tenant] = next(self._turns)

    def finished(self, claim: Claim) -> None:
        for key in (claim.claimant.tenant, claim.claimant):
            self._running[key] -= 1
            if not self._running[key]:
                del self._running[key]

    def _place(self, claimant: Claimant) -> tuple[int, ...]:
        return (
            claimant.urgency is Urgency.BATCH,
            self._running[claimant.tenant],
            self._last_turn.get(claimant.tenant, 0),
            self._running[claimant],
            claimant.urgency,
        )

    def _count(self, claim: Claim, sign: int) -> None:
        self.waiting_pages += sign
        if claim.claimant.urgency is not Urgency.BATCH:
            self.awaited_gpu_seconds += sign * claim.gpu_seconds
