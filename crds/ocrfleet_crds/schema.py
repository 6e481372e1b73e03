"""The base of every type that is written in a manifest."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import pydantic
from pydantic.alias_generators import to_camel

GROUP = "ocrfleet.io"
VERSION = "v1alpha1"


@dataclasses.dataclass(frozen=True)
class Rule:
    """A constraint across fields, in CEL for the API server and in Python for manifests read from a file."""

    message: str
    cel: str
    holds: Callable[[Any], object]


def _add_rules(json_schema: dict[str, Any], model: type["Schema"]) -> None:
    if model.rules:
        json_schema["x-kubernetes-validations"] = [{"rule": rule.cel, "message": rule.message} for rule in model.rules]


class Schema(pydantic.BaseModel):
    """camelCase on the wire, no unknown fields, and each field's docstring is its `kubectl explain` text."""

    model_config = pydantic.ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        extra="forbid",
        frozen=True,
        json_schema_extra=_add_rules,
    )

    rules: ClassVar[tuple[Rule, ...]] = ()

    @classmethod
    def from_cluster(cls, stored: Mapping[str, Any]) -> Self:
        """Read what the API server has accepted. CRDs are upgraded first, so it may hold fields of a later release."""
        return cls.model_validate(stored, extra="ignore")

    def to_manifest(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    @pydantic.model_validator(mode="after")
    def _check_rules(self) -> Self:
        for rule in self.rules:
            if not rule.holds(self):
                raise ValueError(rule.message)
        return self
