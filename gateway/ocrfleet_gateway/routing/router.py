"""Picks a page's route: a pure function of its facts, the policy and the state of the pools."""

import dataclasses
from collections.abc import Collection, Sequence

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.routing import needs
from ocrfleet_gateway.routing.policy import Policy, allowed_routes
from ocrfleet_gateway.routing.routes import PoolState, Route


@dataclasses.dataclass(frozen=True)
class Decision:
    route: Route
    wanted: Route
    """Where the page belongs. It differs from `route` while another model stands in."""
    reason: str
    warnings: tuple[str, ...] = ()
    other_pools: frozenset[str] = frozenset()
    """Those that may take the page if its own has no working engine."""

    @property
    def stands_in(self) -> bool:
        return self.route is not self.wanted


def choose(facts: PageFacts, policy: Policy, pools: Sequence[PoolState], *, down: Collection[str] = ()) -> Decision:
    """`down` names pools that have just failed this page. It goes to another if the policy allows any."""
    routes = routes_for(facts, policy, pools)
    decision = _decide(needs.of(facts), policy, routes, down)
    chosen, warnings = decision.route, decision.warnings
    if chosen.model.latin_only and facts.script != "latin":
        warnings += (f"{chosen.model.name} suits Latin script only, and this page may have another.",)
    able = frozenset(route.pool.name for route in routes if policy.allows_stand_in or route.reads_like(chosen))
    return dataclasses.replace(decision, warnings=warnings, other_pools=able - {chosen.pool.name})


def guess(policy: Policy, pools: Sequence[PoolState], need: needs.Need = needs.ORDINARY) -> Decision:
    """The route of a kind of page, for planning before any page has been seen."""
    return _decide(need, policy, allowed_routes(policy, pools))


def routes_for(facts: PageFacts, policy: Policy, pools: Sequence[PoolState]) -> list[Route]:
    routes = allowed_routes(policy, pools)
    if facts.script == "latin" or policy.pins_model:
        return routes
    if any_script := [route for route in routes if not route.model.latin_only]:
        return any_script
    if facts.script == "other":
        raise errors.UnmeetablePolicyError(
            "The page is not in Latin script, which is all that the allowed models read; allow a LightOnOCR-3 model."
        )
    return routes


def _decide(need: needs.Need, policy: Policy, routes: list[Route], down: Collection[str] = ()) -> Decision:
    wanted = _best(need, policy, routes)
    obstacle = "not answering" if wanted.pool.name in down else _obstacle(wanted, policy)
    running = [route for route in routes if route.pool.name not in down and not route.pool.cold]
    ready = [route for route in running if not _obstacle(route, policy)]
    if wanted.pool.cold or wanted.pool.name in down:
        # A busy engine is better than none.
        ready = ready or running
    if obstacle and (twins := [route for route in ready if route.reads_like(wanted)]):
        wanted, obstacle = _best(need, policy, twins), None
    if obstacle and ready and policy.allows_stand_in:
        route = _best(need, policy, ready)
        warning = f"{route} stood in for {wanted}, which was {obstacle}."
        return Decision(route, wanted, f"{need.reason}; {wanted.model.name} was {obstacle}", (warning,))
    return Decision(wanted, wanted, _reason(need, policy, wanted))


def _best(need: needs.Need, policy: Policy, routes: list[Route]) -> Route:
    strongest = max(route.strength for route in routes)

    def shortfall(route: Route) -> tuple[bool, int]:
        too_weak = need.strongest_model and route.strength < strongest
        return too_weak, max(need.resolution.rank - route.resolution.rank, 0)

    match policy.objective:
        case "cost":
            cheapest = min(routes, key=lambda route: (shortfall(route), route.figures.gpu_seconds))
            return min((route for route in routes if route.reads_like(cheapest)), key=lambda r: r.finish_seconds)
        case "latency":
            # Resolution hardly changes latency, so the page still gets the pixels that it needs.
            quickest = min(routes, key=lambda route: route.figures.lone_page_seconds)
            rivals = [route for route in routes if route.model is quickest.model] if quickest.pool.cold else routes
            return min(rivals, key=lambda route: (route.finish_seconds, shortfall(route), route.figures.gpu_seconds))
        case "accuracy":
            return max(routes, key=lambda route: (*_promise(route), route.resolution.rank, -route.finish_seconds))


def _promise(route: Route) -> tuple[float, ...]:
    """A route with no score of its own ranks by its model's, behind that model's scored routes."""
    score = route.figures.accuracy
    return (route.strength[0] if score is None else score, *route.strength, score is not None)


def _obstacle(route: Route, policy: Policy) -> str | None:
    if route.pool.cold:
        return "not running"
    if route.pool.swamped or route.finish_seconds > (policy.max_latency_seconds or route.finish_seconds):
        return "too busy"
    return None


def _reason(need: needs.Need, policy: Policy, route: Route) -> str:
    notes = [need.reason]
    if policy.objective == "accuracy":
        notes.append("the best-scoring route" if route.figures.accuracy else "the strongest model at its largest size")
    elif policy.objective == "latency":
        notes.append(f"the earliest expected finish ({route.finish_seconds:.1f} s)")
    if policy.min_accuracy:
        notes.append(f"scores {route.figures.accuracy:g} against a floor of {policy.min_accuracy:g}")
    if policy.pins_model:
        notes.append("model pinned")
    if policy.resolution:
        notes.append("resolution pinned")
    elif route.resolution.rank < need.resolution.rank:
        notes.append(f"{need.resolution} would suit it better")
    return "; ".join(notes)
