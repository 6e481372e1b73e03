"""One pass over every model: observe, plan, apply what differs, and report.

A pass depends only on the namespace as it is now, never on the event that woke it, so a missed event or a restart
costs nothing but time.
"""

import asyncio
import dataclasses
import logging

from ocrfleet_crds import kube
from ocrfleet_crds.demand import DemandReply, DemandReport
from ocrfleet_crds.ocrmodel import OCRModelStatus, State
from ocrfleet_operator import plan, pods, status, store
from ocrfleet_operator.manifests import children
from ocrfleet_operator.metrics import Metrics
from ocrfleet_operator.observed import Observed, Observer
from ocrfleet_operator.reports import Reports
from ocrfleet_operator.settings import Settings
from ocrfleet_operator.writer import NameTakenError, Writer

log = logging.getLogger(__name__)

_LONGEST_RETRY_SECONDS = 30


@dataclasses.dataclass(frozen=True)
class _Failure:
    trouble: pods.Trouble
    attempt: tuple[int, int]
    """The generation and the replica count. Another of either is tried at once."""
    delay: float
    retry_at: float


class Reconciler:
    def __init__(self, api: kube.Api, settings: Settings, metrics: Metrics):
        self.store = store.Store()
        self._api = api
        self._settings = settings
        self._metrics = metrics
        self._writer = Writer(api, self.store, metrics)
        self._reports = Reports()
        self._observer = Observer(self.store, self._reports, settings)
        self._memories: dict[str, plan.Memory] = {}
        self._failures: dict[str, _Failure] = {}
        self._slots: dict[str, int] = {}

    async def relist(self) -> None:
        for kind, selector in store.SELECTORS.items():
            self.store.replace(kind, await self._api.list(kind, selector))

    def receive(self, report: DemandReport, *, now: float) -> tuple[DemandReply, bool]:
        """The sender's grants, and whether its report is worth a pass at once."""
        has_risen = self._reports.add(report, now=now)
        return self._reports.reply(report.sender, self._slots, now=now), has_risen

    async def run_pass(self, *, now: float) -> None:
        models, unusable = self._observer.observe(now)
        silent = self._reports.silent(self.store.all(kube.POD), now=now)
        plans = plan.for_models(models, self._memories, self._settings, silent_senders=silent, now=now)

        self._memories = {name: each.memory for name, each in plans.items()}
        self._failures = {name: each for name, each in self._failures.items() if name in plans}
        self._slots = {each.name: max(each.serving, 1) * each.spec.in_flight_cap for each in models}
        self._writer.forget_all_but({resource["metadata"]["name"] for resource in self.store.all(kube.OCR_MODEL)})

        statuses = await asyncio.gather(
            *(self._reconcile(model, plans[model.name], now) for model in models),
            *(self._refuse(resource, message, now) for resource, message in unusable),
        )
        self._metrics.show(dict(statuses), {model.name: model.demand.work for model in models}, silent=len(silent))

    async def _reconcile(self, model: Observed, planned: plan.Plan, now: float) -> tuple[str, OCRModelStatus]:
        failure, attempt = self._failures.get(model.name), (model.generation, planned.replicas)
        if failure is None or now >= failure.retry_at or failure.attempt != attempt:
            try:
                await self._apply(model, planned, now)
                self._failures.pop(model.name, None)
            except Exception as error:  # Whatever is wrong with one model, the others must go on scaling.
                log.warning(
                    "Could not apply the model's objects: %s",
                    error,
                    extra={"model": model.name},
                    exc_info=not isinstance(error, kube.ApiError | NameTakenError),
                )
                delay = min(2 * failure.delay, _LONGEST_RETRY_SECONDS) if failure else 1
                self._failures[model.name] = _Failure(_trouble(error), attempt, delay, now + delay)
            failure = self._failures.get(model.name)
            self._metrics.reconciled(ok=failure is None)

        new = status.build(model, planned, failure=failure.trouble if failure else None, now=now)
        await self._writer.report(model.resource, model.status, new, now=now)
        return model.name, new

    async def _apply(self, model: Observed, planned: plan.Plan, now: float) -> None:
        if planned.replicas < model.replicas:
            await self._writer.rank_pods(model.pods, model.demand.running_by_ip)
        desired = children.build(
            model.resource, model.spec, pin=planned.pin, replicas=planned.replicas, strategy=planned.strategy
        )
        for kind, manifest in desired.items():
            written = await self._writer.apply(model.name, kind, manifest)
            if written and kind is kube.DEPLOYMENT and planned.replicas != model.replicas:
                direction = "up" if planned.replicas > model.replicas else "down"
                self._metrics.scaled(model.name, direction)
                message = f"From {model.replicas} to {planned.replicas}: {planned.reason}."
                await self._writer.announce(model.resource, f"Scaled{direction.title()}", message, now=now)

    async def _refuse(self, resource: kube.Object, message: str, now: float) -> tuple[str, OCRModelStatus]:
        old = OCRModelStatus.from_cluster(resource.get("status", {}))
        new = status.invalid(old, message, generation=resource["metadata"]["generation"], now=now)
        await self._writer.report(resource, old, new, now=now)
        return resource["metadata"]["name"], new


def _trouble(error: Exception) -> pods.Trouble:
    # The parts of a spec that pass through unchecked, such as affinity, are first checked in the Deployment.
    is_invalid = isinstance(error, kube.ApiError) and (error.status in (400, 422) or "typed patch" in str(error))
    return pods.Trouble(State.INVALID_SPEC if is_invalid else State.APPLY_FAILED, str(error))
