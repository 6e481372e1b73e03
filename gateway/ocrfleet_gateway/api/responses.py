"""Answers that may be long: files and event streams."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import PurePosixPath
from typing import IO
from urllib import parse

import fastapi
import pydantic
from starlette import requests, responses, types

from ocrfleet_gateway.export.formats import Format

_CHUNK_BYTES = 2**18
# Proxies close a connection that says nothing for 30 or 60 s, and a model can take minutes to start.
_HEARTBEAT_SECONDS = 10
_STALLED_READER_SECONDS = 120


class Streamed(responses.StreamingResponse):
    """Gives up on a caller who stops reading, so that they cannot hold a document's work for ever."""

    async def stream_response(self, send: types.Send) -> None:
        async def send_in_time(message: types.Message) -> None:
            async with asyncio.timeout(_STALLED_READER_SECONDS):
                await send(message)

        with contextlib.suppress(TimeoutError):
            await super().stream_response(send_in_time)


def from_file(file: IO[bytes], media_type: str, *, status: int = 200, headers: Mapping[str, str] = {}) -> Streamed:
    """Everything written to `file` so far."""
    size = file.tell()
    file.seek(0)

    async def chunks() -> AsyncIterator[bytes]:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk

    return Streamed(chunks(), status, {**headers, "Content-Length": str(size)}, media_type)


def exported(file: IO[bytes], wanted: Format, name: str) -> Streamed:
    if wanted is Format.JSON:
        return from_file(file, wanted.media_type)
    filename = parse.quote(PurePosixPath(name).stem[:200] + wanted.suffix, safe="", errors="replace")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{filename}", "X-Content-Type-Options": "nosniff"}
    return from_file(file, wanted.media_type, headers=headers)


class EventStream(Streamed):
    def __init__(self, events: AsyncIterator[tuple[str, pydantic.BaseModel]]) -> None:
        lines = (f"event: {name}\ndata: {data.model_dump_json()}\n\n" async for name, data in events)
        headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        super().__init__(lines, headers=headers, media_type="text/event-stream")

    async def stream_response(self, send: types.Send) -> None:
        async def beat() -> None:
            while True:
                await asyncio.sleep(_HEARTBEAT_SECONDS)
                await send({"type": "http.response.body", "body": b": waiting\n\n", "more_body": True})

        heartbeat = asyncio.create_task(beat())
        try:
            await super().stream_response(send)
        finally:
            heartbeat.cancel()


@contextlib.contextmanager
def while_connected(request: fastapi.Request) -> Iterator[None]:
    """Cancel the work inside when the caller hangs up. Use it once the body has been read."""
    worker = asyncio.current_task()
    assert worker

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        worker.cancel()

    watcher = asyncio.create_task(watch())
    try:
        yield
    except asyncio.CancelledError:
        if watcher.done() and not worker.uncancel():
            raise requests.ClientDisconnect from None
        raise
    finally:
        watcher.cancel()
