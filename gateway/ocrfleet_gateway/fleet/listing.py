"""What a request's `model` can name, and how the fleet is doing: the answer to `GET /v1/models`."""

from typing import Literal

import pydantic

from ocrfleet_crds import catalog, ocrpolicy
from ocrfleet_gateway.fleet.fleet import Fleet
from ocrfleet_gateway.routing import profiles


class _Listed(pydantic.BaseModel, use_attribute_docstrings=True):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "ocrfleet"
    # Mistral's SDK needs these two.
    type: Literal["base"] = "base"
    capabilities: dict[str, bool] = {"ocr": True}


class ListedPolicy(_Listed):
    kind: Literal["policy"] = "policy"
    policy: ocrpolicy.OCRPolicySpec


class ListedPool(pydantic.BaseModel, use_attribute_docstrings=True):
    name: str
    """Pins this pool, when used as `model`."""
    revision: str | None
    state: str
    ready_replicas: int
    max_in_flight: int
    """Pages that each replica is given at once."""
    waiting_pages: int
    """At this gateway."""
    running_pages: int
    routes: dict[catalog.Resolution, profiles.Figures]


class ListedModel(_Listed):
    kind: Literal["model"] = "model"
    modes: tuple[catalog.Mode, ...]
    resolutions: tuple[catalog.Resolution, ...]
    pools: list[ListedPool] = []


class ModelList(pydantic.BaseModel):
    object: Literal["list"] = "list"
    data: list[ListedPolicy | ListedModel]


def of(fleet: Fleet) -> ModelList:
    demand = fleet.demand()
    models: dict[str, ListedModel] = {}
    for state in fleet.states() if fleet.pools else ():
        entry = state.spec.entry
        listed = models.setdefault(
            entry.name, ListedModel(id=entry.name, modes=entry.modes, resolutions=entry.resolutions)
        )
        listed.pools.append(
            ListedPool(
                name=state.name,
                revision=state.revision,
                state=fleet.pools[state.name].source.state or ("Unreachable" if state.cold else "Ready"),
                ready_replicas=state.engines,
                max_in_flight=state.spec.in_flight_cap,
                waiting_pages=demand[state.name].waiting_pages,
                running_pages=demand[state.name].running_pages,
                routes={resolution: profiles.figures(state.spec, resolution) for resolution in entry.resolutions},
            )
        )
    policies = [ListedPolicy(id=name, policy=policy) for name, policy in fleet.policies.items()]
    return ModelList(data=[*policies, *models.values()])
