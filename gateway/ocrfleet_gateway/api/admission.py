"""Applies a tenant's limits to routes. The dependencies are checked after the key and before the body is read."""

import contextlib
from collections.abc import AsyncIterator

import fastapi

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.api.access import Tenant
from ocrfleet_gateway.api.services import Running, Services
from ocrfleet_gateway.document import Document


async def _turn(tenant: Tenant, services: Running) -> AsyncIterator[None]:
    async with services.throttle.turn(tenant):
        yield


async def _a_page_left(tenant: Tenant, services: Running) -> None:
    services.throttle.check_rate(tenant, 1)


TAKES_A_TURN = fastapi.Depends(_turn)
"""For routes that receive a document. The turn lasts until the answer has been sent."""
NEEDS_A_PAGE = fastapi.Depends(_a_page_left)


@contextlib.asynccontextmanager
async def read_within_rate(document: Document, services: Services) -> AsyncIterator[AsyncIterator[result.Page]]:
    """`Pipeline.read`, counted against the page rate. Pages that no engine read are given back, for the retry."""
    tenant, unserved = document.caller.tenant, 0

    async def counted(pages: AsyncIterator[result.Page]) -> AsyncIterator[result.Page]:
        nonlocal unserved
        async for page in pages:
            unserved += page.error is not None and page.error.type == errors.UnavailableError.type
            yield page

    services.throttle.check_rate(tenant, len(document.indices))
    services.throttle.count(tenant, len(document.indices))
    try:
        async with services.pipeline.read(document) as pages:
            yield counted(pages)
    finally:
        services.throttle.count(tenant, -unserved - document.backlog.unfinished)
