"""What to try after a doubted reading: resample, more pixels, a larger model, then the page in parts.

The ladder is climbed in that order. A step that cannot help is skipped, and the last of the budget is kept for the
largest model.
"""

import dataclasses
from collections.abc import Sequence
from typing import Literal

from ocrfleet_gateway.audit.doubt import Doubt, Kind
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.routing.routes import Route

StepName = Literal["first", "resample", "more_pixels", "larger_model", "split"]

_MISREAD = {Kind.empty, Kind.uncovered_ink, Kind.skipped_text, Kind.invented_text, Kind.changed_number}
_HELPS: dict[StepName, set[Kind]] = {
    "first": set(),
    "resample": {Kind.loop, Kind.duplicated, Kind.broken_table, Kind.empty},
    "more_pixels": {Kind.loop, *_MISREAD},
    "larger_model": set(Kind),
    "split": {Kind.loop, Kind.truncated, Kind.empty, Kind.skipped_text},
}
# Less than this is the rounding to a model's unit, not more detail.
_MORE_PIXELS = 1.15


@dataclasses.dataclass(frozen=True)
class Step:
    name: StepName
    route: Route


def next_step(
    last: Step, doubts: Sequence[Doubt], facts: PageFacts, routes: Sequence[Route], *, budget: int
) -> Step | None:
    """`routes` are those that the policy allows, so pins, caps and floors hold on every step."""
    kinds = {doubt.kind for doubt in doubts if doubt.worth_rereading}
    names = list(_HELPS)
    steps = [
        Step(name, route)
        for name in names[names.index(last.name) + 1 :]
        if kinds & _HELPS[name] and (route := _route_of(name, last.route, facts, routes))
    ]
    if budget == 1:
        steps.sort(key=lambda step: step.name != "larger_model")
    return steps[0] if steps and budget > 0 else None


def _route_of(name: StepName, current: Route, facts: PageFacts, routes: Sequence[Route]) -> Route | None:
    match name:
        case "resample":
            # The CPU engine does not sample.
            return None if current.model.is_embedded else current
        case "more_pixels":
            least = facts.sizing[current.resolution].pixels * _MORE_PIXELS
            larger = [
                r for r in routes if r.pool.name == current.pool.name and facts.sizing[r.resolution].pixels > least
            ]
            return max(larger, key=lambda route: route.resolution.rank, default=None)
        case "larger_model":
            stronger = [route for route in routes if route.strength > current.strength]
            return max(stronger, key=lambda r: (r.strength, r.resolution.rank, -r.finish_seconds), default=None)
        case _:
            return current
