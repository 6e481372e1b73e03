import base64
import json
import random

import hypothesis
from hypothesis import strategies

from ocrfleet_gateway.api import inline

# A key, an escape or the closing quote then lies across two pieces.
NEAR_A_PIECE = strategies.integers(inline.PIECE_BYTES - 60, inline.PIECE_BYTES + 10)


@hypothesis.given(
    gap=NEAR_A_PIECE | strategies.just(0),
    lengths=strategies.lists(NEAR_A_PIECE | strategies.integers(0, 9), max_size=3),
    slash=strategies.sampled_from(["/", "\\/", "\\u002F", "%2F"]),
)
def test_documents_come_out_whole_wherever_they_lie(tmp_path_factory, gap, lengths, slash):
    documents = [random.Random(length).choices([0xFF, 0], k=length * 3 // 4) for length in lengths]
    fields = {
        "gap": " " * gap,
        "all": [{"url": f"data:;base64,{base64.b64encode(bytes(d)).decode()}"} for d in documents],
    }
    body = tmp_path_factory.mktemp("inline") / "body"
    body.write_text(json.dumps(fields).replace("/", slash))
    kept = []

    left = inline.lift(body, lambda pieces: kept.append(list(b"".join(pieces))) or "kept", most_left=2**20)

    assert kept == documents
    assert json.loads(left) == fields | {"all": [{"url": "kept"}] * len(documents)}
