"""The chat completion request that reads one image."""

import dataclasses
from typing import Any

import orjson

from ocrfleet_crds import catalog, vllm_command
from ocrfleet_gateway.fleet.engine import Identity
from ocrfleet_gateway.pages.raster import Tile

# Warm enough to leave the rut that the first reading fell into.
_RESAMPLE_TEMPERATURE = 0.4
# The chat template's own tokens and the one-word prompt.
_PROMPT_TOKENS = 64
_IMAGE_PLACEHOLDER = "\0"


@dataclasses.dataclass(frozen=True)
class Prompt:
    model: catalog.Model
    mode: catalog.Mode
    priority: int = 0
    logprobs: bool = False
    resample: bool = False


def body(prompt: Prompt, tile: Tile, identity: Identity) -> bytes:
    model, sampling = prompt.model, prompt.model.sampling
    content: list[dict[str, Any]] = [{"type": "image_url", "image_url": {"url": _IMAGE_PLACEHOLDER}}]
    # The models were trained on this one word or on no text at all.
    if prompt.mode is catalog.Mode.GROUNDING:
        content.append({"type": "text", "text": "grounding"})
    fields: dict[str, Any] = {
        "messages": [{"role": "user", "content": content}],
        "model": identity.name,
        "temperature": max(sampling.temperature, _RESAMPLE_TEMPERATURE) if prompt.resample else sampling.temperature,
        "top_p": sampling.top_p,
        "chat_template_kwargs": {"enable_thinking": False},
        "stream": True,
        "stream_options": {"include_usage": True},
        # A server that someone else started sends an event for every token, unless it is asked not to.
        "stream_interval": vllm_command.STREAM_INTERVAL,
        "priority": prompt.priority,
    }
    if prompt.logprobs:
        fields["logprobs"] = True
    # A limit that does not fit is refused; with none, the server allows the rest of its context.
    image_tokens = tile.width * tile.height // model.unit**2
    if identity.context is None or image_tokens + _PROMPT_TOKENS + sampling.max_tokens <= identity.context:
        fields["max_tokens"] = sampling.max_tokens
    # Base64 needs no escaping, so the image skips the JSON encoder.
    before, _, after = orjson.dumps(fields).partition(orjson.dumps(_IMAGE_PLACEHOLDER))
    return b"".join((before, b'"', tile.data_url, b'"', after))
