"""What a request's `model` can name, and how the fleet is doing."""

import fastapi

from ocrfleet_gateway.api import openapi
from ocrfleet_gateway.api.access import Tenant
from ocrfleet_gateway.api.services import Running
from ocrfleet_gateway.fleet import listing

router = fastapi.APIRouter(prefix="/v1", tags=["Models"], responses=openapi.ERRORS)


@router.get("/models")
async def list_models(tenant: Tenant, services: Running) -> listing.ModelList:
    """The policies and models that your key can name. A model at zero replicas is listed too."""
    listed = listing.of(services.pipeline.fleet)
    if allowed := services.tenants.allowance(tenant).policies:
        listed.data = [entry for entry in listed.data if entry.id in allowed]
    return listed
