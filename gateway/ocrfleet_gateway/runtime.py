"""Puts a pipeline together from settings, and takes it apart again."""

import contextlib
import socket
from collections.abc import AsyncIterator

from ocrfleet_gateway import errors
from ocrfleet_gateway.fleet import local
from ocrfleet_gateway.fleet.client import EngineClient
from ocrfleet_gateway.fleet.fleet import Fleet
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import MEGABYTE
from ocrfleet_gateway.pipeline import Pipeline
from ocrfleet_gateway.settings import ClusterSettings, FleetSettings, LimitSettings
from ocrfleet_gateway.stages.cache import PageCache


@contextlib.asynccontextmanager
async def start(
    settings: FleetSettings, limits: LimitSettings, purpose: local.Purpose, cluster: ClusterSettings | None = None
) -> AsyncIterator[Pipeline]:
    fleet = Fleet(cold_wait_seconds=settings.cold_wait, max_queued_pages=limits.max_queued_pages)
    api_key = settings.backend_api_key.get_secret_value() if settings.backend_api_key else None
    engines = EngineClient(api_key=api_key, idle_seconds=settings.idle_timeout)
    if cluster and cluster.namespace:
        if settings.backend or settings.launch or settings.config:
            raise errors.InvalidRequestError("In a namespace the models come from the cluster; drop the other engines.")
        populated = _join(fleet, cluster.namespace, cluster)
    else:
        populated = local.populate(fleet, engines, settings, purpose)
    async with Renderer(limits.documents, limits.render_workers) as renderer, engines, populated:
        yield Pipeline(renderer, fleet, engines, PageCache(limits.cache_mb * MEGABYTE))


def _join(fleet: Fleet, namespace: str, cluster: ClusterSettings) -> contextlib.AbstractAsyncContextManager[None]:
    # The Kubernetes client is slow to import, and only a cluster needs it.
    from ocrfleet_gateway.cluster import membership

    token = cluster.operator_token.get_secret_value() if cluster.operator_token else None
    return membership.join(
        fleet, namespace=namespace, operator_url=cluster.operator_url, token=token, sender=socket.gethostname()
    )
