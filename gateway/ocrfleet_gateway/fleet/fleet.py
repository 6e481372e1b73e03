"""Every pool and policy that this process knows of, and the work that it has accepted for them."""

import asyncio
import collections
import contextlib
import copy
import math
from collections.abc import Iterable, Iterator, Mapping

from ocrfleet_crds import demand, ocrpolicy
from ocrfleet_gateway import errors, settings
from ocrfleet_gateway.fleet.backlog import Backlog
from ocrfleet_gateway.fleet.pool import Pool, PoolSpec
from ocrfleet_gateway.fleet.queue import Claimant, Urgency
from ocrfleet_gateway.routing.routes import PoolState

__all__ = ["Fleet", "PoolSpec"]

# A tenant with less than this part of a full queue is still let in: it is not the cause.
_SMALL_SHARE = 0.01
# Long enough for several demand reports to carry a wake-up call.
_WAKE_SECONDS = 5
# Work that one pool would need longer than this for, at its most replicas, is shared with others of the same model.
_OVERFLOW_SECONDS = 60


class Fleet:
    def __init__(
        self,
        *,
        cold_wait_seconds: float = settings.COLD_WAIT_SECONDS,
        max_queued_pages: int = settings.MAX_QUEUED_PAGES,
    ) -> None:
        self.pools: dict[str, Pool] = {}
        self.policies = dict(ocrpolicy.BUILT_IN)
        self.backlog: dict[str, tuple[int, float]] = {}
        """Job pages and their GPU-seconds that no worker has taken yet, by pool. Job workers keep it current."""
        self.demand_rose = asyncio.Event()
        self.vacancy = "There is no model to read with; apply an OCRModel."
        """What callers are told while there is no pool at all."""
        self.unidentified: dict[str, str] = {}
        """Backends that have never answered, and so may serve any model, each with what callers are told."""
        self._cold_wait_seconds = cold_wait_seconds
        self._max_queued_pages = max_queued_pages
        self._accepted: set[Backlog] = set()
        self._woken: dict[str, tuple[float, Urgency]] = {}

    def set_pools(self, sources: Iterable[PoolSpec]) -> None:
        previous, self.pools = self.pools, {}
        for source in sources:
            if pool := previous.pop(source.name, None):
                pool.update(source)
            else:
                pool = Pool(source, cold_wait_seconds=self._cold_wait_seconds, on_demand=self.demand_rose.set)
            self.pools[source.name] = pool
        for deleted in previous.values():
            deleted.update(PoolSpec(deleted.source.name, deleted.source.spec, urls=()))

    def set_policies(self, policies: Mapping[str, ocrpolicy.OCRPolicySpec]) -> None:
        self.policies = {**ocrpolicy.BUILT_IN, **policies}

    def apply_grants(self, grants: Mapping[str, demand.Grant]) -> None:
        for name in grants.keys() & self.pools.keys():
            self.pools[name].apply(grants[name])

    def pool(self, name: str) -> Pool:
        if name not in self.pools:
            raise errors.UnavailableError(f"The model {name} was removed; try again.", code="no_engine", retry_after=1)
        return self.pools[name]

    def states(self) -> list[PoolState]:
        """What the router sees."""
        if not self.pools:
            raise errors.UnavailableError(self.vacancy, code="no_engine", retry_after=30)
        return [
            PoolState(
                name=name,
                spec=pool.source.spec,
                revision=pool.source.spec.revision if pool.source.weights_known else None,
                engines=pool.routable_engines,
                running_gpu_seconds=pool.running_gpu_seconds * pool.slowdown,
                waiting_gpu_seconds=pool.queue.awaited_gpu_seconds * pool.slowdown,
            )
            for name, pool in self.pools.items()
        ]

    @contextlib.contextmanager
    def admit(self, backlog: Backlog) -> Iterator[None]:
        """Count a document's pages as demand while it is read. Raises OverloadedError when the queue is full."""
        queued = sum(other.unfinished for other in self._accepted)
        if queued and queued + backlog.unfinished > self._max_queued_pages:
            own = sum(other.unfinished for other in self._accepted if other.claimant.tenant == backlog.claimant.tenant)
            if own + backlog.unfinished > self._max_queued_pages * _SMALL_SHARE:
                raise errors.OverloadedError(
                    "The queue is full; try again shortly, or submit a job.", code="queue_full", retry_after=15
                )
        self._accepted.add(backlog)
        if backlog.claimant.urgency is not Urgency.INTERACTIVE:
            self.demand_rose.set()
        try:
            yield
        finally:
            self._accepted.remove(backlog)

    def check_known(self) -> None:
        """For a request that takes no stand-in: the model that it wants may be the one that has not answered yet."""
        for message in self.unidentified.values():
            raise errors.UnavailableError(message, code="engine_unreachable", retry_after=30)

    def check_reachable(self, claimant: Claimant) -> None:
        """Spare a document the drawing of pages that no engine is there to read."""
        if claimant.outage and not self.any_working(self.pools):
            raise copy.copy(claimant.outage)

    def any_working(self, names: Iterable[str]) -> bool:
        return any(self.pools[name].healthy_engines for name in names if name in self.pools)

    def wake(self, name: str, urgency: Urgency) -> None:
        """Ask for a pool to be started although its page is read elsewhere meanwhile."""
        if name not in self._woken:
            self.demand_rose.set()
        self._woken[name] = (asyncio.get_running_loop().time() + _WAKE_SECONDS, urgency)

    def demand(self) -> dict[str, demand.PoolDemand]:
        tallies = {name: _Tally() for name in self.pools}
        for name, pool in self.pools.items():
            for claim in (*pool.queue, *pool.running):
                tallies[name].add(1, claim.gpu_seconds, claim.claimant.urgency)
        for backlog in self._accepted:
            for wanted, (pages, gpu_seconds) in backlog.forecast().items():
                for name, share in self.spread(wanted, gpu_seconds).items():
                    tallies[name].add(pages * share, gpu_seconds * share, backlog.claimant.urgency)
        now = asyncio.get_running_loop().time()
        self._woken = {name: call for name, call in self._woken.items() if call[0] > now and name in tallies}
        for name, (_, urgency) in self._woken.items():
            if not tallies[name].pages:
                tallies[name].add(1, 1, urgency)
        return {name: tally.report(self.pools[name]) for name, tally in tallies.items()}

    def spread(self, wanted: str, gpu_seconds: float) -> dict[str, float]:
        """Which pools should be ready for work routed to `wanted`, and for what part of it."""
        if wanted not in self.pools:
            return {}
        spec = self.pools[wanted].source.spec
        capacity = {
            name: max(pool.source.spec.scaling.max_replicas, 1) / pool.slowdown
            for name, pool in self.pools.items()
            if (pool.source.spec.model, pool.source.spec.revision) == (spec.model, spec.revision)
            and (name == wanted or pool.source.wakes or pool.engines)
        }
        if gpu_seconds <= capacity[wanted] * _OVERFLOW_SECONDS:
            return {wanted: 1}
        return {name: own / sum(capacity.values()) for name, own in capacity.items()}


class _Tally:
    def __init__(self) -> None:
        self.pages: dict[bool, float] = collections.defaultdict(float)
        self.gpu_seconds: dict[bool, float] = collections.defaultdict(float)

    def add(self, pages: float, gpu_seconds: float, urgency: Urgency) -> None:
        awaited = urgency is not Urgency.BATCH
        self.pages[awaited] += pages
        self.gpu_seconds[awaited] += gpu_seconds

    def report(self, pool: Pool) -> demand.PoolDemand:
        return demand.PoolDemand(
            waiting_pages=math.ceil(sum(self.pages.values())) - len(pool.running),
            running_pages=len(pool.running),
            interactive_pages=math.ceil(self.pages[True]),
            gpu_seconds=sum(self.gpu_seconds.values()) * pool.slowdown,
            interactive_gpu_seconds=self.gpu_seconds[True] * pool.slowdown,
            finished_gpu_seconds=pool.finished_gpu_seconds,
            in_flight={url: engine.in_flight for url, engine in pool.engines.items()},
        )
