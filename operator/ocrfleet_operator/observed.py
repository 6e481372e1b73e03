"""Gathers everything that is known about each model at one moment."""

import collections
import dataclasses
import math

import pydantic

from ocrfleet_crds import kube, labels, validation
from ocrfleet_crds.ocrmodel import OCRModelSpec, OCRModelStatus
from ocrfleet_operator import pods
from ocrfleet_operator.manifests import names, pinning, pod
from ocrfleet_operator.pods import EnginePod, Phase, Trouble
from ocrfleet_operator.reports import Reports, Total
from ocrfleet_operator.settings import Settings
from ocrfleet_operator.store import Store


@dataclasses.dataclass(frozen=True)
class Observed:
    resource: kube.Object
    spec: OCRModelSpec
    newest: pinning.Pin
    """The pod template that this release builds for the spec."""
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
        timed = [(each.placed_at, each.start_seconds) for each in self.pods if each.start_seconds is not None]
        return math.ceil(max(timed)[1]) if timed else self.status.start_seconds

    @property
    def creation_trouble(self) -> Trouble | None:
        return pods.creation_trouble(self.deployment)

    @property
    def serving(self) -> int:
        """Ready pods that hold the weights which the spec names."""
        return sum(each.phase is Phase.READY and each.checkpoint_id == self.spec.checkpoint_id for each in self.pods)

    @property
    def leaving(self) -> int:
        """Pods that hold a node on their way out. Kubernetes marks them a moment after the count has dropped."""
        return max(self.count(Phase.STOPPING), len(self.pods) - self.count(Phase.UNPLACED) - self.replicas)

    def count(self, phase: Phase) -> int:
        return sum(each.phase is phase for each in self.pods)

    def is_rolling_to(self, template_hash: str) -> bool:
        counts = (self.deployment or {}).get("status", {})
        # The counts also show a `kubectl rollout restart`. The hashes show our own change before they do.
        return counts.get("replicas", 0) > counts.get("updatedReplicas", 0) or any(
            each.template_hash != template_hash for each in self.pods if each.phase is not Phase.STOPPING
        )


class Observer:
    def __init__(self, store: Store, reports: Reports, settings: Settings):
        self._store = store
        self._reports = reports
        self._settings = settings
        self._read: dict[tuple[str, int], tuple[OCRModelSpec, pinning.Pin] | str] = {}

    def observe(self, now: float) -> tuple[list[Observed], list[tuple[kube.Object, str]]]:
        """The models, and the resources that cannot be used, each with the reason."""
        engines = collections.defaultdict(list)
        for raw in self._store.all(kube.POD):
            if raw["metadata"]["labels"][labels.ROLE] == labels.Role.ENGINE and not pods.is_finished(raw):
                engines[raw["metadata"]["labels"].get(labels.MODEL)].append(raw)

        models, unusable = [], []
        read_before, self._read = self._read, {}
        for resource in self._store.all(kube.OCR_MODEL):
            metadata = resource["metadata"]
            if "deletionTimestamp" in metadata:
                continue  # The garbage collector is removing its objects.
            key = metadata["uid"], metadata["generation"]
            reading = self._read[key] = read_before.get(key) or self._read_spec(resource)
            if isinstance(reading, str):
                unusable.append((resource, reading))
            else:
                models.append(self._gather(resource, *reading, engines[metadata["name"]], now))
        return models, unusable

    def _read_spec(self, resource: kube.Object) -> tuple[OCRModelSpec, pinning.Pin] | str:
        try:
            spec = OCRModelSpec.from_cluster(resource["spec"])
            return spec, pinning.latest(resource["metadata"]["name"], spec, self._settings)
        except pydantic.ValidationError as error:
            return f"{validation.explain(error.errors())}."
        except pod.UnusableSpecError as error:
            return str(error)

    def _gather(
        self, resource: kube.Object, spec: OCRModelSpec, newest: pinning.Pin, engines: list[kube.Object], now: float
    ) -> Observed:
        name = resource["metadata"]["name"]
        return Observed(
            resource=resource,
            spec=spec,
            newest=newest,
            status=OCRModelStatus.from_cluster(resource.get("status", {})),
            deployment=self._store.get(kube.DEPLOYMENT, names.child(name)),
            pods=[pods.read(raw, now=now, startup_timeout=spec.startup_timeout) for raw in engines],
            demand=self._reports.total(name, now=now),
        )
