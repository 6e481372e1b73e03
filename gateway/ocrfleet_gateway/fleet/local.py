"""The fleet of one machine: `--backend`, `--launch` and `--config`, or else the embedded engine."""

import asyncio
import contextlib
import dataclasses
import logging
import re
from collections.abc import AsyncIterator
from typing import Literal

import yarl

from ocrfleet_crds import catalog, manifests
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway import errors
from ocrfleet_gateway.fleet import launch
from ocrfleet_gateway.fleet.client import EngineClient, EngineFaultError
from ocrfleet_gateway.fleet.engine import without_credentials
from ocrfleet_gateway.fleet.fleet import Fleet, PoolSpec
from ocrfleet_gateway.settings import FleetSettings

logger = logging.getLogger(__name__)

Purpose = Literal["read", "plan", "serve"]
"""A plan starts nothing, and a server outlasts backends that are not up yet."""

_ASSUMED_FOR_PLANS = ("LightOnOCR-3-0.8B", "LightOnOCR-3-1B", "LightOnOCR-3-4B")
_NEVER_CALLED = "http://planned.invalid"
_ASK_AGAIN_SECONDS = 1


@contextlib.asynccontextmanager
async def populate(
    fleet: Fleet, engines: EngineClient, settings: FleetSettings, purpose: Purpose
) -> AsyncIterator[None]:
    try:
        config = manifests.load(settings.config)
    except manifests.ManifestError as error:
        raise errors.InvalidRequestError(str(error)) from None
    fleet.set_policies(config.policies)
    roster = _Roster(fleet, config.models, settings.max_in_flight)
    backends = [_parse_backend(text) for text in settings.backend]
    launches = list(settings.launch)
    if not backends and not launches:
        launches = _default_models(config.models, purpose)

    async with contextlib.AsyncExitStack() as stack:
        for model, url in backends:
            if model:
                roster.add(model, url)
            elif purpose != "serve":
                roster.add(await _model_at(engines, url), url)
            elif not await _try_to_add(roster, engines, url):
                logger.warning("Serving without %s until it answers.", without_credentials(url))
                stack.callback(asyncio.create_task(_add_when_up(roster, engines, url)).cancel)
        # One at a time: vLLM sizes its cache by the memory that is free when it starts.
        for name, spec in [roster.find(model) for model in launches]:
            url = _NEVER_CALLED if purpose == "plan" else await stack.enter_async_context(_start(spec))
            roster.add(name, url, launched=True)
        yield


@dataclasses.dataclass
class _Roster:
    fleet: Fleet
    configured: dict[str, OCRModelSpec]
    max_in_flight: int | None
    pools: dict[str, PoolSpec] = dataclasses.field(default_factory=dict)

    def find(self, name: str) -> tuple[str, OCRModelSpec]:
        """An OCRModel by its own name or its model's; failing that, a catalog model with default settings."""
        if name not in self.configured:
            if not (model := catalog.find(name)):
                known = ", ".join([*self.configured, *catalog.MODELS])
                raise errors.InvalidRequestError(f"There is no model named {name!r}; the models are {known}.")
            serving = [own for own, spec in self.configured.items() if spec.entry is model]
            if len(serving) > 1:
                raise errors.InvalidRequestError(f"{' and '.join(serving)} serve {model.name}; name one of them.")
            name = serving[0] if serving else model.name
        spec = self.configured.get(name) or OCRModelSpec(model=name)
        return name, spec.model_copy(update={"max_in_flight": self.max_in_flight or spec.max_in_flight})

    def add(self, model: str, url: str, *, launched: bool = False) -> None:
        name, spec = self.find(model)
        urls = [*self.pools[name].urls, url] if name in self.pools else [url]
        # A launched engine is restarted when it dies, so it is worth waiting for.
        self.pools[name] = PoolSpec(name, spec, urls, wakes=launched, weights_known=launched or bool(spec.weights))
        self.fleet.set_pools(self.pools.values())


def _parse_backend(text: str) -> tuple[str | None, str]:
    model, address = re.split(r"=", text, maxsplit=1) if re.match(r"[^:]*=", text) else ("", text)
    address = re.sub(r"(/v1(/chat/completions)?)?/*$", "", address.strip())
    with contextlib.suppress(ValueError):
        url = yarl.URL(address if "://" in address else f"http://{address}")
        if url.scheme in ("http", "https") and url.host and not catalog.find(address):
            return model.strip() or None, str(url)
    raise errors.InvalidRequestError("A --backend is a server's URL, as in LightOnOCR-3-1B=http://localhost:8000.")


def _default_models(configured: dict[str, OCRModelSpec], purpose: Purpose) -> list[str]:
    if purpose == "plan":
        return list(configured or _ASSUMED_FOR_PLANS)
    if asked_for := [name for name, spec in configured.items() if not spec.entry.is_embedded]:
        name = asked_for[0]
        raise errors.InvalidRequestError(f"No engine serves {name}; add --backend {name}=URL or --launch {name}.")
    return list(configured or [catalog.EMBEDDED])


def _start(spec: OCRModelSpec) -> contextlib.AbstractAsyncContextManager[str]:
    if spec.entry.is_embedded:
        logger.info("Using the embedded engine (RapidOCR on the CPU). For LightOnOCR, add --backend or --launch.")
        return launch.embedded_engine()
    logger.info("Starting vLLM for %s. The first start downloads the weights.", spec.model)
    return launch.vllm_engine(spec)


async def _model_at(engines: EngineClient, url: str) -> str:
    address = without_credentials(url)
    try:
        identity = await engines.identify(url)
    except EngineFaultError as fault:
        message = f"The engine at {address} is unavailable: {fault}."
        raise errors.UnavailableError(message, code="engine_unreachable") from None
    if identity.model is None:
        raise errors.InvalidRequestError(
            f"{address} serves {identity.name[:80]!r}, which is not in the catalog; "
            f"name the model that it is based on, as in --backend LightOnOCR-3-1B={address}."
        )
    return identity.model.name


async def _try_to_add(roster: _Roster, engines: EngineClient, url: str) -> bool:
    try:
        roster.add(await _model_at(engines, url), url)
    except errors.UnavailableError as error:
        roster.fleet.vacancy = roster.fleet.unidentified[url] = error.message
        return False
    roster.fleet.unidentified.pop(url, None)
    return True


async def _add_when_up(roster: _Roster, engines: EngineClient, url: str) -> None:
    try:
        while not await _try_to_add(roster, engines, url):  # noqa: ASYNC110 (a server cannot tell us that it is up)
            await asyncio.sleep(_ASK_AGAIN_SECONDS)
    except errors.OcrError as error:
        roster.fleet.vacancy = roster.fleet.unidentified[url] = error.message
        logger.error("%s", error.message)
