import asyncio
import threading

import pytest

from tests.support import marked
from tests.support.fleets import LARGE, SMALL
from tests.support.programs import soon
from tests.support.scripted_engine import Answer, perfect

pytestmark = pytest.mark.asyncio(loop_scope="module")

FAULTS = {
    "a 500": Answer(status=500),
    "a full queue": Answer(status=503),
    "half a stream": Answer(ending="cut"),
    "no finish reason": Answer(finish_reason=None),
    "an abort": Answer(finish_reason="abort"),
    "a web page": Answer(raw=b"<html>Please sign in</html>\n"),
    "broken JSON": Answer(raw=b'data: {"choices": [{"delta"\n\n'),
    "an error event": Answer(raw=b'data: {"error": {"message": "out of memory"}}\n\ndata: [DONE]\n\n'),
}


async def assert_read_whole(rig, count=6):
    pages = await rig.read(marked.pdf(range(1, count + 1)))
    assert [page.markdown for page in pages] == [marked.text_of(number) for number in range(1, count + 1)]


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_page_is_tried_elsewhere_after(rig, fault):
    faulty = rig.engine(script=lambda _: FAULTS[fault])
    rig.engine()
    await assert_read_whole(rig)
    assert faulty.total


async def test_a_dead_engine_is_passed_over(rig):
    rig.engine().__exit__()
    rig.engine()
    await assert_read_whole(rig)


@pytest.mark.parametrize("idle_seconds", [1])
@pytest.mark.parametrize("silence", [Answer(ending="hang"), Answer(gate=threading.Event())])
async def test_a_silent_engine_is_left_and_set_aside(rig, silence):
    silent = rig.engine(script=lambda _: silence)
    rig.engine()
    await assert_read_whole(rig)
    await soon(lambda: not silent.running)
    assert rig.fleet.pools[SMALL].engines[silent.url].fault


@pytest.mark.parametrize("idle_seconds", [2])
async def test_a_slow_engine_is_not_a_silent_one(rig):
    engine = rig.engine(script=lambda _: Answer(seconds=3, tokens_per_event=1))
    await assert_read_whole(rig, 1)
    assert engine.total == 1


async def test_the_only_engine_may_restart_under_a_document(rig):
    engine = rig.engine(script=lambda _: Answer(gate=threading.Event()))
    reading = asyncio.create_task(assert_read_whole(rig))
    await soon(lambda: engine.running)
    engine.__exit__()
    engine.script, engine.name = (lambda _: Answer()), "renamed"
    engine.__enter__()
    await reading


async def test_another_model_stands_in_while_one_is_down_and_only_so_long(rig):
    small = rig.engine(SMALL)
    small.__exit__()
    rig.engine(LARGE)
    pages = await rig.read(marked.pdf([1, 2, 3]))
    assert {(page.route.model, "stood in" in page.warnings[0]) for page in pages} == {(LARGE, True)}
    small.__enter__()
    await soon(lambda: rig.fleet.pools[SMALL].routable_engines)
    [page] = await rig.read(marked.pdf([1]))
    assert (page.route.model, page.warnings) == (SMALL, [])


async def test_a_page_held_for_a_cold_model_takes_another_that_starts_first(rig):
    rig.cold(SMALL)
    rig.cold(LARGE)
    reading = asyncio.create_task(rig.read(marked.pdf([1])))
    await soon(lambda: rig.fleet.pools[SMALL].queue.waiting_pages)
    rig.engine(LARGE)
    assert [page.route.model for page in await reading] == [LARGE]


async def test_a_page_that_breaks_engines_fails_alone(rig):
    engine = rig.engine(script=lambda call: Answer(status=500 if call.number == 2 else 200))
    pages = await rig.read(marked.pdf([1, 2, 3]))
    assert [page.status for page in pages] == ["ok", "failed", "ok"]
    assert engine.numbers.count(2) == 4


async def test_a_refusal_is_not_retried_and_does_not_echo_the_request(rig):
    engine = rig.engine(script=lambda _: Answer("1 validation error:\n {'input': 'secret'}", status=400))
    [page] = await rig.read(marked.pdf([1]))
    assert (page.error.code, engine.total) == ("engine_refused", 1)
    assert "validation error" in page.error.message
    assert "secret" not in page.error.message


async def test_a_usable_reading_survives_a_failed_escalation(rig):
    rig.engine(SMALL, lambda call: Answer(perfect(call).replace("4217", "4271")))
    rig.engine(LARGE, lambda _: Answer(status=400))
    [page] = await rig.read(marked.pdf([4217]))
    assert page.status == "ok"
    assert "could not be read again" in page.warnings[-1]


@pytest.mark.parametrize("large", ["cold", "refusing"])
async def test_a_larger_model_that_cannot_help_does_not_block_the_next_step(rig, large):
    small = rig.engine(SMALL, lambda _: Answer(marked.text_of(1), "length" if small.total == 1 else "stop"))
    rig.cold(LARGE) if large == "cold" else rig.engine(LARGE, lambda _: Answer(status=400))
    [page] = await rig.read(marked.pdf([1]))
    assert (page.status, [attempt.step for attempt in page.route.attempts]) == ("ok", ["first", "split"])


async def test_a_cold_model_is_waited_for_when_nothing_else_reads_the_page(rig):
    rig.engine(SMALL, lambda _: Answer(finish_reason="length"))
    rig.cold(LARGE)
    reading = asyncio.create_task(rig.read(marked.pdf([1])))
    await soon(lambda: rig.fleet.pools[LARGE].queue.waiting_pages)
    rig.engine(LARGE)
    [page] = await reading
    assert (page.markdown, page.route.model, page.warnings) == (marked.text_of(1), LARGE, [])


async def test_leaving_cancels_running_and_waiting_pages(rig):
    engine = rig.engine(script=lambda _: Answer(ending="hang"), cap=2)
    reading = asyncio.create_task(rig.read(marked.pdf(range(1, 9))))
    await soon(lambda: engine.running == 2 and rig.fleet.pools[SMALL].queue.waiting_pages)
    reading.cancel()
    await asyncio.wait([reading])
    await soon(lambda: not engine.running)
    assert engine.total == 2
    assert not rig.fleet.demand()[SMALL].gpu_seconds
