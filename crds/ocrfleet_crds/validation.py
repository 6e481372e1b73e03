"""Words for a validation error."""

from collections.abc import Iterable, Mapping
from typing import Any

_MOST_FAULTS = 3
_PLAINER = {"extra_forbidden": "unknown field", "model_type": "must be an object with named fields"}


def explain(faults: Iterable[Mapping[str, Any]]) -> str:
    """Name each wrong field and what it allows. The value is left out: it may be a document or a password."""
    sentences = []
    for fault in list(faults)[:_MOST_FAULTS]:
        # Pydantic names the branch of a union, such as `list[int]`, as if it were a field.
        field = ".".join(str(part)[:40] for part in fault["loc"] if "[" not in str(part) and part != "str")
        problem = _PLAINER.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
        sentences.append(f"{field}: {problem}" if field else problem)
    return "; ".join(sentences).rstrip(".")
