"""Describes routes that read their own bodies, which FastAPI cannot see."""

from collections.abc import Mapping
from typing import Any

import fastapi
import pydantic

from ocrfleet_gateway import result

_REFERENCE = "#/components/schemas/{model}"

ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": result.ErrorResponse, "description": "The request was refused, and `message` says why."},
    503: {"model": result.ErrorResponse, "description": "No engine answered in time. See `Retry-After`."},
}


def body(model: type[pydantic.BaseModel], examples: Mapping[str, Any]) -> dict[str, Any]:
    """For `openapi_extra`: `model` as JSON or, if it has a `document`, as multipart with a `file` in its place."""
    schema = model.model_json_schema(ref_template=_REFERENCE)
    definitions = schema.pop("$defs", {})
    listed = {summary: {"summary": summary, "value": value} for summary, value in examples.items()}
    content: dict[str, Any] = {"application/json": {"schema": schema, "examples": listed}}
    if "document" in schema["properties"]:
        fields = {name: field for name, field in schema["properties"].items() if name != "document"}
        content["multipart/form-data"] = {
            "schema": {
                "type": "object",
                "properties": {"file": {"type": "string", "format": "binary"}, **fields},
                "required": ["file" if name == "document" else name for name in schema["required"]],
            }
        }
    return {"requestBody": {"required": True, "content": content}, "x-definitions": definitions}


def form(model: type[pydantic.BaseModel]) -> dict[str, Any]:
    """For `openapi_extra`: `model` as multipart alone."""
    described = body(model, {})
    del described["requestBody"]["content"]["application/json"]
    return described


def install(app: fastapi.FastAPI) -> None:
    """Move the bodies' definitions to where their references point."""
    generate = app.openapi

    def with_definitions() -> dict[str, Any]:
        document = generate()
        schemas = document["components"]["schemas"]
        for operation in (operation for path in document["paths"].values() for operation in path.values()):
            schemas.update(operation.pop("x-definitions", {}) | schemas)
        return document

    app.openapi = with_definitions  # type: ignore[method-assign]
