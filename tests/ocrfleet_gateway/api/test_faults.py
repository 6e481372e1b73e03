"""Short versions of the faults in tests/soak."""

import asyncio
import socket

import psutil
import pytest

from tests.support import load, marked
from tests.support.fleets import SMALL
from tests.support.programs import Gateway, eventually, soon
from tests.support.scripted_engine import Answer, ScriptedEngine


async def test_more_callers_than_the_queue_holds_get_the_right_answer_or_a_429(gateway, engine):
    engine.script = lambda _: Answer(seconds=2)
    statuses = await load.call_at_once(gateway, 100)
    assert statuses.keys() <= {200, 429}
    assert statuses[200] >= 60
    load.assert_at_rest(gateway, engine)


async def test_unreliable_engines_put_no_wrong_page_in_a_200():
    with (
        ScriptedEngine(script=load.unreliable(0.2, seed=1)) as first,
        ScriptedEngine(script=load.unreliable(0.2, seed=2)) as second,
        Gateway("--backend", f"{SMALL}={first.url}", "--backend", second.url, "--idle-timeout", 1) as gateway,
    ):
        statuses = await load.call_at_once(gateway, 8, pages_each=5)
        assert statuses.keys() <= {200, 503}
        assert statuses[200]
        load.assert_at_rest(gateway, first, second)


async def test_a_killed_page_worker_loses_no_page(gateway, engine):
    calls = asyncio.create_task(load.call_at_once(gateway, 1, pages_each=48))
    await soon(lambda: engine.calls)
    for worker in load.page_workers(gateway):
        worker.kill()
    assert await calls == {200: 1}


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit another process")
def test_a_full_disk_is_a_503_that_passes(gateway, engine):
    process, document = psutil.Process(gateway.process.pid), marked.pdf([1]) + bytes(2**21)
    before = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (2**20, before[1]))
    try:
        refusals = [gateway.read(document), gateway.http.post("/v1/ocr", files={"file": document})]
    finally:
        process.rlimit(psutil.RLIMIT_FSIZE, before)
    assert [(each.status_code, each.json()["code"]) for each in refusals] == [(503, "disk_full")] * 2
    assert gateway.read(marked.pdf([1])).status_code == 200
    load.assert_at_rest(gateway, engine)


def test_a_slow_upload_blocks_nobody_and_leaves_nothing_when_it_vanishes(gateway, engine):
    with socket.create_connection(("127.0.0.1", gateway.http.base_url.port)) as slow:
        slow.sendall(b'POST /v1/ocr HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n{"document"')
        eventually(lambda: load.request_files(gateway))
        assert gateway.read(marked.pdf([1])).status_code == 200
    load.assert_at_rest(gateway, engine)
