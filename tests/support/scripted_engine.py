"""An OpenAI-compatible server that answers as vLLM does, from a script.

    with ScriptedEngine() as engine:                       # reads `marked` pages perfectly
    engine.script = lambda call: Answer(status=500)        # or as told, call by call

As a process of its own: `python -m tests.support.scripted_engine --seconds 0.5` prints its URL.
"""

import argparse
import asyncio
import base64
import dataclasses
import functools
import io
import json
import re
import socket
import threading
import time

from aiohttp import web
from PIL import Image

from tests.support import marked


@dataclasses.dataclass
class Call:
    body: dict
    headers: dict
    image: bytes = dataclasses.field(repr=False)
    aborted: bool = False

    @functools.cached_property
    def number(self):
        return marked.number_in(self.image)

    @property
    def size(self):
        return Image.open(io.BytesIO(self.image)).size

    @property
    def grounding(self):
        return len(self.body["messages"][0]["content"]) == 2


@dataclasses.dataclass
class Answer:
    text: str | None = None
    """By default, a perfect reading of a `marked` page."""
    finish_reason: str | None = "stop"
    seconds: float = 0
    """Spread over the events."""
    status: int = 200
    raw: bytes | None = None
    """Sent in place of the events."""
    ending: str = "done"
    """After half of the text, `cut` drops the connection and `hang` goes silent."""
    gate: threading.Event | None = None
    """Nothing is sent until it is set."""
    tokens_per_event: int = 8


def perfect(call):
    return ("![text](0,0,1000,1000) " if call.grounding else "") + marked.text_of(call.number)


class ScriptedEngine:
    def __init__(self, name="LightOnOCR-3-0.8B", script=None, *, port=0, context=24576, api_key=None, keep_calls=True):
        self.name, self.context, self.api_key, self.port = name, context, api_key, port
        self.script = script or (lambda call: Answer())
        self.calls = []
        self.running = self.most_running = self.total = 0
        self._keep_calls = keep_calls

    def __enter__(self):
        """It can be entered again after leaving, and comes back on the same port."""
        listener = socket.create_server(("127.0.0.1", self.port), backlog=2048)
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        started = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(listener, started),), daemon=True)
        self._thread.start()
        started.wait()
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._stop()
            self._thread.join()

    @property
    def numbers(self):
        return [call.number for call in self.calls]

    async def _serve(self, listener, started):
        app = web.Application(client_max_size=2**28)
        app.add_routes(
            [
                web.get("/health", self._health),
                web.get("/v1/models", self._models),
                web.post("/v1/chat/completions", self._complete),
            ]
        )
        runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=2048).start()
        stopped = asyncio.Event()
        self._stop = functools.partial(asyncio.get_running_loop().call_soon_threadsafe, stopped.set)
        started.set()
        await stopped.wait()
        await runner.cleanup()

    async def _health(self, _):
        return web.Response()

    async def _models(self, request):
        if self.api_key and request.headers.get("Authorization") != f"Bearer {self.api_key}":
            return web.json_response({"error": "Unauthorized"}, status=401)
        model = {
            "id": self.name,
            "object": "model",
            "owned_by": "vllm",
            "root": self.name,
            "max_model_len": self.context,
        }
        return web.json_response({"object": "list", "data": [model]})

    async def _complete(self, request):
        body = json.loads(await request.read())
        if body["model"] != self.name:
            return _error(404, f"The model `{body['model']}` does not exist.", "NotFoundError", "model")
        if body.get("max_tokens", 0) > self.context:
            return _error(400, "max_tokens cannot be greater than max_model_len", "BadRequestError", "max_tokens")
        image = body["messages"][0]["content"][0]["image_url"].pop("url").partition(",")[2]
        call = Call(body, dict(request.headers), base64.b64decode(image))
        if self._keep_calls:
            self.calls.append(call)
        self.total += 1
        self.running += 1
        self.most_running = max(self.most_running, self.running)
        try:
            return await self._answer(request, call, self.script(call))
        except (asyncio.CancelledError, ConnectionError):
            call.aborted = True
            raise asyncio.CancelledError from None
        finally:
            self.running -= 1

    async def _answer(self, request, call, answer):
        while answer.gate and not answer.gate.is_set():  # noqa: ASYNC110 (another thread sets it)
            await asyncio.sleep(0.01)
        if answer.status != 200:
            return _error(answer.status, answer.text or "EngineCore encountered an issue.", "InternalServerError", None)
        if not call.body.get("stream"):
            await asyncio.sleep(answer.seconds)
            choice = {"index": 0, "message": {"role": "assistant", "content": _text(call, answer)}}
            choices = [{**choice, "finish_reason": answer.finish_reason}]
            return web.json_response({"id": "chatcmpl-1", "object": "chat.completion", "choices": choices})
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream; charset=utf-8"})
        await response.prepare(request)
        events = [answer.raw] if answer.raw else list(self._events(call, answer))
        started = time.monotonic()
        for number, event in enumerate(events if answer.ending == "done" else events[: len(events) // 2], 1):
            await asyncio.sleep(started + answer.seconds * number / len(events) - time.monotonic())
            await response.write(event)
        if answer.ending == "hang":
            await asyncio.Future()
        if answer.ending == "cut":
            request.transport.abort()
        return response

    def _events(self, call, answer):
        def event(choices, **more):
            fields = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": self.name}
            return f"data: {json.dumps({**fields, 'choices': choices, **more})}\n\n".encode()

        def choice(delta, tokens=(), finish_reason=None):
            entries = [{"token": t, "logprob": -0.05, "bytes": list(t.encode()), "top_logprobs": []} for t in tokens]
            logprobs = {"content": entries} if entries and call.body.get("logprobs") else None
            return [{"index": 0, "delta": delta, "logprobs": logprobs, "finish_reason": finish_reason}]

        tokens = re.findall(r"\s?\w{1,6}|.", _text(call, answer), re.DOTALL)
        yield event(choice({"role": "assistant", "content": ""}))
        for start in range(0, max(len(tokens), 1), answer.tokens_per_event):
            batch = tokens[start : start + answer.tokens_per_event]
            # As in vLLM, the finishing event can carry text.
            finish_reason = answer.finish_reason if start + len(batch) == len(tokens) else None
            yield event(choice({"content": "".join(batch)}, batch, finish_reason))
        yield event([], usage={"prompt_tokens": 0, "total_tokens": len(tokens), "completion_tokens": len(tokens)})
        yield b"data: [DONE]\n\n"


def _text(call, answer):
    return perfect(call) if answer.text is None else answer.text


def _error(status, message, kind, param):
    return web.json_response(
        {"error": {"message": message, "type": kind, "param": param, "code": status}}, status=status
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--name", default="LightOnOCR-3-0.8B")
    parser.add_argument("--seconds", type=float, default=0)
    arguments = parser.parse_args()
    with ScriptedEngine(arguments.name, lambda _: Answer(seconds=arguments.seconds), keep_calls=False) as engine:
        print(engine.url, flush=True)
        threading.Event().wait()
