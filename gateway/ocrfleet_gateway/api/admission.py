"""A tenant's limits, as dependencies of a route. They are checked after the key and before the body is read."""

from collections.abc import AsyncIterator

import fastapi

from ocrfleet_gateway.api.access import Tenant
from ocrfleet_gateway.api.services import Running


async def _turn(tenant: Tenant, services: Running) -> AsyncIterator[None]:
    async with services.throttle.turn(tenant):
        yield


async def _a_page_left(tenant: Tenant, services: Running) -> None:
    services.throttle.check_rate(tenant, 1)


TAKES_A_TURN = fastapi.Depends(_turn)
"""For routes that receive a document. The turn lasts until the answer has been sent."""
NEEDS_A_PAGE = fastapi.Depends(_a_page_left)
