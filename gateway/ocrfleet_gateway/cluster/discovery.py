"""From the namespace's resources and EndpointSlices to the fleet's pools and policies."""

import collections
import logging
from collections.abc import Iterable, Iterator
from typing import TypeVar

import pydantic

from ocrfleet_crds import kube, labels, schema, validation
from ocrfleet_crds.ocrmodel import OCRModelSpec, OCRModelStatus, ScalingMode, Weights
from ocrfleet_crds.ocrpolicy import OCRPolicySpec
from ocrfleet_gateway.fleet.pool import PoolSpec

log = logging.getLogger(__name__)

Spec = TypeVar("Spec", bound=schema.Schema)


def pools(models: Iterable[kube.Object], slices: Iterable[kube.Object]) -> list[PoolSpec]:
    urls: dict[tuple[str, str], set[str]] = collections.defaultdict(set)
    for endpoint_slice in slices:
        marks = endpoint_slice["metadata"]["labels"]
        urls[marks[labels.MODEL], marks.get(labels.CHECKPOINT)].update(_ready_urls(endpoint_slice))

    found = []
    for resource, spec in _readable(models, OCRModelSpec):
        name, status = resource["metadata"]["name"], OCRModelStatus.from_cluster(resource.get("status", {}))
        is_current = status.observed_generation == resource["metadata"]["generation"]
        found.append(
            PoolSpec(
                name=name,
                spec=_with_revision(spec, status.revision) if is_current else spec,
                urls=sorted(urls[name, spec.checkpoint_id]),
                # An external scaler may be watching the queue.
                wakes=spec.scaling.mode is ScalingMode.EXTERNAL or spec.scaling.max_replicas > 0,
                state=status.state or "",
            )
        )
    return found


def policies(resources: Iterable[kube.Object]) -> dict[str, OCRPolicySpec]:
    return {resource["metadata"]["name"]: spec for resource, spec in _readable(resources, OCRPolicySpec)}


def _readable(resources: Iterable[kube.Object], kind: type[Spec]) -> Iterator[tuple[kube.Object, Spec]]:
    """One resource that only a later release understands must not take the others with it."""
    for resource in sorted(resources, key=lambda each: each["metadata"]["name"]):
        try:
            yield resource, kind.from_cluster(resource.get("spec", {}))
        except pydantic.ValidationError as error:
            log.warning("Passing over %s: %s", resource["metadata"]["name"], validation.explain(error.errors()))


def _with_revision(spec: OCRModelSpec, running: str | None) -> OCRModelSpec:
    """An upgrade restarts no pod, so they may hold an earlier revision than this release's catalog names."""
    if not running or running == spec.revision:
        return spec
    return spec.model_copy(update={"weights": (spec.weights or Weights()).model_copy(update={"revision": running})})


def _ready_urls(endpoint_slice: kube.Object) -> Iterator[str]:
    """A pod that is draining is no longer ready, so it finishes its pages and gets no more."""
    for port in endpoint_slice.get("ports") or ():
        for endpoint in endpoint_slice.get("endpoints") or ():
            if endpoint.get("conditions", {}).get("ready") is not False:
                address = endpoint["addresses"][0]
                yield f"http://{f'[{address}]' if ':' in address else address}:{port['port']}"
