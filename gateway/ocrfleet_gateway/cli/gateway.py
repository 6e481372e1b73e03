"""A client of the HTTP API, for commands that are given `--gateway`."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Any, Self

import aiohttp
import pydantic

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.cli.options import GatewaySettings
from ocrfleet_gateway.fleet.engine import without_credentials
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.pages.source import cannot_open

# A gateway answers within its wait for a cold model, and a stream has a heartbeat.
_SILENCE_SECONDS = 600
_CONNECT_SECONDS = 10


class Gateway:
    def __init__(self, settings: GatewaySettings) -> None:
        url = (settings.gateway or "").rstrip("/").removesuffix("/v1")
        self._url = url if "://" in url else f"http://{url}"
        self._headers = (
            {"Authorization": f"Bearer {settings.api_key.get_secret_value().strip()}"} if settings.api_key else {}
        )

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=_SILENCE_SECONDS),
            headers=self._headers,
            trust_env=True,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    @contextlib.asynccontextmanager
    async def call(
        self, method: str, path: str, *, form: Callable[[], aiohttp.FormData] | None = None, **arguments: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yields a 200, waits out a 429, and raises OcrError for all else. `form` makes a body for each try."""
        try:
            while True:
                async with self._session.request(
                    method, self._url + path, data=form and form(), **arguments
                ) as response:
                    if response.status == 200:
                        yield response
                        return
                    if response.status != errors.OverloadedError.status or "Retry-After" not in response.headers:
                        raise refusal(await response.read(), response.status)
                await asyncio.sleep(float(response.headers["Retry-After"]))
        except (aiohttp.ClientError, TimeoutError) as error:
            what = (
                "is unreachable"
                if isinstance(error, aiohttp.ClientConnectorError | ValueError)
                else "stopped answering"
            )
            message = f"The gateway at {without_credentials(self._url)} {what}; check the URL and that it is running."
            raise errors.UnavailableError(message, code="gateway_unreachable") from None


def upload(path: Path, fields: Mapping[str, Any]) -> aiohttp.FormData:
    form = aiohttp.FormData(
        {name: value if isinstance(value, str) else json.dumps(value) for name, value in fields.items()}
    )
    try:
        form.add_field("file", path.open("rb"), filename=path.name.encode(errors="replace").decode())
    except OSError as error:
        raise cannot_open(error) from None
    return form


def fields_of(options: ReadOptions) -> dict[str, Any]:
    fields = options.model_dump(mode="json", exclude_defaults=True)
    return fields | ({"password": options.password.get_secret_value()} if options.password else {})


async def lines(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """A page with its pictures is longer than aiohttp's own line reader allows."""
    pieces: list[bytes] = []
    async for chunk in response.content.iter_any():
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            yield b"".join([*pieces, piece])
            pieces = []
        pieces.append(rest)


def refusal(body: bytes, status: int = 500) -> errors.OcrError:
    try:
        told = result.ErrorResponse.model_validate_json(body)
    except pydantic.ValidationError:
        return errors.UnavailableError(f"The gateway's address answered HTTP {status}; check the URL and any proxy.")
    kind = next((kind for kind in errors.OcrError.__subclasses__() if kind.type == told.type), errors.OcrError)
    return kind(told.message, code=told.code, param=told.param)
