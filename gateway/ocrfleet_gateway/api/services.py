"""What the routes work with."""

import contextlib
import dataclasses
from collections.abc import AsyncIterator
from typing import Annotated

import fastapi

from ocrfleet_gateway.api.access import Access
from ocrfleet_gateway.pipeline import Pipeline
from ocrfleet_gateway.settings import ServerSettings
from ocrfleet_gateway.storage.upkeep import Storage
from ocrfleet_gateway.tenants import Tenants


@dataclasses.dataclass(frozen=True)
class Services:
    pipeline: Pipeline
    access: Access
    storage: Storage
    tenants: Tenants
    settings: ServerSettings


async def _services(request: fastapi.Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _cleanup() -> AsyncIterator[contextlib.AsyncExitStack]:
    async with contextlib.AsyncExitStack() as stack:
        yield stack


Running = Annotated[Services, fastapi.Depends(_services)]
Cleanup = Annotated[contextlib.AsyncExitStack, fastapi.Depends(_cleanup)]
"""Closed once the response has been sent, or the caller has left."""
