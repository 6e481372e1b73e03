"""Where a command's documents are read: in this process, or by a gateway. Commands cannot tell the two apart."""

import contextlib
import dataclasses
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import NamedTuple, Protocol

import pydantic

from ocrfleet_gateway import errors, result, runtime
from ocrfleet_gateway.cli import gateway
from ocrfleet_gateway.cli.options import GatewaySettings
from ocrfleet_gateway.fleet import listing
from ocrfleet_gateway.fleet.local import Purpose
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pipeline import Pipeline
from ocrfleet_gateway.settings import FleetSettings, LimitSettings

_UPLOADS_AT_ONCE = 32


class Reading(NamedTuple):
    summary: result.Summary
    pages: AsyncIterator[result.Page]
    """Every page asked for, in order, the failed ones too."""


class Reader(Protocol):
    @property
    def renderer(self) -> Renderer:
        """For exports that need the source."""

    @property
    def capacity(self) -> int:
        """How many one-page documents it takes to keep the engines busy."""

    def read(self, path: Path, options: ReadOptions) -> contextlib.AbstractAsyncContextManager[Reading]: ...

    async def plan(self, path: Path, options: ReadOptions) -> result.Plan: ...

    async def models(self) -> listing.ModelList: ...


@contextlib.asynccontextmanager
async def connect(
    fleet: FleetSettings, limits: LimitSettings, remote: GatewaySettings, purpose: Purpose = "read"
) -> AsyncIterator[Reader]:
    if not remote.gateway:
        # The only caller is this command, and it paces itself.
        unbounded = limits.model_copy(update={"max_queued_pages": sys.maxsize})
        async with runtime.start(fleet, unbounded, purpose) as pipeline:
            yield LocalReader(pipeline)
    elif fleet.backend or fleet.launch or fleet.config:
        raise errors.InvalidRequestError("A gateway has its own engines; drop --backend, --launch and --config.")
    else:
        async with gateway.Gateway(remote) as client, Renderer(limits.documents, workers=1) as renderer:
            yield GatewayReader(client, renderer)


@dataclasses.dataclass(frozen=True)
class LocalReader:
    pipeline: Pipeline

    @property
    def renderer(self) -> Renderer:
        return self.pipeline.renderer

    @property
    def capacity(self) -> int:
        slots = sum(pool.source.spec.in_flight_cap * len(pool.engines) for pool in self.pipeline.fleet.pools.values())
        return slots + self.renderer.workers

    @contextlib.asynccontextmanager
    async def read(self, path: Path, options: ReadOptions) -> AsyncIterator[Reading]:
        document = await self.pipeline.open(options.source(path), options)
        async with self.pipeline.read(document) as pages:
            yield Reading(document.summary, pages)

    async def plan(self, path: Path, options: ReadOptions) -> result.Plan:
        return await self.pipeline.plan(await self.pipeline.open(options.source(path), options))

    async def models(self) -> listing.ModelList:
        return listing.of(self.pipeline.fleet)


@dataclasses.dataclass(frozen=True)
class GatewayReader:
    client: gateway.Gateway
    renderer: Renderer
    capacity: int = _UPLOADS_AT_ONCE

    @contextlib.asynccontextmanager
    async def read(self, path: Path, options: ReadOptions) -> AsyncIterator[Reading]:
        fields = gateway.fields_of(options) | {"stream": True, "allow_partial": True}
        async with self.client.call("POST", "/v1/ocr", form=lambda: gateway.upload(path, fields)) as response:
            events = _events(gateway.lines(response))
            summary = result.Summary.model_validate_json(await anext(events))
            yield Reading(summary, (result.Page.model_validate_json(data) async for data in events))

    async def plan(self, path: Path, options: ReadOptions) -> result.Plan:
        fields = gateway.fields_of(options)
        async with self.client.call("POST", "/v1/plan", form=lambda: gateway.upload(path, fields)) as response:
            return result.Plan.model_validate_json(await response.read())

    async def models(self) -> listing.ModelList:
        async with self.client.call("GET", "/v1/models") as response:
            try:
                return listing.ModelList.model_validate_json(await response.read())
            except pydantic.ValidationError:
                raise errors.InvalidRequestError(
                    "That address is not an ocrfleet gateway; for an engine, use --backend."
                ) from None


async def _events(lines: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """The data of `start` and of each `page`. Only `done` ends a stream well."""
    name = b""
    async for line in lines:
        field, _, value = line.partition(b": ")
        if field == b"event":
            name = value
        elif field == b"data" and name == b"error":
            raise gateway.refusal(value)
        elif field == b"data" and name == b"done":
            return
        elif field == b"data":
            yield value
    raise errors.UnavailableError("The gateway's answer was cut short; try again.", code="gateway_unreachable")
