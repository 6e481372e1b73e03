"""The pages of an accepted document that have not reached a queue yet.

Counting them is what lets the autoscaler see a 900-page upload when it arrives.
"""

import collections

from ocrfleet_gateway.fleet.queue import Claimant


class Backlog:
    def __init__(self, claimant: Claimant, *, pages: int, likely_pool: str, likely_gpu_seconds: float) -> None:
        self.claimant = claimant
        self.unfinished = pages
        self.unrouted = pages
        self._guess = {likely_pool: (1.0, likely_gpu_seconds)}
        self._pages: collections.Counter[str] = collections.Counter()
        self._gpu_seconds: dict[str, float] = collections.defaultdict(float)

    def routed(self, pool: str, gpu_seconds: float) -> None:
        self._pages[pool] += 1
        self._gpu_seconds[pool] += gpu_seconds

    def forecast(self) -> dict[str, tuple[float, float]]:
        """Pages and GPU-seconds still to come, by pool, if the rest goes the way of the pages so far."""
        seen = {pool: (pages, self._gpu_seconds[pool]) for pool, pages in self._pages.items()} or self._guess
        scale = self.unrouted / max(self._pages.total(), 1)
        return {pool: (pages * scale, seconds * scale) for pool, (pages, seconds) in seen.items() if self.unrouted}
