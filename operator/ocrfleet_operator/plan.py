"""What should be true of every model, decided with no I/O: its replica count, its pod template and its rollout."""

import dataclasses
from collections.abc import Mapping, Sequence

from ocrfleet_crds.ocrmodel import ScalingMode, State
from ocrfleet_operator import rollout
from ocrfleet_operator.manifests import pinning
from ocrfleet_operator.observed import Observed
from ocrfleet_operator.pods import Phase
from ocrfleet_operator.scaling import autoscaler, budget
from ocrfleet_operator.settings import Settings

# Assumed until one of the model's pods has been timed.
_VLLM_START_SECONDS = 120
_EMBEDDED_START_SECONDS = 10


@dataclasses.dataclass(frozen=True)
class Memory:
    """What one pass hands to the next. Losing it costs some patience and nothing else."""

    autoscaler: "autoscaler.Memory | None" = None
    waiting_since: float | None = None
    holding_since: float | None = None
    rollout_floor: int | None = None
    template_hash: str | None = None


@dataclasses.dataclass(frozen=True)
class Plan:
    replicas: int
    needed: int
    """What its work calls for. `replicas` is lower only when the GPU budget is short."""
    reason: str
    pin: pinning.Pin
    strategy: rollout.Strategy
    silent_senders: Mapping[str, float]
    """Seconds for which each has not reported."""
    memory: Memory


def for_models(
    models: Sequence[Observed],
    memories: Mapping[str, Memory],
    settings: Settings,
    *,
    silent_senders: Mapping[str, float],
    now: float,
) -> dict[str, Plan]:
    """All the models are planned together, because they share the GPU budget."""
    wishes = {
        model.name: _wish(model, memories.get(model.name, Memory()), is_complete=not silent_senders, now=now)
        for model in models
    }
    claims = {name: claim for name, (claim, _, _) in wishes.items()}
    if settings.gpu_budget is None:
        counts = {name: claim.wanted for name, claim in claims.items()}
    else:
        counts = budget.share(settings.gpu_budget, claims)

    plans = {}
    for model in models:
        (claim, reason, memory), replicas = wishes[model.name], counts[model.name]
        has_pods_to_lose = model.count(Phase.READY) + model.count(Phase.LOADING) > 0
        pin = pinning.choose(model.newest, running=model.deployment if has_pods_to_lose else None)
        floor = rollout.floor(
            model.pods,
            template_hash=pin.template_hash,
            is_rolling=model.is_rolling_to(pin.template_hash),
            over_quota=bool(model.creation_trouble and model.creation_trouble.state is State.QUOTA_EXCEEDED),
            previous=memory.rollout_floor if memory.template_hash == pin.template_hash else None,
        )
        # A pod beside the old ones would be a GPU beyond the budget.
        may_surge = settings.gpu_budget is None or not claim.gpus_per_pod
        plans[model.name] = Plan(
            replicas=replicas,
            needed=claim.needed,
            reason=reason if replicas == claim.wanted else f"its part of the budget of {settings.gpu_budget} GPUs",
            pin=pin,
            strategy=rollout.strategy(replicas=replicas, floor=floor, may_surge=may_surge),
            silent_senders=silent_senders,
            memory=dataclasses.replace(memory, rollout_floor=floor, template_hash=pin.template_hash),
        )
    return plans


def _wish(model: Observed, memory: Memory, *, is_complete: bool, now: float) -> tuple[budget.Claim, str, Memory]:
    """What the model would have if it were alone, and why."""
    spec, demand = model.spec, model.demand
    present = {"gpus_per_pod": spec.gpus_per_pod, "current": model.replicas, "stopping": model.leaving}
    if spec.scaling.mode is ScalingMode.EXTERNAL:
        claim = budget.Claim(wanted=spec.replicas, guaranteed=spec.replicas, **present)
        return claim, f"spec.replicas is {spec.replicas}", dataclasses.replace(memory, autoscaler=None)

    load = autoscaler.Load(demand.work, demand.finished, demand.waiting_pages + demand.running_pages, is_complete)
    pods = _pods(model, now)
    decision = autoscaler.decide(spec.scaling, load, pods, memory.autoscaler, now=now)
    waiting_since = (memory.waiting_since or now) if decision.needed and not model.replicas else None
    # Loading is not part of a model's turn. Holding a pod that cannot be placed, or only fails, is.
    is_loading = bool(pods.loading_for) and not pods.ready
    holding_since = (memory.holding_since or now) if model.replicas and not is_loading else None
    claim = budget.Claim(
        wanted=decision.replicas,
        needed=decision.needed,
        guaranteed=max(spec.scaling.min_replicas, pods.protected, 0 if is_complete else model.replicas),
        work=demand.work,
        interactive_work=demand.interactive_work,
        waited=now - (waiting_since or now),
        held=now - (holding_since or now),
        **present,
    )
    memory = dataclasses.replace(
        memory, autoscaler=decision.memory, waiting_since=waiting_since, holding_since=holding_since
    )
    return claim, decision.reason, memory


def _pods(model: Observed, now: float) -> autoscaler.Pods:
    assumed = _EMBEDDED_START_SECONDS if model.spec.entry.is_embedded else _VLLM_START_SECONDS
    return autoscaler.Pods(
        asked=model.replicas,
        ready=model.serving,
        loading_for=tuple(max(now - (pod.placed_at or now), 0) for pod in model.pods if pod.phase is Phase.LOADING),
        unplaced=model.count(Phase.UNPLACED),
        awaits_node=not model.serving
        and any(
            pod.phase is Phase.UNPLACED and now - pod.created_at < model.spec.startup_timeout for pod in model.pods
        ),
        start_seconds=model.start_seconds or assumed,
    )
