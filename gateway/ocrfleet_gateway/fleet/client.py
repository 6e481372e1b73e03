"""Talks to OpenAI-compatible servers. Every way that one can fail is translated here."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Self

import aiohttp
import orjson
from opentelemetry import propagate

from ocrfleet_crds import catalog
from ocrfleet_gateway import errors, reading, settings
from ocrfleet_gateway.fleet import request, stream
from ocrfleet_gateway.fleet.engine import Engine, Identity
from ocrfleet_gateway.pages.raster import Tile

_CONNECT_SECONDS = 5
# Twice what the longest answer takes in the fullest batch.
_PAGE_SECONDS = 900
# Servers close an idle connection after 5 s; reusing it just then would look like a fault.
_KEEPALIVE_SECONDS = 3
# A page may wait its turn inside an engine that is busy with others.
_PATIENCE_FACTOR = 5
_COMPLETE_ANSWERS = ("stop", "length", "repetition", "content_filter")


class EngineFaultError(Exception):
    """The engine failed, and another may do better."""

    def __init__(self, message: str, *, reached: bool = True, silent: bool = False) -> None:
        super().__init__(message)
        self.reached = reached
        """False when the engine never took the page, so that the page cannot be the cause."""
        self.silent = silent


class EngineClient:
    def __init__(self, *, api_key: str | None = None, idle_seconds: float = settings.IDLE_SECONDS) -> None:
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._idle_seconds = idle_seconds

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEPALIVE_SECONDS),
            timeout=aiohttp.ClientTimeout(total=_PAGE_SECONDS, sock_connect=_CONNECT_SECONDS),
            headers=self._headers,
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def identify(self, url: str, model: catalog.Model | None = None) -> Identity:
        """Ask a server what it serves. Of several, take `model`, or else one that the catalog knows."""
        try:
            async with (
                _translated(),
                asyncio.timeout(2 * _CONNECT_SECONDS),
                self._session.get(f"{url}/v1/models", allow_redirects=False) as response,
            ):
                await _check_status(response)
                served = [
                    Identity(
                        str(entry["id"]), str(entry.get("root") or ""), int(entry.get("max_model_len") or 0) or None
                    )
                    for entry in orjson.loads(await response.read())["data"]
                ]
                return max(served, key=lambda identity: (identity.model == model is not None, bool(identity.model)))
        except EngineFaultError as fault:
            raise EngineFaultError(str(fault), reached=False) from None
        except (ValueError, LookupError, TypeError, AttributeError, errors.OcrError):
            raise EngineFaultError("its /v1/models lists no model; check the URL", reached=False) from None

    async def complete(
        self, engine: Engine, prompt: request.Prompt, tile: Tile, is_loop: Callable[[str], bool]
    ) -> reading.Completion:
        """Read one image. Leaving early, by cancellation or for a loop, closes the connection and so stops the GPU."""
        identity = engine.identity = engine.identity or await self.identify(engine.url, prompt.model)
        body = request.body(prompt, tile, identity)
        headers = {"Content-Type": "application/json", "Content-Length": str(len(body))}
        propagate.inject(headers)
        answer = stream.CompletionStream()
        async with (
            _translated(),
            _watchdog(engine, self._idle_seconds) as note_output,
            self._session.post(
                f"{engine.url}/v1/chat/completions",
                data=_in_one_piece(body),
                headers=headers,
                allow_redirects=False,
            ) as response,
        ):
            await _check_status(response)
            async for data in response.content.iter_any():
                text = answer.feed(data)
                # The CPU engine holds its text until the page is done, and shows its progress by empty events.
                if text or prompt.model.is_embedded:
                    note_output()
                if text and is_loop(text):
                    response.close()
                    return answer.completion("loop")
            if answer.finish_reason not in _COMPLETE_ANSWERS:
                raise EngineFaultError("it stopped part-way through the page")
            note_output()
            return answer.completion(answer.finish_reason)


async def _in_one_piece(body: bytes) -> AsyncIterator[bytes]:
    """aiohttp warns of a large body given as bytes, and copies one given as a file twice."""
    yield body


@contextlib.asynccontextmanager
async def _watchdog(engine: Engine, idle_seconds: float) -> AsyncIterator[Callable[[], None]]:
    """Time out when the engine produces nothing: a stopping vLLM leaves its requests open for ever."""
    loop = asyncio.get_running_loop()
    page_output_at = loop.time()
    timer: asyncio.TimerHandle

    def note_output() -> None:
        nonlocal page_output_at
        page_output_at = loop.time()
        engine.produced(page_output_at)

    def check() -> None:
        nonlocal timer
        engine_deadline = max(engine.last_output_at, page_output_at) + idle_seconds
        deadline = min(engine_deadline, page_output_at + _PATIENCE_FACTOR * idle_seconds)
        if deadline > loop.time():
            timer = loop.call_at(deadline, check)
        else:
            limit.reschedule(deadline)

    async with asyncio.timeout(None) as limit:
        timer = loop.call_later(idle_seconds, check)
        try:
            yield note_output
        finally:
            timer.cancel()


@contextlib.asynccontextmanager
async def _translated() -> AsyncIterator[None]:
    try:
        yield
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        cause = (
            "its TLS certificate is not trusted" if isinstance(error, aiohttp.ClientSSLError) else "it is unreachable"
        )
        raise EngineFaultError(f"{cause}; check that it is running at that address", reached=False) from None
    except TimeoutError:
        raise EngineFaultError("it has gone silent; restart it", silent=True) from None
    except (aiohttp.ClientError, ConnectionError):
        raise EngineFaultError("it dropped the connection; see its log") from None
    except stream.BrokenStreamError as error:
        raise EngineFaultError(f"{error}; see its log") from None


async def _check_status(response: aiohttp.ClientResponse) -> None:
    match response.status:
        case 200:
            return
        case 400 | 413 | 422:
            raise errors.UnreadableDocumentError(
                f"The engine refused the page ({await _refusal(response)}); check its arguments.", code="engine_refused"
            )
        case 401 | 403:
            raise EngineFaultError("it wants an API key; set --backend-api-key", reached=False)
        case 404:
            raise EngineFaultError("it answered 404; check that the URL is an OpenAI-compatible server's")
        case status:
            raise EngineFaultError(f"it answered {status}; see its log", reached=status not in (429, 503))


async def _refusal(response: aiohttp.ClientResponse) -> str:
    try:
        message = orjson.loads(await response.content.read(2**16))["error"]["message"]
        # After its first line, a validation error echoes the request.
        return str(message.partition("\n")[0].partition("data:")[0][:200])
    except (ValueError, LookupError, TypeError, AttributeError):
        return f"HTTP {response.status}"
