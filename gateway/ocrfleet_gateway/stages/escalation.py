"""Reads a page, and goes up the ladder for as long as the audit doubts it. `routing.ladder` picks the steps."""

from ocrfleet_gateway import errors
from ocrfleet_gateway.fleet.client import EngineClient
from ocrfleet_gateway.fleet.fleet import Fleet
from ocrfleet_gateway.routing import ladder, router
from ocrfleet_gateway.stages import attempt, outcome
from ocrfleet_gateway.telemetry import instruments


async def read_well(
    engines: EngineClient, fleet: Fleet, page: attempt.PageAtWork, decision: router.Decision
) -> outcome.Outcome:
    document, facts, rules = page.document, page.facts, page.document.policy
    decision, first = await _read_first(engines, fleet, page, decision)
    readings = [first]
    left_out: dict[str, str] = {}
    put_off: ladder.Step | None = None
    failure: errors.OcrError | None = None

    def is_unread() -> bool:
        return all(outcome.gap(reading, facts) for reading in readings)

    while readings[-1].doubts and (budget := rules.max_escalations + 1 - len(readings)):
        routes = [route for route in router.routes_for(facts, rules, fleet.states()) if route.pool.name not in left_out]
        step = ladder.next_step(readings[-1].step, readings[-1].doubts, facts, routes, budget=budget)
        if step is None or step.route.pool.name in left_out:
            # A cold model is worth the wait only when the warm ones gave nothing to serve.
            if put_off is None or not is_unread():
                break
            step, put_off = put_off, None
            del left_out[step.route.pool.name]
        elif step.route.pool.cold and rules.allows_stand_in:
            fleet.wake(step.route.pool.name, document.backlog.claimant.urgency)
            left_out[step.route.pool.name] = (
                f"{step.route.model.name} would have read this page again, but was not running."
            )
            put_off = step
            continue
        instruments.escalations.add(1, {**document.labels, "model": step.route.model.name, "step": step.name})
        try:
            readings.append(await attempt.read(engines, fleet, page, step))
        except errors.OcrError as error:
            left_out[step.route.pool.name], failure = f"The page could not be read again. {error.message}", error

    if failure and is_unread():
        raise failure
    return outcome.conclude(readings, decision, facts, rules, setbacks=list(left_out.values()))


async def _read_first(
    engines: EngineClient, fleet: Fleet, page: attempt.PageAtWork, decision: router.Decision
) -> tuple[router.Decision, outcome.Reading]:
    """A page whose pool goes down is routed anew, so the decision that was carried out is returned too."""
    down: set[str] = set()
    while True:
        if decision.stands_in:
            fleet.wake(decision.wanted.pool.name, page.document.backlog.claimant.urgency)
        step, others = ladder.Step("first", decision.route), decision.other_pools - down
        try:
            return decision, await attempt.read(engines, fleet, page, step, other_pools=others)
        except errors.UnavailableError:
            down.add(decision.route.pool.name)
            decision = router.choose(page.facts, page.document.policy, fleet.states(), down=down)
            if decision.route.pool.name in down:
                raise
