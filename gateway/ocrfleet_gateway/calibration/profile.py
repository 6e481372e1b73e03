"""The findings as manifests: what `--config` and `kubectl apply` take."""

import re
from typing import Any

import yaml

from ocrfleet_crds import manifests, schema
from ocrfleet_crds.profile import RouteProfile
from ocrfleet_gateway.calibration import findings


def document(found: findings.Findings, config: manifests.Manifests) -> str:
    """Whatever `config` held is kept, so that this file can take its place."""
    models = {name: _written(spec) for name, spec in config.models.items()}
    for pool in dict.fromkeys(run.pool for run in found.routes):
        runs = sorted((run for run in found.routes if run.pool == pool), key=lambda run: run.resolution.rank)
        # A backend's pool is named after its model, and that is no valid name for a resource.
        name = pool if pool in models else re.sub(r"[^a-z0-9]+", "-", pool.lower())
        spec = models.setdefault(name, {"model": runs[0].model})
        spec["maxInFlight"] = max(run.in_flight for run in runs)
        spec["profile"] = [_written(_profile(run)) for run in runs]
    resources = [_resource("OCRModel", name, spec) for name, spec in models.items()]
    resources += [_resource("OCRPolicy", name, _written(spec)) for name, spec in config.policies.items()]
    heading = f"# From `ocrfleet calibrate` on {found.pages} pages. Accuracy is {found.accuracy_measure}.\n"
    return heading + yaml.safe_dump_all(resources, sort_keys=False)


def _profile(run: findings.RouteRun) -> RouteProfile:
    return RouteProfile(
        resolution=run.resolution,
        pages_per_second=float(f"{run.pages_per_second:.3g}"),
        latency_seconds=float(f"{run.latency_seconds:.3g}"),
        accuracy=None if run.accuracy is None else round(run.accuracy, 1),
    )


def _written(part: schema.Schema) -> dict[str, Any]:
    return part.model_dump(mode="json", exclude_unset=True, exclude_none=True)


def _resource(kind: str, name: str, spec: dict[str, Any]) -> dict[str, Any]:
    return {"apiVersion": f"{schema.GROUP}/{schema.VERSION}", "kind": kind, "metadata": {"name": name}, "spec": spec}
