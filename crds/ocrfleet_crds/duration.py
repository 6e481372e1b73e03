"""A length of time: written as `90s`, `5m` or `1h30m`, and held as seconds."""

import re
from typing import Annotated

import pydantic

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_PART = r"([0-9]{1,6}(?:\.[0-9]{1,3})?)(ms|s|m|h)"
PATTERN = f"^(?:{_PART}){{1,4}}$"
MESSAGE = "must be a number with a unit, such as 500ms, 90s, 5m or 1h30m"


def parse(text: object) -> float:
    if not isinstance(text, str) or not re.fullmatch(PATTERN, text):
        raise ValueError(MESSAGE)
    return round(sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(_PART, text)), 3)


def write(seconds: float) -> str:
    hours, milliseconds = divmod(round(seconds * 1000), 3_600_000)
    minutes, milliseconds = divmod(milliseconds, 60_000)
    parts = {"h": hours, "m": minutes, "s": milliseconds / 1000}
    return "".join(f"{number:g}{unit}" for unit, number in parts.items() if number) or "0s"


Duration = Annotated[
    float,
    pydantic.PlainValidator(parse),
    pydantic.PlainSerializer(write),
    # A rule, since a failed `pattern` would show the user a regular expression.
    pydantic.WithJsonSchema(
        {
            "type": "string",
            "maxLength": 48,
            "x-kubernetes-validations": [{"rule": f"self.matches(r'{PATTERN}')", "message": MESSAGE}],
        }
    ),
]
