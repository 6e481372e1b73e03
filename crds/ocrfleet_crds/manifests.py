"""Reads `OCRModel` and `OCRPolicy` manifests from a file, so that a laptop takes the same ones as a cluster."""

import dataclasses
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path
from typing import Any

import pydantic
import yaml

from ocrfleet_crds import schema, validation
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_crds.ocrpolicy import OCRPolicySpec
from ocrfleet_crds.pod_options import ObjectName

_API_VERSION = f"{schema.GROUP}/{schema.VERSION}"


class ManifestError(ValueError):
    pass


@dataclasses.dataclass
class Manifests:
    models: dict[str, OCRModelSpec] = dataclasses.field(default_factory=dict)
    policies: dict[str, OCRPolicySpec] = dataclasses.field(default_factory=dict)


class StrictLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, so a forgotten `---` would silently drop a resource."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.YAMLError(f"{key.value} appears twice, again on line {key.start_mark.line + 1}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Metadata(pydantic.BaseModel):
    name: ObjectName


class _Resource(pydantic.BaseModel, extra="forbid"):
    api_version: str = pydantic.Field(alias="apiVersion")
    kind: str
    metadata: _Metadata
    spec: dict[str, Any] = {}
    status: Any = None


def load(paths: Iterable[Path]) -> Manifests:
    """Other groups' resources (a Secret beside a model, say) are passed over. Every mistake in ours is an error."""
    manifests = Manifests()
    for path in paths:
        try:
            resources = list(_our_resources(yaml.load_all(path.read_bytes(), StrictLoader)))
            if not resources:
                raise ManifestError("it holds no OCRModel or OCRPolicy")
            for resource in resources:
                _add(manifests, resource)
        except pydantic.ValidationError as error:
            raise ManifestError(f"Cannot use {path}: {validation.explain(error.errors())}.") from None
        except (OSError, yaml.YAMLError, ManifestError) as error:
            raise ManifestError(f"Cannot use {path}: {' '.join(str(error).split())}.") from None
    return manifests


def _our_resources(documents: Iterable[Any]) -> Iterator[_Resource]:
    for document in filter(None, documents):
        if not isinstance(document, dict) or "kind" not in document or "apiVersion" not in document:
            raise ManifestError("each document needs an apiVersion and a kind, as for kubectl")
        if document["kind"] == "List":
            yield from _our_resources(document.get("items") or [])
        elif "ocr" in f"{document['apiVersion']} {document['kind']}".casefold():
            yield _Resource.model_validate(document)


def _add(manifests: Manifests, resource: _Resource) -> None:
    name = resource.metadata.name
    if resource.api_version != _API_VERSION:
        raise ManifestError(f"{name} has apiVersion {resource.api_version}, and this release reads {_API_VERSION}")
    if resource.kind == "OCRModel" and name not in manifests.models:
        manifests.models[name] = OCRModelSpec.model_validate(resource.spec)
    elif resource.kind == "OCRPolicy" and name not in manifests.policies:
        manifests.policies[name] = OCRPolicySpec.model_validate(resource.spec)
    elif resource.kind in ("OCRModel", "OCRPolicy"):
        raise ManifestError(f"{resource.kind} {name} is defined twice")
    else:
        raise ManifestError(f"{name} has kind {resource.kind}; the kinds are OCRModel and OCRPolicy")
