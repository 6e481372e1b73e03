"""Tells the operator what this process has to read, and takes back its share of the engines' slots."""

import asyncio
import contextlib
import logging
from typing import NoReturn

import aiohttp
import pydantic

from ocrfleet_crds import demand
from ocrfleet_gateway.fleet.fleet import Fleet

log = logging.getLogger(__name__)

_TIMEOUT = aiohttp.ClientTimeout(total=3)
# However often demand rises, the operator hears from one sender at most this often.
_REST_SECONDS = 0.1


async def run(fleet: Fleet, *, operator_url: str, token: str | None, sender: str) -> NoReturn:
    """While the operator is away, the fleet keeps the last share that it was granted."""
    url = operator_url.rstrip("/") + demand.PATH
    # A Secret made from a file ends in a line break, which no header can carry.
    headers = {"Authorization": f"Bearer {token.strip()}"} if token else {}
    last_failure = None
    async with aiohttp.ClientSession(headers=headers, timeout=_TIMEOUT, raise_for_status=True) as session:
        while True:
            fleet.demand_rose.clear()
            try:
                async with session.post(url, json=_report(fleet, sender).model_dump()) as response:
                    fleet.apply_grants(demand.DemandReply.model_validate_json(await response.read()).grants)
                if last_failure:
                    log.info("The operator is taking demand reports again")
                last_failure = None
            except (aiohttp.ClientError, TimeoutError, pydantic.ValidationError) as error:
                if (failure := _describe(error)) != last_failure:
                    log.warning("Models will not scale until the operator at %s is back: %s", operator_url, failure)
                last_failure = failure
            await asyncio.sleep(_REST_SECONDS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(demand.INTERVAL_SECONDS - _REST_SECONDS):
                    await fleet.demand_rose.wait()


def _report(fleet: Fleet, sender: str) -> demand.DemandReport:
    return demand.DemandReport(
        sender=sender,
        pools=fleet.demand(),
        backlog_pages={name: pages for name, (pages, _) in fleet.backlog.items()},
        backlog_gpu_seconds={name: seconds for name, (_, seconds) in fleet.backlog.items()},
    )


def _describe(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientResponseError):
        return "it refuses OCRFLEET_OPERATOR_TOKEN" if error.status == 401 else f"it answered {error.status}"
    return type(error).__name__
