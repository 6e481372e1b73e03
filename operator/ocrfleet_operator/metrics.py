"""The operator's metrics."""

from collections.abc import Callable, Iterable, Mapping

from opentelemetry.metrics import Meter, Observation

from ocrfleet_crds import kube
from ocrfleet_crds.ocrmodel import OCRModelStatus
from ocrfleet_operator.status import degradation

_PASS_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30)


class Metrics:
    def __init__(self, meter: Meter):
        self._statuses: Mapping[str, OCRModelStatus] = {}
        self._work: Mapping[str, float] = {}
        self._silent = 0

        self._reconciles = meter.create_counter("ocrfleet.operator.reconciles", description="Reconciles of one model")
        self._writes = meter.create_counter("ocrfleet.operator.writes", description="Writes to the API server")
        self._decisions = meter.create_counter(
            "ocrfleet.operator.scaling_decisions", description="Changes of a model's replica count"
        )
        self.pass_duration = meter.create_histogram(
            "ocrfleet.operator.pass_duration",
            unit="s",
            description="Time to reconcile all the models",
            explicit_bucket_boundaries_advisory=_PASS_BUCKETS,
        )

        # Observed and not set, so that a deleted model's series end with it.
        def gauge(name: str, description: str, observe: Callable[[], Iterable[Observation]]) -> None:
            meter.create_observable_gauge(f"ocrfleet.{name}", [lambda _: observe()], description=description)

        gauge("model.desired_replicas", "Pods asked for", lambda: self._by_model("desired_replicas"))
        gauge("model.ready_replicas", "Pods that take pages", lambda: self._by_model("ready_replicas"))
        gauge("model.queued_pages", "Pages that wait in gateways and jobs", lambda: self._by_model("queued_pages"))
        gauge("model.demand_gpu_seconds", "Estimated work, waiting and running", self._demand)
        gauge("model.degraded", "1 while the model cannot have the pods that it needs", self._degraded)
        gauge("operator.missing_reports", "Live gateways and workers that are silent", self._missing_reports)

    def reconciled(self, *, ok: bool) -> None:
        self._reconciles.add(1, {"result": "ok" if ok else "error"})

    def wrote(self, kind: kube.Kind) -> None:
        self._writes.add(1, {"kind": kind.name})

    def scaled(self, model: str, direction: str) -> None:
        self._decisions.add(1, {"model": model, "direction": direction})

    def show(self, statuses: Mapping[str, OCRModelStatus], work: Mapping[str, float], *, silent: int) -> None:
        self._statuses, self._work, self._silent = statuses, work, silent

    def _by_model(self, field: str) -> list[Observation]:
        return [Observation(getattr(status, field), {"model": name}) for name, status in self._statuses.items()]

    def _demand(self) -> list[Observation]:
        return [Observation(work, {"model": name}) for name, work in self._work.items()]

    def _degraded(self) -> list[Observation]:
        return [
            Observation(1, {"model": name, "reason": trouble.reason})
            for name, status in self._statuses.items()
            if (trouble := degradation(status))
        ]

    def _missing_reports(self) -> list[Observation]:
        return [Observation(self._silent)]
