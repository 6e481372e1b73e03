"""Keeps a running model's pod template as it is when only the operator has changed.

A new release may bring another image or better arguments, and applying them would restart every model at once. So the
Deployment records its template with the inputs that gave it, and the template is built anew only when those inputs
change, or when there is no pod to lose.
"""

import dataclasses
import json

from ocrfleet_crds import kube, schema
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_operator.manifests import names, pod
from ocrfleet_operator.settings import PodSettings, Settings

ANNOTATION = f"{schema.GROUP}/pinned-template"
TEMPLATE_HASH = f"{schema.GROUP}/template-hash"
"""On pods, to tell which template they came from."""

_FORMAT = 1
_NOT_IN_PODS = {"scaling", "replicas", "profile"}


@dataclasses.dataclass(frozen=True)
class Pin:
    template: kube.Object
    revision: str | None
    """The weights that the template loads."""
    record: str
    """The value of `ANNOTATION`."""
    is_latest: bool

    @property
    def template_hash(self) -> str:
        return str(self.template["metadata"]["annotations"][TEMPLATE_HASH])


def latest(name: str, spec: OCRModelSpec, settings: Settings) -> Pin:
    """The template as this release builds it."""
    template = pod.template(name, spec, settings)
    template["metadata"]["annotations"][TEMPLATE_HASH] = names.digest(template)
    record = {
        "format": _FORMAT,
        "spec": spec.model_dump(mode="json", exclude=_NOT_IN_PODS, exclude_none=True),
        "settings": settings.pod_settings.model_dump(),
        "revision": spec.revision,
        "template": template,
    }
    return Pin(template, spec.revision, json.dumps(record, separators=(",", ":")), is_latest=True)


def choose(newest: Pin, *, running: kube.Object | None) -> Pin:
    """`running` is the model's Deployment, if it has pods worth keeping."""
    recorded = running["metadata"].get("annotations", {}).get(ANNOTATION) if running else None
    if recorded is None or recorded == newest.record:
        return newest
    try:
        old, new = json.loads(recorded), json.loads(newest.record)
        kept = Pin(old["template"], old["revision"], recorded, is_latest=old["template"] == new["template"])
        return kept if kept.template_hash and _inputs(old) == _inputs(new) else newest
    except (ValueError, KeyError, TypeError):
        return newest  # Edited by hand: it is drift like any other.


def _inputs(record: kube.Object) -> tuple[OCRModelSpec, PodSettings]:
    """Parsed and not hashed, so that a field added since the record was made takes its default on both sides."""
    return OCRModelSpec.from_cluster(record["spec"]), PodSettings.model_validate(record["settings"])
