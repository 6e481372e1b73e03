"""The base of every type that is written in a manifest."""

import pydantic
from pydantic.alias_generators import to_camel

GROUP = "ocrfleet.io"
VERSION = "v1alpha1"


class Schema(pydantic.BaseModel):
    """camelCase on the wire, no unknown fields, and each field's docstring is its `kubectl explain` text."""

    model_config = pydantic.ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        extra="forbid",
        frozen=True,
    )
