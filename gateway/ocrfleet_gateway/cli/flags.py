"""Turns the fields of a settings model into command-line options, so that each is described once."""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any

import pydantic
import typer
from pydantic.fields import FieldInfo

from ocrfleet_crds import validation
from ocrfleet_gateway import errors


def expand(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is a pydantic model by one option, and one `OCRFLEET_*` variable, for each field."""
    signature = inspect.signature(command)
    groups: dict[str, type[pydantic.BaseModel]] = {
        name: parameter.annotation
        for name, parameter in signature.parameters.items()
        if inspect.isclass(parameter.annotation) and issubclass(parameter.annotation, pydantic.BaseModel)
    }

    @functools.wraps(command)
    def with_models(**given: Any) -> None:
        for name, model in groups.items():
            fields = {field: value for field in model.model_fields if (value := given.pop(field)) not in (None, [])}
            try:
                given[name] = model.model_validate(fields)
            except pydantic.ValidationError as error:
                faults = [{**fault, "loc": [_flag(str(*fault["loc"][:1]))]} for fault in error.errors()]
                raise errors.InvalidOptionsError(f"{validation.explain(faults)}.") from None
        command(**given)

    parameters = [parameter for name, parameter in signature.parameters.items() if name not in groups]
    for model in groups.values():
        parameters += [
            _option(name, field, model.model_config.get("title")) for name, field in model.model_fields.items()
        ]
    with_models.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_models.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_models


def _option(name: str, field: FieldInfo, panel: str | None) -> inspect.Parameter:
    extra = typing.cast(dict[str, Any], field.json_schema_extra or {})
    flags = extra.get("flags") or [_flag(name)]
    if field.annotation is bool and field.default:
        flags = [f"{flags[0]}/--no-{flags[0][2:]}"]
    option = typer.Option(
        *flags,
        envvar="OCRFLEET_" + flags[0].partition("/")[0][2:].replace("-", "_").upper(),
        help=" ".join((field.description or "").split()),
        metavar=extra.get("metavar"),
        rich_help_panel=panel,
        show_default=field.default not in (None, False, []),
        show_envvar=False,
    )
    kind = str | None if pydantic.SecretStr in typing.get_args(field.annotation) else field.annotation
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=Annotated[kind, option]
    )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
