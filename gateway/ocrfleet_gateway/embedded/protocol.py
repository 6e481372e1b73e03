"""The part of OpenAI's chat protocol that reading a page needs, in the shapes that vLLM gives it."""

import io
import math
import time
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
import numpy.typing as npt
import pybase64
import pydantic
from PIL import Image, ImageOps

from ocrfleet_crds import catalog
from ocrfleet_gateway.embedded.lines import Word

MAX_PIXELS = 25_000_000
"""Five times the largest page that the gateway sends."""
MAX_SIDE = 20_000
FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF")
WORDS_PER_CHUNK = 16

Json = dict[str, Any]


class RefusalError(Exception):
    def __init__(self, message: str, *, status: int = 400, param: str | None = None):
        super().__init__(message)
        kind = "NotFoundError" if status == 404 else "BadRequestError"
        self.status = status
        self.body = {"error": {"message": message, "type": kind, "param": param, "code": status}}


class _Url(pydantic.BaseModel):
    url: str


class _Part(pydantic.BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: _Url | None = None


class _Message(pydantic.BaseModel):
    content: list[_Part] | str


class _StreamOptions(pydantic.BaseModel):
    include_usage: bool = False


class Request(pydantic.BaseModel):
    """Sampling fields are accepted and have no effect: the reading is deterministic."""

    model: str | None = None
    messages: list[_Message]
    max_tokens: pydantic.PositiveInt | None = None
    max_completion_tokens: pydantic.PositiveInt | None = None
    logprobs: bool | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None

    @property
    def parts(self) -> list[_Part]:
        contents = (message.content for message in self.messages)
        return [part for c in contents for part in ([_Part(type="text", text=c)] if isinstance(c, str) else c)]

    @property
    def grounding(self) -> bool:
        return any(part.text.strip() == catalog.Mode.GROUNDING for part in self.parts)

    @property
    def image_urls(self) -> list[str]:
        return [part.image_url.url for part in self.parts if part.image_url]


def parse(body: bytes) -> Request:
    try:
        request = Request.model_validate_json(body)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = ".".join(["body", *map(str, first["loc"])])
        raise RefusalError(f"{place}: {first['msg']}", param=place) from None
    if request.model not in (None, catalog.EMBEDDED):
        raise RefusalError(f"The model `{request.model}` does not exist.", status=404, param="model")
    if len(request.image_urls) != 1:
        raise RefusalError("This engine reads exactly one image a request.", param="image")
    if not request.image_urls[0].startswith("data:"):
        raise RefusalError("This engine fetches nothing; send the image as a base64 data URL.", param="image")
    return request


def pixels(data_url: str) -> npt.NDArray[np.uint8]:
    """Upright, in RGB, and with transparency on white."""
    try:
        data = pybase64.b64decode(data_url.partition(",")[2], validate=True)
        image: Image.Image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE:
            limits = f"more than {MAX_PIXELS:,} pixels, or {MAX_SIDE:,} on a side"
            raise RefusalError(f"The image has {limits}; send it smaller or in parts.", param="image")
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I;16"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.asarray(image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise RefusalError(f"Failed to load image: {error}") from None


class Reply:
    """One word, or one piece of markup, is one token."""

    def __init__(self, request: Request):
        self._request = request
        self._head = {"id": f"chatcmpl-{uuid.uuid4().hex[:16]}", "created": int(time.time()), "model": catalog.EMBEDDED}

    def whole(self, words: Sequence[Word]) -> Json:
        words, reason = self._limited(words)
        choice = {"message": {"role": "assistant", "content": _text(words)}, "logprobs": self._logprobs(words)}
        choices = [{"index": 0, **choice, "finish_reason": reason}]
        return {**self._head, "object": "chat.completion", "choices": choices, "usage": _usage(words)}

    def opening(self) -> Json:
        return self._chunk({"role": "assistant", "content": ""})

    def still_working(self) -> Json:
        return self._chunk({"content": ""})

    def chunks(self, words: Sequence[Word]) -> Iterator[Json]:
        words, reason = self._limited(words)
        for start in range(0, len(words), WORDS_PER_CHUNK):
            some = words[start : start + WORDS_PER_CHUNK]
            yield self._chunk({"content": _text(some)}, logprobs=self._logprobs(some))
        yield self._chunk({"content": ""}, reason=reason)
        if self._request.stream_options and self._request.stream_options.include_usage:
            yield {**self._chunk({}), "choices": [], "usage": _usage(words)}

    def _limited(self, words: Sequence[Word]) -> tuple[Sequence[Word], str]:
        kept = words[: self._request.max_completion_tokens or self._request.max_tokens]
        return kept, "stop" if len(kept) == len(words) else "length"

    def _chunk(self, delta: Json, *, logprobs: Json | None = None, reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "logprobs": logprobs, "finish_reason": reason}
        return {**self._head, "object": "chat.completion.chunk", "choices": [choice]}

    def _logprobs(self, words: Sequence[Word]) -> Json | None:
        if not self._request.logprobs:
            return None
        entries = [
            {"token": text, "logprob": math.log(min(confidence, 1)), "bytes": list(text.encode()), "top_logprobs": []}
            for text, confidence in words
        ]
        return {"content": entries}


def _text(words: Sequence[Word]) -> str:
    return "".join(word.text for word in words)


def _usage(words: Sequence[Word]) -> Json:
    return {"prompt_tokens": 0, "completion_tokens": len(words), "total_tokens": len(words)}
