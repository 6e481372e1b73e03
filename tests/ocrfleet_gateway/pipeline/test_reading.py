import asyncio
import base64
import io
import threading

import pytest
from PIL import Image

from ocrfleet_gateway.document import Caller
from tests.support import documents, marked
from tests.support.fleets import LARGE, MEDIUM, SMALL
from tests.support.programs import soon
from tests.support.scripted_engine import Answer, perfect

pytestmark = pytest.mark.asyncio(loop_scope="module")

LOOP = Answer("![text](0,0,1000,1000) " + "and so the ferry went on and on. " * 4000, seconds=200)


async def test_pages_come_in_order_whichever_finishes_first(rig):
    first_may_finish = threading.Event()
    engine = rig.engine(script=lambda call: Answer(gate=first_may_finish if call.number == 1 else None))
    reading = asyncio.create_task(rig.read(marked.pdf(range(1, 31))))
    await soon(lambda: engine.total == 30)
    first_may_finish.set()
    assert [(page.index, page.markdown) for page in await reading] == [(n, marked.text_of(n + 1)) for n in range(30)]


@pytest.mark.parametrize(("model", "unit"), [(SMALL, 32), (MEDIUM, 28)])
async def test_the_engine_is_asked_as_the_model_was_trained(rig, model, unit):
    engine = rig.engine(model)
    await rig.read(marked.pdf([1]))
    await rig.read(marked.pdf([1]), mode="plain", priority="batch")
    grounding, plain = engine.calls
    assert grounding.body["messages"][0]["content"][1:] == [{"type": "text", "text": "grounding"}]
    assert plain.body["messages"][0]["content"][1:] == []
    assert grounding.body.items() >= {"temperature": 0.1, "top_p": 1.0, "max_tokens": 12288}.items()
    assert grounding.body["chat_template_kwargs"] == {"enable_thinking": False}
    assert grounding.body["priority"] < plain.body["priority"]
    assert [side % unit for side in grounding.size] == [0, 0]
    assert 1540 - unit < max(grounding.size) <= 1540


async def test_a_server_with_a_short_context_and_another_name_is_obeyed(rig):
    engine = rig.engine(context=4096)
    engine.name = "my-own-name"
    [page] = await rig.read(marked.pdf([1]))
    assert (page.status, page.route.model) == ("ok", SMALL)


async def test_a_blank_page_costs_no_gpu(rig):
    engine = rig.engine()
    pages = await rig.read(marked.pdf([None, 5]))
    assert [(page.status, page.route is None) for page in pages] == [("blank", True), ("ok", False)]
    assert engine.numbers == [5]


async def test_a_long_document_is_drawn_only_a_little_ahead_but_counts_whole_as_demand(rig):
    gate = threading.Event()
    engine = rig.engine(script=lambda _: Answer(gate=gate), cap=2)
    document = await rig.open(marked.pdf(range(1, 101)))
    async with rig.pipeline.read(document) as pages:
        first = asyncio.ensure_future(anext(pages))
        await soon(lambda: rig.fleet.pools[SMALL].queue.waiting_pages == 16)
        demand = rig.fleet.demand()[SMALL]
        assert (demand.running_pages, demand.waiting_pages, document.backlog.unrouted) == (2, 98, 82)
        gate.set()
        await first
    assert engine.most_running == 2


async def test_a_loop_is_cut_in_the_stream_and_the_page_read_again(rig):
    engine = rig.engine(script=lambda call: LOOP if engine.total == 1 else Answer())
    [page] = await rig.read(marked.pdf([1]))
    assert (page.markdown, page.warnings) == (marked.text_of(1), [])
    assert [(a.step, "loop" in a.doubts, a.chosen) for a in page.route.attempts] == [
        ("first", True, False),
        ("resample", False, True),
    ]
    assert engine.calls[1].body["temperature"] > engine.calls[0].body["temperature"]
    await soon(lambda: engine.calls[0].aborted)


async def test_a_wrong_number_goes_up_to_the_largest_model(rig):
    rig.engine(SMALL, lambda call: Answer(perfect(call).replace("4217", "4271")))
    rig.engine(LARGE)
    [page] = await rig.read(marked.pdf([4217]))
    assert (page.markdown, page.route.model) == (marked.text_of(4217), LARGE)
    assert [attempt.step for attempt in page.route.attempts] == ["first", "more_pixels", "larger_model"]
    assert page.route.estimated_gpu_seconds == pytest.approx(1 / 4.78 + 1 / 3.32 + 1 / 2.02, abs=1e-3)


async def test_the_best_reading_wins_and_its_doubt_is_a_warning(rig):
    rig.engine(SMALL, lambda call: Answer(perfect(call).replace("4217", "4271")))
    rig.engine(LARGE, lambda _: Answer("![text](0,0,1000,1000) This is", "length"))
    [page] = await rig.read(marked.pdf([4217]))
    assert (page.status, page.route.model) == ("ok", SMALL)
    assert "4271" in page.warnings[0]


@pytest.mark.parametrize("answer", [Answer(finish_reason="length"), Answer(finish_reason="repetition"), Answer("")])
async def test_a_page_with_no_complete_reading_fails(rig, answer):
    rig.engine(script=lambda _: answer)
    [page] = await rig.read(marked.pdf([1]))
    assert (page.status, page.markdown, page.error.code) == ("failed", "", "incomplete_reading")
    assert page.route.attempts[-1].step == "split"


async def test_an_empty_reading_fails_a_scan_of_print_too(rig):
    rig.engine(script=lambda _: Answer(""))
    [page] = await rig.read(marked.png(1, dpi=100))
    assert page.status == "failed"


async def test_a_cold_model_is_woken_while_another_stands_in_uncached(rig):
    rig.cold(SMALL)
    engine = rig.engine(LARGE)
    for _ in range(2):
        [page] = await rig.read(marked.pdf([1]))
        assert (page.route.model, page.route.cached) == (LARGE, False)
        assert "stood in" in page.warnings[0]
    assert engine.total == 2
    assert rig.fleet.demand()[SMALL].interactive_pages


async def test_a_doubt_does_not_hold_a_caller_for_a_cold_model(rig):
    rig.engine(SMALL, lambda call: Answer(perfect(call).replace("4217", "4271")))
    rig.cold(LARGE)
    [page] = await rig.read(marked.pdf([4217]))
    assert f"{LARGE} would have read this page again" in page.warnings[-1]
    assert rig.fleet.demand()[LARGE].interactive_pages


async def test_identical_pages_are_read_once_for_each_tenant_and_setting(rig):
    engine = rig.engine()
    pages = await rig.read(marked.pdf([7] * 20), Caller("a", origin="file-1"))
    assert ({page.markdown for page in pages}, engine.total) == ({marked.text_of(7)}, 1)
    assert sum(page.route.cached for page in pages) == 19
    await rig.read(marked.pdf([7]), Caller("b"))
    await rig.read(marked.pdf([7]), Caller("a"), mode="plain")
    await rig.read(marked.pdf([7]), Caller("a"), cache=False)
    assert engine.total == 4
    rig.pipeline.cache.forget("file-1")
    await rig.read(marked.pdf([7]), Caller("a"))
    assert engine.total == 5


async def test_a_tiled_page_comes_back_as_one_with_boxes_on_the_whole(rig):
    engine = rig.engine(script=lambda _: Answer("![text](0,0,1000,1000) words"))
    strip = documents.text_pdf(documents.prose(2500), size=(300, 6000))
    [page] = await rig.read(strip, max_escalations=0)
    assert len(page.blocks) == engine.total > 3
    assert [block.bbox.y1 for block in page.blocks] == sorted({block.bbox.y1 for block in page.blocks})


async def test_pictures_are_cropped_on_request(rig):
    rig.engine(script=lambda call: Answer("![image](100,0,600,100) A bar code\n" + perfect(call)))
    [page] = await rig.read(marked.pdf([3]), include_image_base64=True)
    crop = Image.open(io.BytesIO(base64.b64decode(page.images[0].image_base64.partition(",")[2])))
    assert crop.size == pytest.approx((page.dimensions.width / 2, page.dimensions.height / 10), abs=6)


async def test_a_plan_calls_and_wakes_nothing(rig):
    rig.cold(SMALL)
    plan = await rig.pipeline.plan(await rig.open(marked.pdf([1, None, 2])))
    assert [page.route and page.route.model for page in plan.pages] == [SMALL, None, SMALL]
    assert plan.estimated_gpu_seconds == pytest.approx(2 / 4.78, abs=1e-3)
    assert not rig.fleet.demand()[SMALL].waiting_pages


async def test_pages_can_be_taken_as_they_finish(rig):
    gate = threading.Event()
    rig.engine(script=lambda call: Answer(gate=gate if call.number == 1 else None))
    async with rig.pipeline.read(await rig.open(marked.pdf([1, 2])), as_finished=True) as pages:
        assert (await anext(pages)).index == 1
        gate.set()
        assert [page.index async for page in pages] == [0]


async def test_tiles_that_come_back_empty_are_not_passed_over(rig):
    engine = rig.engine(script=lambda _: Answer("The first tile's words." if engine.total == 1 else ""))
    strip = documents.image_file(documents.scan(documents.prose(1500), size=(300, 4000)))
    [page] = await rig.read(strip, mode="plain", max_escalations=0)
    assert page.status == "failed"


async def test_an_engine_that_serves_another_model_is_named_and_meets_no_floor(rig):
    rig.engine(LARGE).name = SMALL
    [page] = await rig.read(marked.pdf([1]))
    assert f"says that it serves {SMALL}" in page.warnings[0]
    [page] = await rig.read(marked.pdf([1]), min_accuracy=86)
    assert page.status == "failed"


async def test_a_caller_does_not_wait_for_an_identical_batch_page(rig):
    engine = rig.engine(script=lambda call: Answer(ending="hang" if call.body["priority"] else "done"))
    batch = asyncio.create_task(rig.read(marked.pdf([1]), model="accurate", priority="batch"))
    await soon(lambda: engine.running)
    assert [page.status for page in await rig.read(marked.pdf([1]), model="accurate")] == ["ok"]
    assert not batch.done()
    batch.cancel()
    await asyncio.wait([batch])
