"""Every write that the operator makes. Each one is skipped when it would change nothing."""

import logging
from collections.abc import Mapping, Sequence, Set

from ocrfleet_crds import kube
from ocrfleet_crds.ocrmodel import OCRModelStatus
from ocrfleet_operator import drift, status, store
from ocrfleet_operator.manifests import names
from ocrfleet_operator.metrics import Metrics
from ocrfleet_operator.pods import EnginePod, Phase

log = logging.getLogger(__name__)

DELETION_COST = "controller.kubernetes.io/pod-deletion-cost"
# The queue's length changes every second, and every gateway hears of each status write.
QUEUE_REFRESH_SECONDS = 5


class NameTakenError(Exception):
    pass


class Writer:
    def __init__(self, api: kube.Api, known: store.Store, metrics: Metrics):
        self._api = api
        self._store = known
        self._metrics = metrics
        self._settled: dict[str, dict[kube.Kind, tuple[kube.Object, int]]] = {}
        self._reported_at: dict[str, float] = {}

    def forget_all_but(self, models: Set[str]) -> None:
        self._settled = {name: each for name, each in self._settled.items() if name in models}
        self._reported_at = {name: each for name, each in self._reported_at.items() if name in models}

    async def apply(self, model: str, kind: kube.Kind, manifest: kube.Object) -> bool:
        """Returns whether it had to write."""
        name, settled = manifest["metadata"]["name"], self._settled.setdefault(model, {})
        live = self._store.get(kind, name)
        # Besides saving the comparison, this ends the tug of war with a webhook that rewrites one of our fields.
        if live and settled.get(kind) == (manifest, store.version(live)):
            return False
        if live is None:
            await self._check_name_is_free(model, kind, name)
        difference = drift.find(manifest, live) if live else "it does not exist"
        if difference or live is None:
            live = await self._api.apply(kind, manifest, manager=names.MANAGER)
            self._wrote(kind, live)
            log.info("Applied %s %s", kind.name, name, extra={"model": model, "difference": difference})
        settled[kind] = manifest, store.version(live)
        return bool(difference)

    async def _check_name_is_free(self, model: str, kind: kube.Kind, name: str) -> None:
        found = await self._api.find(kind, name)
        owners = found["metadata"].get("ownerReferences", ()) if found else ()
        if found and not any((each["kind"], each["name"]) == (kube.OCR_MODEL.name, model) for each in owners):
            raise NameTakenError(f"{kind.name} {name} exists and is not this model's: rename one or the other.")

    async def rank_pods(self, pods: Sequence[EnginePod], running_by_ip: Mapping[str | None, int]) -> None:
        """Have the least busy pod removed first."""
        for pod in pods:
            raw, cost = self._store.get(kube.POD, pod.name), str(running_by_ip.get(pod.ip, 0))
            if (
                raw
                and pod.phase is Phase.READY
                and raw["metadata"].get("annotations", {}).get(DELETION_COST, "0") != cost
            ):
                patch = {"metadata": {"annotations": {DELETION_COST: cost}}}
                try:
                    self._wrote(kube.POD, await self._api.merge(kube.POD, pod.name, patch))
                except kube.ApiError as error:
                    if error.status != 404:
                        raise

    async def report(self, resource: kube.Object, old: OCRModelStatus, new: OCRModelStatus, *, now: float) -> None:
        name = resource["metadata"]["name"]
        only_queue_moved = old.model_copy(update={"queued_pages": new.queued_pages}) == new
        if new == old or (only_queue_moved and now - self._reported_at.get(name, 0) < QUEUE_REFRESH_SECONDS):
            return
        # The uid keeps a status from landing on a new resource of the same name.
        patch = {"metadata": {"uid": resource["metadata"]["uid"]}, "status": new.model_dump(mode="json")}
        try:
            self._wrote(kube.OCR_MODEL, await self._api.merge(kube.OCR_MODEL, name, patch, subresource="status"))
        except kube.ApiError as error:
            log.warning("Could not write the model's status: %s", error, extra={"model": name})
            return
        self._reported_at[name] = now
        if new.state != old.state and (trouble := status.degradation(new)):
            await self.announce(resource, trouble.reason, trouble.message, now=now, is_warning=True)

    async def announce(
        self, resource: kube.Object, reason: str, message: str, *, now: float, is_warning: bool = False
    ) -> None:
        """Log it, and post it as an Event, which `kubectl describe` shows."""
        metadata = resource["metadata"]
        level = logging.WARNING if is_warning else logging.INFO
        log.log(level, "%s", message, extra={"model": metadata["name"], "reason": reason})
        event = {
            "metadata": {"generateName": f"{metadata['name']}-"},
            "involvedObject": {"apiVersion": kube.OCR_MODEL.api_version, "kind": kube.OCR_MODEL.name}
            | {key: metadata[key] for key in ("namespace", "name", "uid")},
            "type": "Warning" if is_warning else "Normal",
            "reason": reason,
            "message": message,
            "source": {"component": names.MANAGER},
            "firstTimestamp": status.timestamp(now),
            "lastTimestamp": status.timestamp(now),
            "count": 1,
        }
        try:
            await self._api.create(kube.EVENT, event)
            self._metrics.wrote(kube.EVENT)
        except kube.ApiError as error:
            log.warning("Could not post an event: %s", error, extra={"model": metadata["name"]})

    def _wrote(self, kind: kube.Kind, answer: kube.Object) -> None:
        # The next pass must not act on what was there before, and the watch may be slower than it.
        self._store.put(kind, answer)
        self._metrics.wrote(kind)
