"""Whether a live object still says what we applied. Fields that others have added are theirs, and are no drift."""

from typing import Any

from kubernetes.utils import quantity

# The API server stores these in a canonical form: 0.5 comes back as 500m.
_QUANTITY_MAPS = {("resources", "requests"), ("resources", "limits")}
# These are owned whole, and one more key in them selects something else.
_SELECTORS = {"selector", "podSelector", "nodeSelector"}


def find(desired: Any, live: Any, path: tuple[str, ...] = ()) -> str | None:
    """The path of the first field that differs."""
    if isinstance(desired, dict) and isinstance(live, dict) and _SELECTORS.isdisjoint(path[-1:]):
        pairs = [(key, value, live.get(key)) for key, value in desired.items()]
    elif isinstance(desired, list) and isinstance(live, list) and _has_names(desired):
        by_name = [(item, [other for other in live if other.get("name") == item["name"]]) for item in desired]
        pairs = [(item["name"], item, _best_match(item, namesakes)) for item, namesakes in by_name]
    elif isinstance(desired, list) and isinstance(live, list) and len(desired) == len(live):
        pairs = [(str(index), *items) for index, items in enumerate(zip(desired, live, strict=True))]
    else:
        return None if _is_same(desired, live, path) else ".".join(path)
    return next(filter(None, (find(ours, theirs, (*path, key)) for key, ours, theirs in pairs)), None)


def _has_names(items: list[Any]) -> bool:
    return all(isinstance(item, dict) and "name" in item for item in items)


def _best_match(item: Any, namesakes: list[Any]) -> Any:
    """One volume may be mounted twice, so a name need not be unique."""
    if len(namesakes) == 1:
        return namesakes[0]
    return next((other for other in namesakes if find(item, other) is None), None)


def _is_same(desired: Any, live: Any, path: tuple[str, ...]) -> bool:
    if live is None:
        return not desired  # The API server leaves empty values out.
    if path[-3:-1] in _QUANTITY_MAPS:
        return bool(quantity.parse_quantity(desired) == quantity.parse_quantity(live))  # type: ignore[no-untyped-call]
    return bool(desired == live)
