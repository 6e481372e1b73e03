"""Shares the namespace's GPU budget among models.

1. What cannot be taken away: minReplicas, external counts and pods that are loading.
2. One pod for each model that has work. If even that is too many, the models take turns.
3. More pods in proportion to interactive work, and then to all work.
4. Pods that are only being kept warm.
"""

import dataclasses
from collections.abc import Callable, Mapping

# A model keeps its only pod this long after it is up. An interactive request that waits this out, and then a start of
# two minutes, is still within its 280 s.
TURN_SECONDS = 120
# After this long with no pod, batch work takes a turn even from interactive work.
BATCH_PATIENCE_SECONDS = 600
# Moving a GPU idles it for a whole start, so a pod that exists counts for more than one that does not.
INCUMBENT_ADVANTAGE = 2


@dataclasses.dataclass(frozen=True)
class Claim:
    gpus_per_pod: int
    wanted: int
    needed: int = 0
    """Of `wanted`, the pods that have work to do."""
    guaranteed: int = 0
    current: int = 0
    stopping: int = 0
    """Pods that still hold their GPUs while they drain."""
    work: float = 0
    interactive_work: float = 0
    waited: float = 0
    """Seconds for which it has had work and no pod."""
    held: float = 0
    """Seconds for which it has had a pod, from when that stopped loading."""


def share(budget: int, claims: Mapping[str, Claim]) -> dict[str, int]:
    """Replicas by model. A model grows only into GPUs that the others have really left."""
    given = {
        name: min(claim.guaranteed, claim.wanted) if claim.gpus_per_pod else claim.wanted
        for name, claim in claims.items()
    }

    def hand_out(limit: Callable[[Claim], int], rank: Callable[[Claim, int], tuple[float, ...]]) -> None:
        free = budget - sum(given[name] * claim.gpus_per_pod for name, claim in claims.items())
        while takers := [
            name for name, claim in claims.items() if given[name] < limit(claim) and claim.gpus_per_pod <= free
        ]:
            winner = max(takers, key=lambda name: rank(claims[name], given[name]))
            given[winner] += 1
            free -= claims[winner].gpus_per_pod

    hand_out(lambda claim: min(claim.needed, 1), _turn_rank)
    hand_out(lambda claim: claim.needed, _work_rank)
    hand_out(lambda claim: claim.wanted, lambda claim, given: (given < claim.current, -given))
    return _within_free_gpus(budget, claims, given)


def _turn_rank(claim: Claim, _given: int) -> tuple[float, ...]:
    is_interactive = claim.interactive_work > 0
    in_its_turn = claim.current > 0 and claim.held < TURN_SECONDS
    is_overdue = claim.waited >= (TURN_SECONDS if is_interactive else BATCH_PATIENCE_SECONDS)
    return in_its_turn, claim.waited if is_overdue else 0, is_interactive, claim.current > 0, claim.waited


def _work_rank(claim: Claim, given: int) -> tuple[float, ...]:
    weight = (INCUMBENT_ADVANTAGE if given < claim.current else 1) / ((given + 1) * claim.gpus_per_pod)
    # Interactive work speaks for its own part of the need. One page must not put a whole backlog first.
    interactive_pods = claim.needed * claim.interactive_work / claim.work if claim.work > 0 else 0
    return claim.interactive_work * weight if given < interactive_pods else 0, claim.work * weight


def _within_free_gpus(budget: int, claims: Mapping[str, Claim], given: dict[str, int]) -> dict[str, int]:
    replicas = {name: min(given[name], max(claim.current, claim.guaranteed)) for name, claim in claims.items()}
    free = budget - sum(
        (max(replicas[name], claim.current) + claim.stopping) * claim.gpus_per_pod for name, claim in claims.items()
    )
    # One at a time, to whoever has fewest, so that a first pod never waits behind another model's tenth.
    while takers := [
        name for name, claim in claims.items() if replicas[name] < given[name] and claim.gpus_per_pod <= max(free, 0)
    ]:
        taker = min(takers, key=replicas.__getitem__)
        replicas[taker] += 1
        free -= claims[taker].gpus_per_pod
    return replicas
