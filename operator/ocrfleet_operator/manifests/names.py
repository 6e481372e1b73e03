"""What the operator calls the objects that it creates, and how it marks them."""

import hashlib
import json

from ocrfleet_crds import labels

MANAGER = "ocrfleet-operator"

# A Service's name is a DNS label: no dots, and 63 characters at most.
_LONGEST_NAME = 63


def child(model_name: str) -> str:
    name = f"engine-{model_name}"
    if "." not in name and len(name) <= _LONGEST_NAME:
        return name
    suffix = f"-{digest(model_name)[:6]}"
    return name.replace(".", "-")[: _LONGEST_NAME - len(suffix)] + suffix


def labels_for(model_name: str) -> dict[str, str]:
    return {
        labels.MODEL: model_name,
        "app.kubernetes.io/name": "ocrfleet-engine",
        "app.kubernetes.io/managed-by": MANAGER,
    }


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
