"""How a model's pods are replaced.

A new pod starts beside the old ones, so a rollout loses no capacity and a bad image never takes a working pod down.
When the new pod is kept out only by what the old ones hold, one old pod at a time makes way.
"""

import dataclasses
from collections.abc import Sequence

from ocrfleet_operator.pods import EnginePod, Phase


@dataclasses.dataclass(frozen=True)
class Strategy:
    max_surge: int = 1
    max_unavailable: int = 0


def floor(
    pods: Sequence[EnginePod], *, template_hash: str, is_rolling: bool, over_quota: bool, previous: int | None
) -> int | None:
    """How many ready pods a blocked rollout keeps, or None when it is not blocked.

    It is set once for a rollout. Were it set again whenever a pod lacked room, new pods that never become ready would
    cost every old one.
    """
    if not is_rolling:
        return None
    if previous is not None:
        return previous
    ready = [pod for pod in pods if pod.phase is Phase.READY]
    unplaced = [pod for pod in pods if pod.phase is Phase.UNPLACED]
    # Kubernetes keeps even these until a new pod is ready, so they would hold their GPUs against their own fix.
    broken = [pod for pod in pods if pod.phase is Phase.FAILING and pod.template_hash != template_hash]
    if len(ready) + len(unplaced) + len(broken) < len(pods):
        return None  # Pods are still loading or stopping, or new ones fail: wait and see.
    held = {resource for pod in ready + broken for resource in pod.requested}
    # A GPU type that no old pod holds, as after a typo, will not be freed by stopping one.
    lacks_room = any(pod.lacking and pod.lacking <= held for pod in unplaced)
    if not lacks_room and not over_quota:
        return None
    return len(ready) if broken else max(len(ready) - 1, 0)


def strategy(*, replicas: int, floor: int | None, may_surge: bool) -> Strategy:
    if floor is None and may_surge:
        return Strategy()
    return Strategy(max_surge=int(may_surge), max_unavailable=1 if floor is None else max(replicas - floor, 1))
