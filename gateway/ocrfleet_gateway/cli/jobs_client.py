"""The job routes, as the CLI calls them."""

import asyncio
import base64
import json
import re
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib import parse

from ocrfleet_gateway import errors
from ocrfleet_gateway.cli import console, inputs
from ocrfleet_gateway.cli.gateway import Gateway
from ocrfleet_gateway.cli.options import GatewaySettings
from ocrfleet_gateway.jobs import status
from ocrfleet_gateway.pages.source import cannot_open

# A multiple of three, so that the pieces' base64 can be joined.
_PIECE_BYTES = 3 * 2**18
_OUTAGE_SECONDS, _RETRY_SECONDS = 300, 1


def route(job_id: str, *rest: object) -> str:
    return "/".join(("/v1/jobs", parse.quote(job_id.strip(), safe="") or "-", *map(str, rest)))


async def submit(remote: GatewaySettings, given: Sequence[str], fields: Mapping[str, Any]) -> status.Job:
    urls = [each for each in given if re.match(r"https?://", each, re.IGNORECASE)]
    paths = [Path(each) for each in given if "://" not in each]
    if len(urls) + len(paths) < len(given):
        if len(given) > 1:
            raise errors.InvalidRequestError(
                "A job reads one folder in a bucket and nothing else; submit several jobs."
            )
        fields = {**fields, "source": given[0]}
    places = inputs.find(paths) if paths else {}
    for path in places:
        try:
            path.open("rb").close()
        except OSError as error:
            raise errors.UnreadableDocumentError(f"{path}: {cannot_open(error).message}") from None
    body: Any = lambda: _body(fields, places, urls)  # noqa: E731
    async with Gateway(remote) as gateway, gateway.call("POST", "/v1/jobs", form=body) as response:
        return status.Job.model_validate_json(await response.read())


async def describe(gateway: Gateway, job_id: str) -> status.Job:
    async with gateway.call("GET", route(job_id)) as response:
        return status.Job.model_validate_json(await response.read())


async def search(remote: GatewaySettings, having: str | None, limit: int) -> status.JobList:
    query = {"limit": str(limit)} | ({"status": having} if having else {})
    async with Gateway(remote) as gateway, gateway.call("GET", "/v1/jobs", params=query) as response:
        return status.JobList.model_validate_json(await response.read())


async def steer(remote: GatewaySettings, job_id: str, verb: str) -> status.Job:
    async with Gateway(remote) as gateway, gateway.call("POST", route(job_id, verb)) as response:
        return status.Job.model_validate_json(await response.read())


async def delete(remote: GatewaySettings, job_id: str) -> None:
    async with Gateway(remote) as gateway, gateway.call("DELETE", route(job_id)):
        pass


class Outage:
    """A job outlasts a restart of the gateway or the database, so a command that follows it should too."""

    def __init__(self) -> None:
        self._since: float | None = None

    def over(self) -> None:
        self._since = None

    async def wait(self, error: errors.UnavailableError) -> None:
        if self._since is None:
            self._since = time.monotonic()
            console.say(f"{error.message} Trying again.", "yellow")
        if time.monotonic() - self._since > _OUTAGE_SECONDS:
            raise error
        await asyncio.sleep(_RETRY_SECONDS)


async def _body(fields: Mapping[str, Any], places: Mapping[Path, Path], urls: Sequence[str]) -> AsyncIterator[bytes]:
    """Files go into the JSON a piece at a time."""
    if not places and not urls:
        yield json.dumps(fields).encode()
        return
    separator = json.dumps({**fields, "documents": []}).encode().removesuffix(b"]}")
    for path, place in places.items():
        yield separator + b'{"document_name":%s,"document_url":"data:;base64,' % json.dumps(place.as_posix()).encode()
        with path.open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                yield base64.b64encode(piece)
        yield b'"}'
        separator = b","
    for url in urls:
        yield separator + json.dumps({"document_url": url}).encode()
        separator = b","
    yield b"]}"
