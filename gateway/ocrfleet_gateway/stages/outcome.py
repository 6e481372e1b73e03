"""What came of reading a page: the best of its readings, and an account of them all."""

import dataclasses
from collections.abc import Sequence

from ocrfleet_gateway import errors, reading, result
from ocrfleet_gateway.audit.doubt import Doubt, Kind
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.routing import ladder, router
from ocrfleet_gateway.routing.policy import Policy
from ocrfleet_gateway.routing.routes import Route


@dataclasses.dataclass(frozen=True)
class Reading:
    step: ladder.Step
    segments: Sequence[reading.Segment]
    doubts: Sequence[Doubt]
    dimensions: result.Dimensions
    warnings: Sequence[str]
    gpu_seconds: float
    seconds: float
    output_tokens: int


@dataclasses.dataclass(frozen=True)
class Outcome:
    dimensions: result.Dimensions | None = None
    segments: Sequence[reading.Segment] = ()
    route: result.Route | None = None
    warnings: Sequence[str] = ()
    error: errors.OcrError | None = None
    provisional: bool = False
    """The fleet could not do its best just now, so this must not be cached."""


def conclude(
    readings: Sequence[Reading], decision: router.Decision, facts: PageFacts, policy: Policy, *, setbacks: Sequence[str]
) -> Outcome:
    """`setbacks` say why steps of the ladder could not be taken."""
    # Of equals the latest wins: it had the better route.
    best = min(reversed(readings), key=lambda r: (bool(gap(r, facts)), sum(doubt.weight for doubt in r.doubts)))
    route = describe(
        best.step.route,
        policy,
        reason=_reason(decision, readings, best),
        gpu_seconds=sum(reading.gpu_seconds for reading in readings),
    )
    if any(doubt.worth_rereading for doubt in readings[0].doubts):
        route.attempts = [_attempt(reading, chosen=reading is best) for reading in readings]
    notes = [*decision.warnings, *best.warnings, *(doubt.message for doubt in best.doubts), *setbacks]
    warnings = list(dict.fromkeys(notes))
    if cause := gap(best, facts):
        tries = "1 attempt" if len(readings) == 1 else f"{len(readings)} attempts"
        message = f"No complete reading in {tries}: {cause}; allow a larger model or more escalations."
        error = errors.UnreadableDocumentError(message, code="incomplete_reading")
        return Outcome(best.dimensions, route=route, warnings=warnings, error=error)
    return Outcome(best.dimensions, _flagged(best), route, warnings, provisional=decision.stands_in or bool(setbacks))


def gap(candidate: Reading, facts: PageFacts) -> str | None:
    """Why a reading cannot be served as the page's text. An empty one can, unless the page is known to have text."""
    kinds = {doubt.kind for doubt in candidate.doubts}
    if Kind.loop in kinds:
        return "the model fell into a loop"
    if Kind.truncated in kinds:
        return "the reading was truncated at the model's length limit"
    has_print = facts.lines or any(sizing.small_print_px for sizing in facts.sizing.values())
    if Kind.empty in kinds and has_print:
        return "the model returned nothing for a page that has text"
    return None


def describe(route: Route, policy: Policy, *, reason: str, gpu_seconds: float) -> result.Route:
    return result.Route(
        model=route.model.name,
        resolution=route.resolution,
        reason=reason,
        mode=policy.mode_on(route.model),
        resource=route.pool.name,
        revision=route.pool.revision,
        estimated_gpu_seconds=round(gpu_seconds, 4),
        speed_source=route.figures.speed_source,
        accuracy=route.figures.accuracy,
        accuracy_source=route.figures.accuracy_source,
    )


def _reason(decision: router.Decision, readings: Sequence[Reading], best: Reading) -> str:
    if best is readings[0]:
        return decision.reason
    kinds = dict.fromkeys(doubt.kind.replace("_", " ") for doubt in readings[0].doubts)
    return f"{decision.reason}; read again after doubts about {decision.route} ({', '.join(kinds)})"


def _attempt(made: Reading, *, chosen: bool) -> result.Attempt:
    return result.Attempt(
        step=made.step.name,
        model=made.step.route.model.name,
        resolution=made.step.route.resolution,
        doubts=list(dict.fromkeys(doubt.kind.value for doubt in made.doubts)),
        chosen=chosen,
        seconds=round(made.seconds, 3),
        output_tokens=made.output_tokens,
    )


def _flagged(best: Reading) -> list[reading.Segment]:
    segments = list(best.segments)
    for doubt in best.doubts:
        if doubt.segment is not None:
            segment = segments[doubt.segment]
            segments[doubt.segment] = dataclasses.replace(segment, warnings=(*segment.warnings, doubt.message))
    return segments
