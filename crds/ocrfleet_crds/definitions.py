"""The CustomResourceDefinitions, derived from the resource types."""

from typing import Any

from ocrfleet_crds import kube, schema
from ocrfleet_crds.ocrmodel import OCRModelSpec, OCRModelStatus
from ocrfleet_crds.ocrpolicy import OCRPolicySpec

JsonSchema = dict[str, Any]

_AGE = {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}


def ocr_model() -> kube.Object:
    # With no status at all, Helm would take a new resource for ready before the operator had seen it.
    status = structural_schema(OCRModelStatus) | {"default": {"observedGeneration": -1}}
    root = {
        "description": "A pool of engines that serve one OCR model.",
        "required": ["spec"],
        "properties": {"spec": structural_schema(OCRModelSpec), "status": status},
        "x-kubernetes-validations": [
            {"rule": "size(self.metadata.name) <= 63", "message": "the name is a label value, so 63 characters at most"}
        ],
    }
    scale = {
        "specReplicasPath": ".spec.replicas",
        "statusReplicasPath": ".status.replicas",
        "labelSelectorPath": ".status.selector",
    }
    columns = [
        {"name": "Model", "type": "string", "jsonPath": ".spec.model"},
        {"name": "Ready", "type": "string", "jsonPath": ".status.ready"},
        {"name": "Queued", "type": "integer", "jsonPath": ".status.queuedPages"},
        {"name": "State", "type": "string", "jsonPath": ".status.state"},
        _AGE,
        {"name": "Why", "type": "string", "jsonPath": '.status.conditions[?(@.type=="Ready")].message', "priority": 1},
    ]
    return _definition(
        kube.OCR_MODEL, root, additionalPrinterColumns=columns, subresources={"status": {}, "scale": scale}
    )


def ocr_policy() -> kube.Object:
    root = {
        "description": "How pages are matched with models and resolutions. Callers name it in a request's model field.",
        "properties": {"spec": {"description": "The policy.", "default": {}} | structural_schema(OCRPolicySpec)},
    }
    columns = [
        {"name": "Objective", "type": "string", "jsonPath": ".spec.objective"},
        {"name": "Min accuracy", "type": "number", "jsonPath": ".spec.minAccuracy"},
        {"name": "Max latency", "type": "string", "jsonPath": ".spec.maxLatency"},
        _AGE,
    ]
    return _definition(kube.OCR_POLICY, root, additionalPrinterColumns=columns)


def _definition(kind: kube.Kind, root: JsonSchema, **version: Any) -> kube.Object:
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{schema.GROUP}"},
        "spec": {
            "group": schema.GROUP,
            "scope": "Namespaced",
            "names": {"kind": kind.name, "plural": kind.plural, "categories": ["ocrfleet"]},
            "versions": [
                {"name": schema.VERSION, "served": True, "storage": True}
                | version
                | {"schema": {"openAPIV3Schema": {"type": "object"} | root}}
            ],
        },
    }


def structural_schema(model: type[schema.Schema]) -> JsonSchema:
    """Kubernetes takes a subset of OpenAPI 3.0: no references, no null type, and no titles of use to anyone."""
    document = model.model_json_schema()
    return _convert(document, document.pop("$defs", {}))


def _convert(node: JsonSchema, definitions: dict[str, JsonSchema]) -> JsonSchema:
    node = dict(node)
    if alternatives := node.pop("anyOf", None):
        [only] = [alternative for alternative in alternatives if alternative.get("type") != "null"]
        node = only | node
    if reference := node.pop("$ref", None):
        node = definitions[reference.rpartition("/")[2]] | node
    node.pop("title", None)

    if "description" in node:
        node["description"] = " ".join(node["description"].split())
    if node.get("default") in (None, [], {}):
        node.pop("default", None)
    elif "properties" in node:
        node["default"] = {}  # The API server fills in each field's own default.
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if exclusive in node:
            node[bound], node[exclusive] = node[exclusive], True
    return _convert_children(node, definitions)


def _convert_children(node: JsonSchema, definitions: dict[str, JsonSchema]) -> JsonSchema:
    others = node.pop("additionalProperties", False)
    if others is True:
        node["x-kubernetes-preserve-unknown-fields"] = True
    elif others:
        node["additionalProperties"] = _convert(others, definitions)
    if "items" in node:
        node["items"] = _convert(node["items"], definitions)
    if "properties" in node:
        node["properties"] = {name: _convert(child, definitions) for name, child in node.pop("properties").items()}
    return node
