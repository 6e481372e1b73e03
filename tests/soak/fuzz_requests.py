"""Fuzzes the parsers of what callers and engines send, with atheris.

python -m tests.soak.fuzz_requests [-max_total_time=60] [libFuzzer's other options]
"""

import base64
import contextlib
import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ocrfleet_gateway"]):
    from ocrfleet_gateway import errors, selection
    from ocrfleet_gateway.api import inline
    from ocrfleet_gateway.fleet import stream

DEFAULTS = ["-max_total_time=60", "-max_len=200", "-timeout=10", f"-artifact_prefix={tempfile.gettempdir()}/"]
EVENT_PARTS = (
    b'data: {"choices":[', b'{"delta":{"content":', b'"text"', b'"logprobs":{"content":[', b'{"token":"a","logprob":',
    b'"finish_reason":', b'"usage":{"completion_tokens":', b"]}\n", b"}", b"null", b"1e999", b"data: [DONE]\n",
)  # fmt: skip


def lift(body):
    kept = []
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(body)
        left = inline.lift(Path(file.name), lambda pieces: kept.append(b"".join(pieces)) or "kept", most_left=2**20)
    return left, kept


def check(data):
    with contextlib.suppress(errors.InvalidRequestError):
        chosen = selection.indices(data.decode("latin-1"), 50)
        assert chosen == sorted(set(chosen) & set(range(50)))

    with contextlib.suppress(stream.BrokenStreamError):
        answer = stream.CompletionStream()
        text = answer.feed(b"".join(EVENT_PARTS[b % len(EVENT_PARTS)] if b > 127 else bytes([b]) for b in data))
        assert answer.completion("stop").text == text

    with contextlib.suppress(errors.InvalidRequestError):
        lift(b'{"document_url": "data:;base64,' + data + b'"}')
    fields = {"password": data.decode("latin-1"), "document_url": "data:;base64," + base64.encodebytes(data).decode()}
    left, kept = lift(json.dumps(fields).encode())
    assert (json.loads(left), kept) == (fields | {"document_url": "kept"}, [data])


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], *DEFAULTS, *sys.argv[1:]], check)
    atheris.Fuzz()
