"""What the routes work with."""

import contextlib
import dataclasses
from collections.abc import AsyncIterator
from typing import Annotated

import fastapi

from ocrfleet_gateway.api.access import Access
from ocrfleet_gateway.api.throttle import Throttle
from ocrfleet_gateway.service.process import Process
from ocrfleet_gateway.settings import ServerSettings


@dataclasses.dataclass(frozen=True)
class Services(Process):
    settings: ServerSettings
    access: Access
    throttle: Throttle


async def _services(request: fastapi.Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _cleanup() -> AsyncIterator[contextlib.AsyncExitStack]:
    async with contextlib.AsyncExitStack() as stack:
        yield stack


Running = Annotated[Services, fastapi.Depends(_services)]
Cleanup = Annotated[contextlib.AsyncExitStack, fastapi.Depends(_cleanup)]
"""Closed once the response has been sent, or the caller has left."""
