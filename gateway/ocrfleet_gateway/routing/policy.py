"""What one request allows: its named policy, narrowed by its own options."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence

from ocrfleet_crds import catalog, ocrpolicy
from ocrfleet_gateway import errors
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.routing import routes
from ocrfleet_gateway.routing.routes import PoolState, Route

DEFAULT = "balanced"


@dataclasses.dataclass(frozen=True)
class Policy:
    name: str
    """The policy's name, or the pinned model's."""
    objective: ocrpolicy.Objective = "cost"
    min_accuracy: float | None = None
    max_latency_seconds: float | None = None
    model_lists: tuple[tuple[str, ...], ...] = ()
    """A route's model must be named in each of these."""
    pins_model: bool = False
    resolution: catalog.Resolution | None = None
    max_resolution: catalog.Resolution | None = None
    mode: catalog.Mode | None = None
    max_escalations: int = 4
    allows_stand_in: bool = True

    def mode_on(self, model: catalog.Model) -> catalog.Mode:
        return self.mode or (catalog.Mode.GROUNDING if catalog.Mode.GROUNDING in model.modes else catalog.Mode.PLAIN)


def resolve(
    options: ReadOptions, policies: Mapping[str, ocrpolicy.OCRPolicySpec], pools: Sequence[PoolState]
) -> Policy:
    """A request can tighten its policy's floor, cap and list of models, and never loosen them."""
    name = DEFAULT if options.model.startswith("mistral-ocr") or not options.model else options.model
    pins_model = name not in policies
    if pins_model:
        name = _pinned_name(name, policies, pools)
    spec = ocrpolicy.OCRPolicySpec(allowed_models=[name]) if pins_model else policies[name]
    objective = options.objective or spec.objective
    stand_in = objective != "accuracy" if spec.allow_stand_in is None else spec.allow_stand_in
    caps = filter(None, (spec.max_resolution, options.max_resolution))
    return Policy(
        name=name,
        objective=objective,
        min_accuracy=max(filter(None, (spec.min_accuracy, options.min_accuracy)), default=None),
        max_latency_seconds=options.max_latency_ms / 1000 if options.max_latency_ms else spec.max_latency,
        model_lists=tuple(tuple(names) for names in (spec.allowed_models, options.allowed_models) if names),
        pins_model=pins_model,
        resolution=options.resolution,
        max_resolution=min(caps, key=lambda resolution: resolution.rank, default=None),
        mode=options.mode,
        max_escalations=spec.max_escalations if options.max_escalations is None else options.max_escalations,
        allows_stand_in=stand_in and options.priority != "batch",
    )


def allowed_routes(policy: Policy, pools: Sequence[PoolState]) -> list[Route]:
    """Never empty: a policy that no route meets is refused, saying what could be had."""
    found = _of_allowed_models(policy, routes.offered_by(pools))
    if policy.mode:
        found = _require(
            found, lambda route: policy.mode in route.model.modes, "mode",
            lambda: f"{_models(found)} cannot read in {policy.mode} mode; use mode plain or a LightOnOCR-3 model",
        )  # fmt: skip
    if policy.max_resolution:
        cap = policy.max_resolution.rank
        found = _require(
            found, lambda route: route.resolution.rank <= cap, "max_resolution",
            lambda: f"{_models(found)} cannot read at {policy.max_resolution} or less; raise the cap",
        )  # fmt: skip
    if policy.resolution:
        found = _require(
            found, lambda route: route.resolution is policy.resolution, "resolution",
            lambda: f"{policy.resolution} is not allowed here; ask for {_listed(r.resolution for r in found)}",
        )  # fmt: skip
    if floor := policy.min_accuracy:
        found = _require(
            found, lambda route: (route.figures.accuracy or 0) >= floor, "min_accuracy",
            lambda: f"No allowed route has a minimum accuracy of {floor:g}; {_best_accuracy(found)}",
        )  # fmt: skip
    if limit := policy.max_latency_seconds:
        quickest = min(found, key=lambda route: route.figures.lone_page_seconds)
        found = _require(
            found, lambda route: route.figures.lone_page_seconds <= limit, "max_latency_ms",
            lambda: f"No allowed route has a latency of {limit:g} s or less; the quickest is {quickest}, "
            f"at about {quickest.figures.lone_page_seconds:.1f} s",
        )  # fmt: skip
    if policy.mode is None:
        return [route for route in found if catalog.Mode.GROUNDING in route.model.modes] or found
    return found


def _pinned_name(name: str, policies: Iterable[str], pools: Sequence[PoolState]) -> str:
    model = catalog.find(name)
    if any(pool.name == name for pool in pools):
        return name
    if model and any(pool.spec.entry is model for pool in pools):
        return model.name
    at_hand = _listed([*policies, *(pool.spec.entry.name for pool in pools)])
    cause = f"No engine here serves {model.name}" if model else f"There is no policy or model named {name[:80]!r}"
    raise errors.NotFoundError(f"{cause}; ask for {at_hand}.", code="model_not_found", param="model")


def _of_allowed_models(policy: Policy, offered: list[Route]) -> list[Route]:
    if not policy.model_lists:
        # The CPU engine never stands in for LightOnOCR.
        return [route for route in offered if not route.model.is_embedded] or offered

    def is_listed(route: Route) -> bool:
        return all(
            any(name == route.pool.name or catalog.find(name) is route.model for name in names)
            for names in policy.model_lists
        )

    return _require(
        offered, is_listed, "allowed_models",
        lambda: f"None of the models that {policy.name} allows is here; this fleet has {_models(offered)}",
    )  # fmt: skip


def _require(found: list[Route], test: Callable[[Route], bool], param: str, refusal: Callable[[], str]) -> list[Route]:
    if kept := list(filter(test, found)):
        return kept
    raise errors.UnmeetablePolicyError(f"{refusal()}.", param=param)


def _best_accuracy(found: list[Route]) -> str:
    best = max(found, key=lambda route: route.figures.accuracy or 0)
    if best.figures.accuracy is None:
        return "none has a known score, so drop the floor or measure one with `ocrfleet calibrate`"
    return f"the best is {best}, with {best.figures.accuracy:g} ({best.figures.accuracy_source})"


def _models(found: list[Route]) -> str:
    return _listed(route.model.name for route in found)


def _listed(names: Iterable[str]) -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} or {last}" if others else last
