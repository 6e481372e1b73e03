"""The stream parser and the scripted engine, against recordings of a real vLLM 0.30.0."""

import contextlib
import json
from pathlib import Path

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_gateway.fleet.stream import BrokenStreamError, CompletionStream
from tests.support import marked
from tests.support.programs import inline
from tests.support.scripted_engine import Answer, ScriptedEngine

RECORDINGS = Path(__file__).parent / "recordings"


def parse(*chunks):
    stream = CompletionStream()
    streamed = "".join(map(stream.feed, chunks))
    completion = stream.completion(stream.finish_reason)
    assert completion.text == streamed
    return completion


@pytest.mark.parametrize(
    ("name", "text", "finish_reason", "tokens"),
    [
        ("finished", " Invoice 4217 Total: 98.50 EUR", "stop", 17),
        ("logprobs", " Invoice 4", "length", 4),
        ("repetition", "()()()()()", "repetition", 5),
    ],
)
@given(cuts=st.lists(st.integers(0, 4200), max_size=8))
def test_a_recording_reads_the_same_however_the_network_cuts_it(name, text, finish_reason, tokens, cuts):
    body, edges = (RECORDINGS / f"{name}.sse").read_bytes(), sorted(cuts)
    completion = parse(*(body[start:end] for start, end in zip([0, *edges], [*edges, None], strict=True)))
    assert (completion.text, completion.finish_reason, completion.output_tokens) == (text, finish_reason, tokens)


def test_tokens_know_where_they_end():
    completion = parse((RECORDINGS / "logprobs.sse").read_bytes())
    assert [token.end for token in completion.tokens] == [4, 8, 9, 10]
    assert completion.tokens[0].logprob == pytest.approx(-0.26447, abs=1e-5)


json_values = st.recursive(
    st.none() | st.integers(-2, 2) | st.text("ab", max_size=2),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["choices", "delta", "content", "usage", "logprobs", "token"]), inner, max_size=3
        )
    ),
)


@given(json_values)
def test_garbage_is_a_broken_stream_and_never_a_crash(value):
    for event in (value, {"choices": [value]}, {"choices": [{"delta": {"content": value}, "logprobs": value}]}):
        with contextlib.suppress(BrokenStreamError):
            assert isinstance(parse(f"data: {json.dumps(event)}\n\n".encode()).text, str)


def shape(choice):
    return (
        sorted(choice["delta"]),
        choice["finish_reason"],
        choice["logprobs"] and sorted(choice["logprobs"]["content"][0]),
    )


def outline(body):
    """What a client relies on, event by event."""
    events = [json.loads(line[6:]) for line in body.splitlines() if line.startswith(b"data: {")]
    assert body.endswith(b"data: [DONE]\n\n")
    return [(event["object"], sorted(event.get("usage", ())), *map(shape, event["choices"])) for event in events]


def test_the_scripted_engine_answers_as_the_recording_does():
    image = {"type": "image_url", "image_url": {"url": inline(marked.png(1, dpi=20))["document_url"]}}
    request = {"model": "smol", "messages": [{"role": "user", "content": [image]}], "logprobs": True, "stream": True}
    with ScriptedEngine("smol", lambda _: Answer("a b c d", "length", tokens_per_event=1)) as engine:
        answer = httpx.post(f"{engine.url}/v1/chat/completions", json=request, trust_env=False)
        refusal = httpx.post(f"{engine.url}/v1/chat/completions", json=request | {"model": "nope"}, trust_env=False)
    assert outline(answer.content) == outline((RECORDINGS / "logprobs.sse").read_bytes())
    assert (refusal.status_code, refusal.json()) == (404, json.loads((RECORDINGS / "wrong-model.json").read_bytes()))
