"""Everything that is known about one model at one moment."""

import dataclasses
import math

from ocrfleet_crds import kube
from ocrfleet_crds.ocrmodel import OCRModelSpec, OCRModelStatus
from ocrfleet_operator.pods import EnginePod, Phase, Trouble, creation_trouble
from ocrfleet_operator.reports import Total


@dataclasses.dataclass(frozen=True)
class Observed:
    resource: kube.Object
    spec: OCRModelSpec
    status: OCRModelStatus
    deployment: kube.Object | None
    pods: list[EnginePod]
    demand: Total

    @property
    def name(self) -> str:
        return str(self.resource["metadata"]["name"])

    @property
    def generation(self) -> int:
        return int(self.resource["metadata"]["generation"])

    @property
    def replicas(self) -> int:
        """The count lives in the Deployment, so neither an edit nor a restart resets it. The status has a copy."""
        return int(self.deployment["spec"]["replicas"]) if self.deployment else self.status.desired_replicas

    @property
    def start_seconds(self) -> int | None:
        timed = [(pod.placed_at, pod.start_seconds) for pod in self.pods if pod.start_seconds is not None]
        return math.ceil(max(timed)[1]) if timed else self.status.start_seconds

    @property
    def creation_trouble(self) -> Trouble | None:
        return creation_trouble(self.deployment)

    @property
    def serving(self) -> int:
        """Ready pods that hold the weights which the spec names."""
        return sum(pod.phase is Phase.READY and pod.checkpoint_id == self.spec.checkpoint_id for pod in self.pods)

    def count(self, phase: Phase) -> int:
        return sum(pod.phase is phase for pod in self.pods)

    def is_rolling_to(self, template_hash: str) -> bool:
        counts = (self.deployment or {}).get("status", {})
        # The counts also show a `kubectl rollout restart`. The hashes show our own change before they do.
        return counts.get("replicas", 0) > counts.get("updatedReplicas", 0) or any(
            pod.template_hash != template_hash for pod in self.pods if pod.phase is not Phase.STOPPING
        )
