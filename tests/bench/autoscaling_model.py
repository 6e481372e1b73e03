"""A simulated pool of GPU pods, traffic for it, and the scalers that `autoscaling.py` compares.

Every scaler gets the same pool: one shared queue that holds pages at zero replicas, and pods that drain. That favours
the peers, some of which refuse requests at zero, or queue them inside a pod where a new one cannot help.
"""

import collections
import dataclasses
import math
import random

from ocrfleet_crds import catalog
from ocrfleet_crds.ocrmodel import Scaling
from ocrfleet_operator.scaling import autoscaler

COLD_START_SECONDS = 120
MAX_REPLICAS = 16
HOUR = 3600

_MODEL = catalog.MODELS["LightOnOCR-3-0.8B"]
PAGES_PER_SECOND = _MODEL.pages_per_second[catalog.Resolution.PX_1540]
IN_FLIGHT = _MODEL.max_in_flight
LONE_PAGE_SECONDS = catalog.MODELS["LightOnOCR-3-1B"].lone_page_seconds  # The only one that is published.


def _documents(rng, seconds, pages_per_second):
    """Pages arriving in each second, as documents of about 12 pages with a long tail."""
    mean_pages, arrivals = math.exp(2 + 1 / 2), [0] * seconds
    for second in range(seconds):
        clock, rate = 0, pages_per_second(second) / mean_pages
        while rate and (clock := clock + rng.expovariate(rate)) < 1:
            arrivals[second] += max(round(rng.lognormvariate(2, 1)), 1)
    return arrivals


def _add_bursts(rng, arrivals):
    second = 300
    while second < len(arrivals) - 900:
        arrivals[second] += rng.randint(500, 3000)
        second += rng.randint(900, 1800)
    return arrivals


def traces(seed):
    rng = random.Random(seed)

    def day(second):
        return 0.3 + 40 * max(math.sin(math.pi * (second / HOUR - 1) / 4), 0) ** 2 * (HOUR < second < 5 * HOUR)

    return {
        "burst": _add_bursts(rng, [0] * 4 * HOUR),
        "burst, warm": _add_bursts(rng, _documents(rng, 4 * HOUR, lambda _: 2)),
        "daily": _documents(rng, 6 * HOUR, day),
        "trickle": _documents(rng, 6 * HOUR, lambda _: 0.04),
    }


@dataclasses.dataclass
class Pool:
    now: int = 0
    waiting: int = 0
    running: int = 0
    finished: int = 0
    ready: int = 0
    loading_since: list = dataclasses.field(default_factory=list)

    @property
    def replicas(self):
        return self.ready + len(self.loading_since)

    def scale(self, replicas):
        """Kubernetes removes the pods that are not ready first, the newest before the others."""
        self.loading_since += [self.now] * (replicas - self.replicas)
        del self.loading_since[max(replicas - self.ready, 0) :]
        self.ready = min(self.ready, replicas)


@dataclasses.dataclass(frozen=True)
class Outcome:
    p95_wait: float
    """Seconds, for a page, beyond the time that it takes alone on a warm pod."""
    gpu_hours: float
    starts: int


def simulate(scaler, arrivals):
    """Steps of one second, until every page is read and the pool is back at zero."""
    pool, waits = Pool(), collections.Counter()
    queue, running = collections.deque(), collections.deque()
    progress = gpu_seconds = starts = 0
    while pool.now < len(arrivals) or pool.waiting or pool.running or pool.replicas:
        if pages := arrivals[pool.now] if pool.now < len(arrivals) else 0:
            queue.append([pool.now, pages])
            pool.waiting += pages
        if (replicas := min(scaler(pool), MAX_REPLICAS)) != pool.replicas:
            starts += max(replicas - pool.replicas, 0)
            pool.scale(replicas)
        while pool.loading_since and pool.now - pool.loading_since[0] >= COLD_START_SECONDS:
            del pool.loading_since[0]
            pool.ready += 1

        while queue and (room := pool.ready * IN_FLIGHT - pool.running) > 0:
            taken = min(room, queue[0][1])
            running.append((progress + 1, queue[0][0], taken))
            pool.waiting, pool.running = pool.waiting - taken, pool.running + taken
            queue[0][1] -= taken
            if not queue[0][1]:
                queue.popleft()
        # Removed pods go on reading what they hold, and are paid for.
        reading = max(pool.ready, math.ceil(pool.running / IN_FLIGHT))
        gpu_seconds += reading + len(pool.loading_since)
        pool.now += 1
        if pool.running:
            progress += min(1 / LONE_PAGE_SECONDS, reading * PAGES_PER_SECOND / pool.running)
        while running and running[0][0] <= progress:
            _, arrived, pages = running.popleft()
            pool.running, pool.finished = pool.running - pages, pool.finished + pages
            waits[pool.now - arrived - math.ceil(LONE_PAGE_SECONDS)] += pages

    slowest, beyond = sorted(waits, reverse=True), 0
    p95 = next(wait for wait in slowest if (beyond := beyond + waits[wait]) > 0.05 * waits.total())
    return Outcome(p95, gpu_seconds / HOUR, starts)


class Ocrfleet:
    """The operator's own function, on the numbers that a gateway would report."""

    def __init__(self, **options):
        self._scaling = Scaling(max_replicas=MAX_REPLICAS, **options)
        self._memory = None

    def __call__(self, pool):
        pages = pool.waiting + pool.running
        load = autoscaler.Load(work=pages / PAGES_PER_SECOND, finished=pool.finished / PAGES_PER_SECOND, pages=pages)
        loading_for = tuple(pool.now - since for since in pool.loading_since)
        pods = autoscaler.Pods(pool.replicas, pool.ready, loading_for, start_seconds=COLD_START_SECONDS)
        decision = autoscaler.decide(self._scaling, load, pods, self._memory, now=pool.now)
        self._memory = decision.memory
        return decision.replicas


@dataclasses.dataclass
class Keda:
    """KEDA between zero and one, and an HPA above. The defaults are theirs, with production-stack's signal."""

    signal: str = "waiting"
    target: int = 5
    scrape: int = 30
    poll: int = 30
    step_limit: bool = True
    window: int = 300
    cooldown: int = 300

    def __post_init__(self):
        self._metric = self._finished = 0
        self._active_at, self._is_active = -math.inf, False
        self._recent = collections.deque(maxlen=max(self.window // 15, 1))

    def __call__(self, pool):
        if pool.now % self.scrape == 0:
            self._metric = pool.waiting + (pool.running if self.signal == "pages" else 0)
            self._is_active = bool(pool.waiting or pool.running or pool.finished > self._finished)
            self._finished = pool.finished
        replicas = pool.replicas
        # The scrape, the poll and the HPA's sync run on clocks of their own.
        if pool.now % self.poll == self.poll // 2:
            self._active_at = pool.now if self._is_active else self._active_at
            replicas = max(replicas, 1) if pool.now - self._active_at < self.cooldown else 0
        if replicas and pool.now % 15 == 7:
            within_tolerance = abs(self._metric / (self.target * replicas) - 1) <= 0.1
            wanted = replicas if within_tolerance else max(math.ceil(self._metric / self.target), 1)
            self._recent.append(wanted)
            if wanted <= replicas:
                return min(replicas, max(self._recent))
            return min(wanted, max(replicas + 4, 2 * replicas)) if self.step_limit else wanted
        return replicas


@dataclasses.dataclass
class KubeAI:
    """A moving mean of active requests over a target. A request that finds no pod starts one at once."""

    target: int = 100
    tick: int = 10
    window: int = 600
    delay: int = 30

    def __post_init__(self):
        self._samples = collections.deque([0] * (self.window // self.tick), maxlen=self.window // self.tick)
        self._surplus_for = 0

    def __call__(self, pool):
        active = pool.waiting + pool.running
        replicas = max(pool.replicas, min(active, 1))
        if pool.now % self.tick:
            return replicas
        self._samples.append(active)
        wanted = math.ceil(sum(self._samples) / len(self._samples) / self.target)
        self._surplus_for = self._surplus_for + self.tick if wanted < replicas else 0
        return replicas if 0 < self._surplus_for <= self.delay else wanted
