"""The embedded engine over HTTP, with real OCR on small pictures."""

import asyncio
import base64
import math
import socket
import threading
from pathlib import Path

import openai
import pytest
from aiohttp import test_utils
from PIL import Image

from ocrfleet_crds import catalog
from ocrfleet_gateway import cpus, errors, reading
from ocrfleet_gateway.embedded import engine, ocr, protocol, server
from ocrfleet_gateway.grounding import parser
from tests.support import documents

REPORT = Path(__file__).parents[3] / "docs/examples/report.pdf"
SMALL = (320, 200)
INVOICE = documents.scan("Invoice 4217 for $98.50", size=SMALL, dpi=110)


@pytest.fixture(scope="module")
def reader():
    return engine.Engine()


@pytest.fixture
async def client(reader):
    async with (
        test_utils.TestServer(server.application(reader)) as running,
        openai.AsyncOpenAI(base_url=str(running.make_url("/v1")), api_key="unused", max_retries=0) as client,
    ):
        yield client


def data_url(picture):
    return "data:image/png;base64," + base64.b64encode(documents.image_file(picture)).decode()


def ask(client, *urls, text=None, model="embedded", **options):
    content = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    content += [{"type": "text", "text": text}] if text else []
    return client.chat.completions.create(model=model, messages=[{"role": "user", "content": content}], **options)


async def segments_of(client, picture):
    reply = await ask(client, data_url(picture), text="grounding")
    return parser.parse(reading.Completion(reply.choices[0].message.content, "stop"), catalog.Mode.GROUNDING)


async def test_it_lists_one_model(client):
    assert [model.id async for model in client.models.list()] == ["embedded"]


async def test_without_a_prompt_the_answer_is_plain_markdown(client):
    (choice,) = (await ask(client, data_url(INVOICE))).choices
    assert (choice.message.content, choice.finish_reason) == ("Invoice 4217 for $98.50", "stop")


async def test_a_stream_carries_the_text_its_probabilities_and_the_usage(client):
    stream = await ask(client, data_url(INVOICE), stream=True, logprobs=True, stream_options={"include_usage": True})
    *chunks, last = [chunk async for chunk in stream]
    choices = [chunk.choices[0] for chunk in chunks]
    tokens = [token for choice in choices if choice.logprobs for token in choice.logprobs.content]
    assert "".join(choice.delta.content for choice in choices) == "Invoice 4217 for $98.50"
    assert [token.token for token in tokens] == ["Invoice", " 4217", " for", " $98.50"]
    assert all(0.8 < math.exp(token.logprob) < 1 for token in tokens)
    assert (choices[-1].finish_reason, last.choices, last.usage.completion_tokens) == ("stop", [], 4)


async def test_an_answer_cut_by_max_tokens_says_so(client):
    (choice,) = (await ask(client, data_url(INVOICE), max_tokens=2)).choices
    assert (choice.message.content, choice.finish_reason) == ("Invoice 4217", "length")


@pytest.mark.parametrize("size", [(1, 1), (600, 3), (200, 200)])
async def test_a_blank_image_has_an_empty_answer(client, size):
    assert await segments_of(client, Image.new("L", size, 255)) == []


async def test_black_print_on_a_transparent_ground_is_read(client):
    picture = Image.merge("LA", [Image.new("L", INVOICE.size), INVOICE.point(lambda grey: 255 - grey)])
    assert [segment.text for segment in await segments_of(client, picture)] == ["Invoice 4217 for $98.50"]


async def test_a_box_lies_where_the_print_is(client):
    (segment,) = await segments_of(client, INVOICE)
    inked = INVOICE.point(lambda grey: 255 * (grey < 128)).getbbox()
    expected = [1000 * edge / side for edge, side in zip(inked, INVOICE.size * 2, strict=True)]
    assert list(segment.box) == pytest.approx(expected, abs=25)


async def test_the_sample_report_is_read_in_order_even_when_scanned_askew(client):
    page = documents.picture_of(REPORT.read_bytes(), dpi=110).rotate(2, Image.Resampling.BICUBIC, fillcolor=255)
    segments = await segments_of(client, page)
    headings = [segment.text.lstrip("# ") for segment in segments if segment.label in ("title", "section")]
    assert headings == ["Annual Service Report 2025", "The year in brief", "Keeping to time", "What passengers told us"]
    assert [segment.text[:10] for segment in segments if segment.continues] == ["low water."]
    (table,) = (segment.text for segment in segments if segment.label == "table")
    assert "<tr><td>Saltmarsh</td><td>1,825</td><td>97,350</td><td>88.5%</td><td>438,075</td></tr>" in table


@pytest.mark.parametrize("leading", [10, 16])
async def test_a_table_of_single_digits_loses_none(client, leading):
    rows = [
        [name, *digits]
        for name, digits in {"North": "2917", "South": "7763", "East": "7066", "West": "1439", "Total": "6805"}.items()
    ]

    def draw(canvas):
        canvas.setFont("Times-Roman", 9)
        for y, row in enumerate(rows):
            for x, text in enumerate(row):
                canvas.drawString(20 + 60 * x, 150 - leading * y, text)

    (table,) = await segments_of(client, documents.picture_of(documents.drawn_pdf(draw, size=SMALL), dpi=130))
    assert table.text.splitlines()[1:-1] == ["<tr><td>" + "</td><td>".join(row) + "</td></tr>" for row in rows]


@pytest.mark.parametrize(
    ("text", "font_size", "x", "y"),
    [("Continued overleaf", 5, 20, 20), ("Bottom pepper", 12, 200, 180), ("End", 30, 130, 90), ("47", 9, 300, 10)],
)
async def test_lone_print_is_read_even_if_the_detector_misses_it(client, monkeypatch, text, font_size, x, y):
    def draw(canvas):
        canvas.setFont("Helvetica", font_size)
        canvas.drawString(x, y, text)

    monkeypatch.setattr(ocr.DBPostProcess, "__call__", lambda *_: ([], []))
    picture = documents.picture_of(documents.drawn_pdf(draw, size=SMALL), dpi=140)
    assert [segment.text for segment in await segments_of(client, picture)] == [text]


async def test_a_drawing_is_a_picture_and_a_ruled_table_is_not(client):
    def draw(canvas):
        canvas.circle(60, 100, 40, fill=True)
        canvas.grid([130, 220, 310], [140, 100, 60])
        for text, x, y in [("Name", 135, 115), ("Count", 225, 115), ("Bolts", 135, 75), ("120", 225, 75)]:
            canvas.drawString(x, y, text)

    segments = await segments_of(client, documents.picture_of(documents.drawn_pdf(draw, size=SMALL), dpi=110))
    assert sorted(segment.label for segment in segments) == ["image", "table"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("urls", "options", "status", "message"),
    [
        ([data_url(INVOICE)], {"model": "LightOnOCR-3-1B"}, 404, "does not exist"),
        ([data_url(INVOICE)] * 2, {}, 400, "exactly one image"),
        ([], {"text": "grounding"}, 400, "exactly one image"),
        (["http://127.0.0.1/page.png"], {}, 400, "fetches nothing"),
        (["data:image/png;base64,@@@"], {}, 400, "Failed to load image"),
        ([data_url(INVOICE)[:1002]], {}, 400, "Failed to load image"),
        ([data_url(Image.new("1", (6000, 6000)))], {}, 400, f"more than {protocol.MAX_PIXELS:,} pixels"),
        ([data_url(Image.new("1", (900_000, 1)))], {}, 400, "on a side"),
        ([data_url(INVOICE)], {"max_tokens": "many"}, 400, "body.max_tokens"),
    ],
    ids=["model", "two", "none", "remote", "base64", "truncated", "huge", "long", "schema"],
)
async def test_a_bad_request_is_refused_in_vllms_shape(client, urls, options, status, message, stream):
    with pytest.raises(openai.APIStatusError) as raised:
        await ask(client, *urls, stream=stream, **options)
    error = raised.value.response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    assert raised.value.status_code == error["code"] == status
    assert message in error["message"]


@pytest.mark.parametrize("stream", [False, True])
async def test_hanging_up_drops_the_lines_that_were_not_started(client, reader, monkeypatch, stream):
    started, cancelled, release, calls = asyncio.Event(), asyncio.Event(), threading.Event(), []
    loop, read = asyncio.get_running_loop(), reader.read

    def held(*_):
        calls.append(1)
        loop.call_soon_threadsafe(started.set)
        release.wait()

    async def watched(*arguments, **options):
        try:
            return await read(*arguments, **options)
        except asyncio.CancelledError:
            cancelled.set()
            raise

    async def call():
        async for _ in await ask(
            client, data_url(documents.scan("Line\n" * 24, size=(220, 520), dpi=90)), stream=stream
        ):
            pass

    monkeypatch.setattr(ocr.Ocr, "recognise", held)
    monkeypatch.setattr(reader, "read", watched)
    caller = asyncio.create_task(call())
    try:
        await started.wait()
        caller.cancel()
        await cancelled.wait()
    finally:
        release.set()
    await reader.run(int)
    assert len(calls) <= reader.threads


def test_a_port_in_use_is_a_clear_error():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(errors.UnavailableError, match="already in use"),
    ):
        server.serve(*taken.getsockname())


@pytest.mark.parametrize(
    ("files", "count"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_threads_follow_the_containers_quota(tmp_path, monkeypatch, files, count):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert cpus.usable(tmp_path) == count
