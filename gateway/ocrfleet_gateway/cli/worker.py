"""`ocrfleet worker`."""

import logging

from ocrfleet_gateway.cli import console, flags
from ocrfleet_gateway.settings import ClusterSettings, FleetSettings, LimitSettings, ServiceSettings

logger = logging.getLogger(__name__)


@flags.expand
def worker(*, service: ServiceSettings, fleet: FleetSettings, limits: LimitSettings, cluster: ClusterSettings) -> None:
    """Run the jobs that gateways have accepted into the same database. Start as many as you need."""
    from ocrfleet_gateway.jobs.worker import running
    from ocrfleet_gateway.service import process

    async def work() -> None:
        async with process.start("ocrfleet-worker", service, fleet, limits, cluster) as base, running(base, service):
            logger.info("Working on jobs.")
            await base.stopping.wait()

    console.run(work())
