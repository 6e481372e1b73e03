"""The latest demand report of each gateway and job worker, and their sum."""

import collections
import dataclasses
import urllib.parse
from collections.abc import Iterable, Mapping

from ocrfleet_crds import kube, labels
from ocrfleet_crds.demand import INTERVAL_SECONDS, DemandReply, DemandReport, PoolDemand
from ocrfleet_operator import pods
from ocrfleet_operator.scaling import grants

STALE_SECONDS = 5 * INTERVAL_SECONDS

_SENDER_ROLES = (labels.Role.GATEWAY, labels.Role.WORKER)
_NO_DEMAND = PoolDemand()


@dataclasses.dataclass(frozen=True)
class Total:
    """All the demand for one model, in GPU-seconds and pages."""

    work: float = 0
    interactive_work: float = 0
    finished: float = 0
    waiting_pages: int = 0
    running_pages: int = 0
    running_by_ip: Mapping[str | None, int] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class _Received:
    at: float
    report: DemandReport
    busy: Mapping[str, PoolDemand]
    """The pools for which it has pages. Most have none, and every reply goes through these."""


class Reports:
    def __init__(self) -> None:
        self._latest: dict[str, _Received] = {}
        self._finished: collections.defaultdict[str, float] = collections.defaultdict(float)
        self._silent_since: dict[str, float] = {}

    def add(self, report: DemandReport, *, now: float) -> bool:
        """Returns whether the sender has more work than before."""
        before = self._latest.get(report.sender)
        busy = {model: demand for model, demand in report.pools.items() if demand.pages}
        self._latest[report.sender] = _Received(now, report, busy)
        if before is None:
            return _all_work(report) > 0  # What it counts as finished may be days old, so that only sets the mark.
        for model, demand in report.pools.items():
            earlier = before.report.pools.get(model, _NO_DEMAND)
            self._finished[model] += max(demand.finished_gpu_seconds - earlier.finished_gpu_seconds, 0)
        return _all_work(report) > _all_work(before.report)

    def reply(self, sender: str, slots: Mapping[str, int], *, now: float) -> DemandReply:
        fresh = self._fresh(now)
        busy: dict[str, dict[str, PoolDemand]] = collections.defaultdict(dict)
        for name, received in fresh.items():
            for model, demand in received.busy.items():
                busy[model][name] = demand
        return DemandReply(
            grants={
                model: grants.share(count, busy[model], sender=sender, senders=len(fresh))
                for model, count in slots.items()
            }
        )

    def total(self, model: str, *, now: float) -> Total:
        fresh = [received.report for received in self._fresh(now).values()]
        demands = [report.pools[model] for report in fresh if model in report.pools]
        running: collections.Counter[str | None] = collections.Counter()
        for demand in demands:
            for url, pages in demand.in_flight.items():
                running[urllib.parse.urlsplit(url).hostname] += pages
        backlog = max((report.backlog_gpu_seconds.get(model, 0) for report in fresh), default=0)
        backlog_pages = max((report.backlog_pages.get(model, 0) for report in fresh), default=0)
        return Total(
            # Rounded, since a sender's sum of floats need not come back to exactly zero.
            work=max(round(sum(demand.gpu_seconds for demand in demands) + backlog, 3), 0),
            interactive_work=max(round(sum(demand.interactive_gpu_seconds for demand in demands), 3), 0),
            finished=self._finished.get(model, 0),
            waiting_pages=sum(demand.waiting_pages for demand in demands) + backlog_pages,
            running_pages=sum(demand.running_pages for demand in demands),
            running_by_ip=running,
        )

    def silent(self, all_pods: Iterable[kube.Object], *, now: float) -> dict[str, float]:
        """The live gateways and workers with no fresh report, and for how long. Those with no pod are forgotten."""
        live = {pod["metadata"]["name"] for pod in all_pods if self._is_live_sender(pod)}
        fresh = self._fresh(now).keys()
        self._latest = {sender: each for sender, each in self._latest.items() if sender in live or sender in fresh}
        self._silent_since = {sender: self._silent_since.get(sender, now) for sender in sorted(live - fresh)}
        return {sender: now - since for sender, since in self._silent_since.items()}

    def _is_live_sender(self, pod: kube.Object) -> bool:
        metadata = pod["metadata"]
        if metadata["labels"].get(labels.ROLE) not in _SENDER_ROLES or "deletionTimestamp" in metadata:
            return False
        # One that is too busy to answer its probe still holds its work.
        is_running = any("running" in each.get("state", {}) for each in pod["status"].get("containerStatuses", ()))
        return pods.is_ready(pod) or (is_running and metadata["name"] in self._latest)

    def _fresh(self, now: float) -> dict[str, _Received]:
        return {sender: each for sender, each in self._latest.items() if now - each.at <= STALE_SECONDS}


def _all_work(report: DemandReport) -> float:
    return sum(demand.gpu_seconds for demand in report.pools.values()) + sum(report.backlog_gpu_seconds.values())
