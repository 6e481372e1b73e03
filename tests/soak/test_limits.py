"""Input at ten times the usual size, and past each default limit, within a bound on the gateway's peak memory."""

import base64
import struct
import zlib
from pathlib import Path

import pytest

from tests.support import load, marked
from tests.support.programs import Gateway, inline
from tests.support.scripted_engine import Answer, ScriptedEngine

pytestmark = pytest.mark.timeout(600)

MEGABYTE = 2**20
PEAK_MEGABYTES = 400
PDF = marked.pdf([1])


@pytest.fixture(scope="module")
def engine():
    with ScriptedEngine(keep_calls=False) as running:
        yield running


@pytest.fixture
def gateway(engine):
    engine.script = lambda _: Answer()
    with Gateway("--backend", engine.url) as running:
        yield running
        load.assert_at_rest(running, engine)
        status = Path(f"/proc/{running.process.pid}/status").read_text()
        peak_kilobytes = int(status.partition("VmHWM:")[2].split()[0])
        assert peak_kilobytes / 1024 < PEAK_MEGABYTES


def json_with_a_pdf_of(megabytes):
    yield b'{"document": {"document_url": "data:application/pdf;base64,' + base64.b64encode(
        PDF + b" " * (-len(PDF) % 3)
    )
    yield from [base64.b64encode(b" " * 3 * MEGABYTE)] * (megabytes // 3)
    yield base64.b64encode(PDF[-40:]) + b'"}}'


def png_claiming(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(side))) + chunk(b"IEND", b"")
    )


def test_a_500_mb_document_in_json_is_read_without_being_held(gateway):
    answer = gateway.http.post("/v1/ocr", content=json_with_a_pdf_of(500), timeout=None)
    assert answer.json()["pages"][0]["markdown"] == marked.text_of(1)


def test_a_larger_one_is_refused(gateway):
    assert gateway.http.post("/v1/ocr", content=json_with_a_pdf_of(520), timeout=None).status_code == 413


@pytest.mark.parametrize("document", [marked.pdf([None] * 5001), png_claiming(30_000)], ids=["pages", "pixels"])
def test_a_document_past_a_limit_is_refused(gateway, document):
    assert gateway.read(document).status_code == 413


@pytest.mark.parametrize("body", ["[" * 10**7, '{"a":' * 10**6, '{"pages": ' + "9" * 10**6 + "}"], ids=lambda b: b[:8])
def test_json_past_all_sense_is_refused(gateway, body):
    assert gateway.http.post("/v1/ocr", content=body).status_code == 400


@pytest.mark.parametrize("wanted", ["json", "html", "chunks", "tables"])
@pytest.mark.parametrize(
    "text",
    [
        '![table](0,0,1000,1000) <table><tr><td colspan="1000000000" rowspan="1000000000">x</td></tr></table>',
        "![text](0,0,1000,1000) " + base64.b64encode(zlib.compress(marked.png(1)) * 20).decode()[:MEGABYTE],
    ],
    ids=["a colspan of a billion", "a megabyte with no newline"],
)
def test_an_absurd_reading_is_answered_or_refused(gateway, engine, text, wanted):
    engine.script = lambda _: Answer(text, tokens_per_event=10_000)
    answer = gateway.http.post("/v1/ocr", json={"document": inline(PDF), "format": wanted})
    assert answer.status_code in (200, 422)
    assert len(answer.content) < 20 * MEGABYTE
