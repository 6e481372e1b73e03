"""Holds each tenant to its page rate and its number of requests at once. Every replica counts for itself."""

import asyncio
import collections
import contextlib
import dataclasses
import math
import time
from collections.abc import AsyncIterator

from ocrfleet_gateway import errors
from ocrfleet_gateway.service.tenants import Tenants

_MINUTE = 60
# A caller has its answer a moment before the request is cleared away, and may already have sent the next.
_HANDOVER_SECONDS = 0.5


@dataclasses.dataclass(frozen=True)
class PageDebt:
    """A leaky bucket that holds a minute's pages. A longer document is let into an empty one, and overfills it."""

    pages: float = 0
    at: float = 0

    def plus(self, pages: int, per_minute: int, now: float) -> "PageDebt":
        left = max(0, self.pages - (now - self.at) * per_minute / _MINUTE)
        return PageDebt(max(0, left + pages), now)

    def wait(self, pages: int, per_minute: int, now: float) -> int:
        """Whole seconds until `pages` more would be let in."""
        excess = self.plus(min(pages, per_minute), per_minute, now).pages - per_minute
        return max(0, math.ceil(excess * _MINUTE / per_minute))


class Throttle:
    def __init__(self, tenants: Tenants) -> None:
        self._tenants = tenants
        self._debts: dict[str, PageDebt] = collections.defaultdict(PageDebt)
        self._running: collections.Counter[str] = collections.Counter()
        self._one_ended: dict[str, asyncio.Event] = collections.defaultdict(asyncio.Event)

    @contextlib.asynccontextmanager
    async def turn(self, tenant: str) -> AsyncIterator[None]:
        limit = self._tenants.allowance(tenant).concurrent_requests
        try:
            async with asyncio.timeout(_HANDOVER_SECONDS):
                while limit and self._running[tenant] >= limit:
                    await self._one_ended[tenant].wait()
        except TimeoutError:
            raise errors.OverloadedError(
                f"You are at your limit of concurrent requests ({limit}); wait for one to end, or submit a job.",
                code="concurrency_limit",
                retry_after=1,
            ) from None
        self._running[tenant] += 1
        try:
            yield
        finally:
            self._running[tenant] -= 1
            if waiting := self._one_ended.pop(tenant, None):
                waiting.set()

    def check_rate(self, tenant: str, pages: int) -> None:
        per_minute = self._tenants.allowance(tenant).pages_per_minute
        if per_minute and (seconds := self._debts[tenant].wait(pages, per_minute, time.monotonic())):
            raise errors.OverloadedError(
                f"This would pass your limit of {per_minute} pages a minute; try again in {seconds} s.",
                code="rate_limit",
                retry_after=seconds,
            )

    def count(self, tenant: str, pages: int) -> None:
        """A negative number gives back pages that were not read."""
        if per_minute := self._tenants.allowance(tenant).pages_per_minute:
            self._debts[tenant] = self._debts[tenant].plus(pages, per_minute, time.monotonic())
