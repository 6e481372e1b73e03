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


def floor(pods: Sequence[EnginePod], *, is_rolling: bool, over_quota: bool, previous: int | None) -> int | None:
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
    if len(ready) + len(unplaced) < len(pods):
        return None  # Pods are still loading, failing or stopping: wait and see.
    held = {resource for pod in ready for resource in pod.requested}
    # A GPU type that no old pod holds, as after a typo, will not be freed by stopping one.
    lacks_room = any(pod.lacking and pod.lacking <= held for pod in unplaced)
    return max(len(ready) - 1, 0) if lacks_room or over_quota else None


def strategy(*, replicas: int, floor: int | None, may_surge: bool) -> Strategy:
    if floor is None and may_surge:
        return Strategy()
    return Strategy(max_surge=int(may_surge), max_unavailable=1 if floor is None else max(replicas - floor, 1))
