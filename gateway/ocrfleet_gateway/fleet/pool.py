"""The engines of one `OCRModel` or backend, and the slots on them.

An engine gets enough pages to saturate it and no more. The rest wait here, where they can be reordered, counted as
demand, and given to a new pod the moment that it is ready.
"""

import asyncio
import contextlib
import dataclasses
import math
from collections.abc import AsyncIterator, Callable, Sequence

from ocrfleet_crds import catalog, demand
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway import errors
from ocrfleet_gateway.fleet.engine import LAST_RESORT_PAUSE_SECONDS, Engine
from ocrfleet_gateway.fleet.queue import Claim, Claimant, FairQueue, Urgency

# A full batch slows every page in it. Three quarters of one keeps nearly all the throughput.
_SHARE_BESIDE_INTERACTIVE = 0.75
_INTERACTIVE_MEMORY_SECONDS = 30
# Nothing is starting a fixed backend, so waiting for it only rides out a blip.
_BACKEND_PATIENCE_SECONDS = 5
_RETRY_AFTER_SECONDS = 30
# The weight of one page in the observed speed.
_SPEED_SMOOTHING = 0.05


@dataclasses.dataclass(frozen=True)
class PoolSpec:
    name: str
    spec: OCRModelSpec
    urls: Sequence[str]
    """Base URLs, without `/v1`, of the engines that are ready."""
    wakes: bool = False
    """Something starts engines when there is demand."""
    state: str = ""
    """What the operator says of it."""
    weights_known: bool = True
    """False for a server that someone else started: `spec` does not say which revision it loaded."""


class Pool:
    def __init__(self, source: PoolSpec, *, cold_wait_seconds: float, on_demand: Callable[[], None]) -> None:
        self.engines: dict[str, Engine] = {}
        self.queue = FairQueue()
        self.running: set[Claim] = set()
        self.running_gpu_seconds = 0.0
        self.slowdown = 1.0
        """Observed GPU time over estimated GPU time: above 1 on a card that is slower than the profile's."""
        self.finished_gpu_seconds = 0.0
        self._cold_wait_seconds = cold_wait_seconds
        self._on_demand = on_demand
        self._grant = demand.Grant()
        self._clock = asyncio.get_running_loop().time
        self._interactive_at = -math.inf
        self._served_at = -math.inf
        self._timer: asyncio.TimerHandle | None = None
        self.update(source)

    def update(self, source: PoolSpec) -> None:
        self._note_service()
        self.source = source
        self.engines = {url: self.engines.get(url) or Engine(url) for url in source.urls}
        self._dispatch()

    def apply(self, grant: demand.Grant) -> None:
        self._grant = grant
        self._dispatch()

    @property
    def healthy_engines(self) -> int:
        return sum(engine.fault is None for engine in self.engines.values())

    @property
    def impostor(self) -> catalog.Model | None:
        """Another catalog model that one of the engines says it serves, as when two backends are swapped."""
        served = (engine.identity.model for engine in self.engines.values() if engine.identity)
        return next((model for model in served if model and model is not self.source.spec.entry), None)

    @property
    def routable_engines(self) -> int:
        """The healthy ones or, with none, any that is due another try: only a page can show that it works again."""
        now = self._clock()
        return self.healthy_engines or sum(e.has_room(now, 1, last_resort=False) for e in self.engines.values())

    @contextlib.asynccontextmanager
    async def slot(self, claim: Claim) -> AsyncIterator[Engine]:
        """Wait for a place on an engine. Raises UnavailableError when none has answered for too long."""
        claim.granted = asyncio.get_running_loop().create_future()
        if claim.claimant.needed_since.get(self.source.name, -math.inf) <= self._served_at:
            claim.claimant.needed_since[self.source.name] = self._clock()
        if claim.claimant.urgency is Urgency.INTERACTIVE:
            self._interactive_at = self._clock()
        if not self.queue.waiting_pages and not self.running:
            self._on_demand()
        self.queue.add(claim)
        self._dispatch()
        try:
            # Shielded, so that a cancelled claim is always either still queued or holding an engine.
            yield await asyncio.shield(claim.granted)
        finally:
            if not claim.granted.done():
                self.queue.remove(claim)
            elif claim.granted.exception() is None:
                self._release(claim, claim.granted.result())

    def set_aside(self, engine: Engine, fault: str, *, silent: bool) -> None:
        self._note_service()
        engine.failed(self._clock(), fault, silent=silent)

    def observe(self, claim: Claim, *, seconds: float, in_flight: float) -> None:
        """Learn the pool's speed from a page that took `seconds` among `in_flight` of ours on its engine."""
        # Only a busy engine shows its throughput.
        if in_flight >= self._limit(Urgency.BATCH) * _SHARE_BESIDE_INTERACTIVE and self._grant.share > 0:
            all_senders = in_flight / self._grant.share
            self.slowdown += _SPEED_SMOOTHING * (seconds / all_senders / claim.gpu_seconds - self.slowdown)

    def _is_overdue(self, claimant: Claimant) -> bool:
        patience = self._cold_wait_seconds if self.source.wakes else _BACKEND_PATIENCE_SECONDS
        return self._clock() >= max(claimant.needed_since[self.source.name], self._served_at) + patience

    def _unavailable(self) -> errors.UnavailableError:
        model = self.source.spec.model
        if engine := next(iter(self.engines.values()), None):
            # A pod's address means nothing to a caller; a backend's is what its owner typed.
            where = "" if self.source.wakes else f" at {engine.address}"
            message, code = f"The engine for {model}{where} is unavailable: {engine.fault}.", "engine_unreachable"
        elif self.source.wakes:
            state = f" ({self.source.state})" if self.source.state else ""
            message, code = f"{model} is still starting{state}; try again shortly.", "model_starting"
        else:
            message, code = f"{model} has no running engine; start one or ask for another model.", "no_engine"
        return errors.UnavailableError(message, code=code, retry_after=_RETRY_AFTER_SECONDS)

    def _dispatch(self) -> None:
        while self.queue.waiting_pages and (match := self._next_match()):
            claim, engine = match
            self.queue.remove(claim)
            self.queue.started(claim)
            self.running.add(claim)
            self.running_gpu_seconds += claim.gpu_seconds
            engine.in_flight += 1
            engine.outstanding_tokens += claim.expected_tokens
            claim.granted.set_result(engine)
        if self.queue.waiting_pages and self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(LAST_RESORT_PAUSE_SECONDS, self._tick)

    def _tick(self) -> None:
        """Pauses and patience run out with no other event to notice it."""
        self._timer = None
        self._give_up_on_overdue()
        self._dispatch()

    def _give_up_on_overdue(self) -> None:
        if self.healthy_engines or self.running:
            return
        for claim in list(self.queue):
            if overdue := self._is_overdue(claim.claimant):
                claim.claimant.outage = self._unavailable()
            if overdue or claim.can_go_elsewhere():
                self.queue.remove(claim)
                claim.granted.set_exception(self._unavailable())

    def _next_match(self) -> tuple[Claim, Engine] | None:
        if not (with_room := self._with_room(Urgency.INTERACTIVE)):
            return None
        with_room_for_batch = self._with_room(Urgency.BATCH)
        claim = self.queue.first(up_to=Urgency.BATCH if with_room_for_batch else Urgency.INTERACTIVE)
        if claim is None:
            return None
        engines = with_room if claim.claimant.urgency is Urgency.INTERACTIVE else with_room_for_batch
        if claim.avoid and any(e.fault is None and e not in claim.avoid for e in self.engines.values()):
            # Waiting for a full engine that works beats another try on one that has failed this page.
            engines = [engine for engine in engines if engine not in claim.avoid]
        best = min(engines, key=lambda engine: (engine in claim.avoid, engine.outstanding_tokens), default=None)
        return (claim, best) if best else None

    def _with_room(self, urgency: Urgency) -> list[Engine]:
        now, limit, last_resort = self._clock(), self._limit(urgency), not self.healthy_engines
        return [engine for engine in self.engines.values() if engine.has_room(now, limit, last_resort=last_resort)]

    def _limit(self, urgency: Urgency) -> int:
        slots = self.source.spec.in_flight_cap * self._grant.share
        interactive_about = (
            self._grant.interactive_elsewhere or self._clock() - self._interactive_at < _INTERACTIVE_MEMORY_SECONDS
        )
        if interactive_about and urgency is not Urgency.INTERACTIVE:
            slots *= _SHARE_BESIDE_INTERACTIVE
        return max(1, math.ceil(slots))

    def _release(self, claim: Claim, engine: Engine) -> None:
        self.running.remove(claim)
        self.running_gpu_seconds = self.running_gpu_seconds - claim.gpu_seconds if self.running else 0
        self.queue.finished(claim)
        engine.in_flight -= 1
        engine.outstanding_tokens -= claim.expected_tokens
        self.finished_gpu_seconds += claim.gpu_seconds * self.slowdown
        self._give_up_on_overdue()
        self._dispatch()

    def _note_service(self) -> None:
        """Patience counts from when the pool last worked, so a long document survives a short outage."""
        if self.healthy_engines:
            self._served_at = self._clock()
