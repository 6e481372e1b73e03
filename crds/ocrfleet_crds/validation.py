"""Words for a validation error."""

from collections.abc import Iterable, Mapping
from typing import Any

_MOST_FAULTS = 3


def explain(faults: Iterable[Mapping[str, Any]]) -> str:
    """Name each wrong field and what it allows. The value is left out: it may be a document or a password."""
    sentences = []
    for fault in list(faults)[:_MOST_FAULTS]:
        field = ".".join(str(part)[:40] for part in fault["loc"])
        problem = "unknown field" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        sentences.append(f"{field}: {problem}" if field else problem)
    return "; ".join(sentences).rstrip(".")
