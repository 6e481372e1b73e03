"""How many pods one model needs. Work is in GPU-seconds: one pod does one of them each second.

Pods are needed for two things: the work that keeps arriving, and the queue that will still be there once a new pod
could be up. The count goes up to that number at once, and comes down only to the highest number of the recent past.
"""

import dataclasses
import itertools
import math
import statistics

from ocrfleet_crds.ocrmodel import Scaling

# Queues grow without bound as pods near full use, and work does not arrive evenly.
TARGET_UTILISATION = 0.8
# Arrivals are counted in a few recent periods. Their median passes over one large upload, which is a queue to be
# cleared and not a rate to be kept up with.
PERIOD_SECONDS = 20
PERIODS = 6


@dataclasses.dataclass(frozen=True)
class Load:
    work: float = 0
    """Waiting and running now."""
    finished: float = 0
    """A running total."""
    pages: int = 0
    """Waiting and running now."""
    is_complete: bool = True
    """Every live gateway and worker has reported."""


@dataclasses.dataclass(frozen=True)
class Pods:
    asked: int
    """The Deployment's replica count."""
    ready: int
    loading_for: tuple[float, ...] = ()
    """Seconds, for each pod that has a node and is not ready yet."""
    unplaced: int = 0
    awaits_node: bool = False
    """No pod is ready, and one may be about to get a node that is being started for it."""
    start_seconds: float = 120

    @property
    def protected(self) -> int:
        """The lowest count that spares the loading pods. Kubernetes removes pods with no node first, and them next."""
        return max(self.asked - self.unplaced, 0) if self.loading_for else 0


@dataclasses.dataclass(frozen=True)
class Memory:
    """What one decision hands to the next. A restarted operator has none, and so holds what it finds for a while."""

    busy_at: float
    finished: float
    arrived: tuple[tuple[float, float], ...]
    """The time and the total of all arrivals, at the start of each recent period."""
    peaks: tuple[tuple[float, int], ...]
    """The time and count of each recent need that no later one has matched, so the first is the highest."""


@dataclasses.dataclass(frozen=True)
class Decision:
    replicas: int
    needed: int
    """What the work calls for at this moment. Any more pods are only being kept warm."""
    reason: str
    memory: Memory


def decide(scaling: Scaling, load: Load, pods: Pods, memory: Memory | None, *, now: float) -> Decision:
    memory = memory or Memory(busy_at=now, finished=load.finished, arrived=(), peaks=((now, pods.asked),))
    arrived = _count_arrivals(memory.arrived, total=load.finished + load.work, now=now)
    rates = [max(b - a, 0) / (end - start) for (start, a), (end, b) in itertools.pairwise(arrived)]
    rates += [0] * (PERIODS - len(rates))
    has_work = load.work > 0 or load.pages > 0

    wanted, reason = _pods_for(scaling, load, pods, rate=statistics.median_low(rates))
    needed = max(wanted, int(has_work))
    # Pods that are up cost no start, so they stay for the average rate and the whole queue.
    useful = max(statistics.fmean(rates) / TARGET_UTILISATION, load.work / max(scaling.target_wait, 1))
    need = max(needed, min(math.ceil(useful), pods.asked), pods.protected)
    peaks = (*((at, n) for at, n in memory.peaks if n > need and now - at < scaling.scale_down_delay), (now, need))

    # The idle time starts when a pod is up, however long that took.
    is_busy = has_work or load.finished != memory.finished or bool(pods.loading_for) or pods.awaits_node
    busy_at = now if is_busy else memory.busy_at

    if needed > pods.asked and is_busy:
        replicas = needed
    elif not load.is_complete:
        replicas, reason = pods.asked, "a gateway or worker has not reported"
    elif now - busy_at >= scaling.idle_timeout and not is_busy:
        replicas, reason = 0, f"no work for {now - busy_at:.0f} s"
    else:
        replicas = min(max(peaks[0][1], 1), pods.asked)
        reason = f"no more were needed for {scaling.scale_down_delay:.0f} s"

    bounded = min(max(replicas, scaling.min_replicas), scaling.max_replicas)
    if bounded != replicas:
        reason = f"minReplicas is {bounded}" if bounded > replicas else f"{reason}; maxReplicas is {bounded}"
    return Decision(bounded, min(needed, bounded), reason, Memory(busy_at, load.finished, arrived, peaks))


def _pods_for(scaling: Scaling, load: Load, pods: Pods, *, rate: float) -> tuple[int, str]:
    start = pods.start_seconds
    done_meanwhile = pods.ready * start + sum(min(seconds, start) for seconds in pods.loading_for)
    queue_then = max(load.work + rate * start - done_meanwhile, 0)
    count = max(rate / TARGET_UTILISATION, rate + queue_then / max(scaling.target_wait, 1))
    return math.ceil(round(count, 6)), f"{load.work:.0f} GPU-seconds of work, and {rate:.1f} more each second"


def _count_arrivals(
    marks: tuple[tuple[float, float], ...], *, total: float, now: float
) -> tuple[tuple[float, float], ...]:
    if marks and now - marks[-1][0] < PERIOD_SECONDS:
        return marks
    return (*marks[-PERIODS:], (now, total))
