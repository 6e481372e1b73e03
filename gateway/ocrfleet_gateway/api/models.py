"""What a request's `model` can name, and how the fleet is doing."""

from typing import Literal

import fastapi
import pydantic

from ocrfleet_crds import catalog, ocrpolicy
from ocrfleet_gateway.api import openapi
from ocrfleet_gateway.api.access import Tenant
from ocrfleet_gateway.api.services import Running
from ocrfleet_gateway.routing import profiles

router = fastapi.APIRouter(prefix="/v1", tags=["Models"], responses=openapi.ERRORS)


class _Listed(pydantic.BaseModel, use_attribute_docstrings=True):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str = "ocrfleet"


class ListedPolicy(_Listed):
    kind: Literal["policy"] = "policy"
    policy: ocrpolicy.OCRPolicySpec


class ListedPool(pydantic.BaseModel, use_attribute_docstrings=True):
    name: str
    """Pins this pool, when used as `model`."""
    revision: str | None
    state: str
    ready_replicas: int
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


@router.get("/models")
async def list_models(_: Tenant, services: Running) -> ModelList:
    """The policies and models that a request can name. A model at zero replicas is listed too."""
    fleet = services.pipeline.fleet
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
                waiting_pages=demand[state.name].waiting_pages,
                running_pages=demand[state.name].running_pages,
                routes={resolution: profiles.figures(state.spec, resolution) for resolution in entry.resolutions},
            )
        )
    policies = [ListedPolicy(id=name, policy=policy) for name, policy in fleet.policies.items()]
    return ModelList(data=[*policies, *models.values()])
