"""An `OCRModel`'s status. The conditions follow the conventions that Helm, Flux and `kubectl wait` rely on."""

import datetime

from ocrfleet_crds.ocrmodel import Condition, OCRModelStatus, ScalingMode, State
from ocrfleet_operator.manifests import pod
from ocrfleet_operator.observed import Observed
from ocrfleet_operator.plan import Plan
from ocrfleet_operator.pods import Phase, Trouble

# Helm gives up on a stalled resource at once, so only what cannot pass by itself is stalled.
_NEEDS_A_PERSON = {State.INVALID_SPEC, State.WEIGHTS_REFUSED}
_SETTLED = {State.READY, State.IDLE, State.STOPPED}
# Every sender is silent for a moment after the operator starts, which is not worth a write to every model.
_NOTABLE_SILENCE_SECONDS = 30


def build(model: Observed, plan: Plan, *, failure: Trouble | None, now: float) -> OCRModelStatus:
    """`failure` is why the plan could not be applied."""
    ready = model.serving
    trouble = failure or _trouble(model, plan)
    progress, progress_message = _progress(model, plan)
    state, message = (trouble.state, trouble.message) if trouble else (progress, progress_message)
    # At zero on purpose it is ready too: a request would wake it, and `helm install --wait` must not time out.
    is_ready = ready > 0 or state in _SETTLED
    is_stalled = state in _NEEDS_A_PERSON
    is_reconciling = not is_stalled and (not is_ready or progress is State.UPDATING or failure is not None)
    conditions = {
        "Ready": (is_ready, state, message),
        "Reconciling": (is_reconciling, state, ""),
        "Stalled": (is_stalled, state, message if is_stalled else ""),
        "Degraded": (trouble is not None, state, message if trouble else ""),
        "UpToDate": _up_to_date(plan),
    }
    return OCRModelStatus(
        observed_generation=model.generation,
        state=state,
        ready=f"{ready}/{plan.replicas}",
        desired_replicas=plan.replicas,
        replicas=len(model.pods) - model.count(Phase.STOPPING),
        ready_replicas=ready,
        queued_pages=model.demand.waiting_pages,
        start_seconds=model.start_seconds,
        revision=plan.pin.revision,
        selector=",".join(f"{key}={value}" for key, value in pod.selector(model.name).items()),
        conditions=_conditions(conditions, model.status, model.generation, now),
    )


def invalid(previous: OCRModelStatus, message: str, *, generation: int, now: float) -> OCRModelStatus:
    """For a spec that the operator cannot use at all. Whatever runs is left as it is."""
    holds = {"Ready": False, "Reconciling": False, "Stalled": True, "Degraded": True}
    conditions = {kind: (value, State.INVALID_SPEC.value, message) for kind, value in holds.items()}
    return previous.model_copy(
        update={
            "observed_generation": generation,
            "state": State.INVALID_SPEC.value,
            "conditions": _conditions(conditions, previous, generation, now),
        }
    )


def _trouble(model: Observed, plan: Plan) -> Trouble | None:
    if plan.replicas:
        # A pod from before the latest edit may fail for a reason that the edit has put right.
        current = (each for each in model.pods if each.template_hash == plan.pin.template_hash)
        if trouble := model.creation_trouble or next((each.trouble for each in current if each.trouble), None):
            return trouble
    if plan.replicas < plan.needed:
        remedy = "raise the GPU budget, or wait for other models to finish"
        return Trouble(State.WAITING_FOR_BUDGET, f"It has fewer pods than its work calls for: {remedy}.")
    return None


def _progress(model: Observed, plan: Plan) -> tuple[State, str]:
    scaling, ready = model.spec.scaling, model.serving
    if not plan.replicas and scaling.mode is ScalingMode.EXTERNAL:
        return State.STOPPED, "spec.replicas is 0."
    if not plan.replicas and not scaling.max_replicas:
        return State.STOPPED, "scaling.maxReplicas is 0."
    silent = [sender for sender, seconds in plan.silent_senders.items() if seconds >= _NOTABLE_SILENCE_SECONDS]
    unheard = silent and f"{silent[0]} is not reporting its demand, so scaling is held back: see its log."
    if not plan.replicas:
        return State.IDLE, unheard or "No pod runs, as there is no work. The next request starts one."
    if not ready:
        return State.STARTING, "The first pod is starting. Requests wait for it."
    if model.is_rolling_to(plan.pin.template_hash):
        return State.UPDATING, "Pods are being replaced."
    return State.READY, unheard or "It is taking pages."


def _up_to_date(plan: Plan) -> tuple[bool, str, str]:
    if plan.pin.is_latest:
        return True, "Latest", ""
    when = "when the model is next at zero, or when you change its spec (spec.podAnnotations will do)"
    return False, "RestartPending", f"This release's image and arguments will be used {when}."


def _conditions(
    facts: dict[str, tuple[bool, str, str]], previous: OCRModelStatus, generation: int, now: float
) -> list[Condition]:
    since = {(each.type, each.status): each.last_transition_time for each in previous.conditions}
    return [
        Condition(
            type=kind,
            status="True" if holds else "False",
            reason=reason,
            message=message,
            last_transition_time=since.get((kind, "True" if holds else "False"), timestamp(now)),
            observed_generation=generation,
        )
        for kind, (holds, reason, message) in facts.items()
    ]


def timestamp(now: float) -> str:
    return datetime.datetime.fromtimestamp(now, datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def degradation(status: OCRModelStatus) -> Condition | None:
    return next((each for each in status.conditions if each.type == "Degraded" and each.status == "True"), None)
