import asyncio
import random
import time

import pytest

from tests.support import load, marked
from tests.support.fleets import SMALL
from tests.support.programs import Gateway
from tests.support.scripted_engine import Answer, ScriptedEngine

pytestmark = pytest.mark.timeout(3600)


async def test_a_thousand_callers_get_the_right_answer_or_a_429():
    with (
        ScriptedEngine(script=lambda _: Answer(seconds=8), keep_calls=False) as engine,
        Gateway("--backend", engine.url, "--max-queued-pages", 800) as gateway,
    ):
        statuses = await load.call_at_once(gateway, 1000)
        assert statuses.keys() <= {200, 429}
        assert statuses[200] >= 800
        assert engine.most_running <= 64
        load.assert_at_rest(gateway, engine)


def test_memory_descriptors_and_files_stay_flat_over_20000_pages():
    def holdings():
        load.assert_at_rest(gateway, engine)
        # Idle connections to the engine, and the workers' open documents, close within seconds.
        time.sleep(10)
        processes = load.family(gateway.process.pid)
        return sum(p.memory_info().rss for p in processes) / 1e6, sum(p.num_fds() for p in processes)

    def read(thousands):
        for start in thousands:
            numbers = range(start * 1000 + 1, start * 1000 + 1001)
            pages = gateway.http.post("/v1/ocr", files={"file": marked.pdf(numbers)}, timeout=None).json()["pages"]
            assert [page["markdown"] for page in pages] == list(map(marked.text_of, numbers))

    # A small cache is full, and so level, by the first measurement.
    with ScriptedEngine(keep_calls=False) as engine, Gateway("--backend", engine.url, "--cache-mb", 4) as gateway:
        read(range(2))
        early_megabytes, early_descriptors = holdings()
        read(range(2, 20))
        megabytes, descriptors = holdings()
    print(f"{early_megabytes:.0f} > {megabytes:.0f} MB, {early_descriptors} > {descriptors} descriptors")
    assert megabytes < 1.15 * early_megabytes
    assert descriptors <= early_descriptors + 2


async def test_no_page_is_wrong_or_missing_while_engines_and_workers_keep_failing():
    async def do_harm():
        chance = random.Random(0)
        while True:
            await asyncio.sleep(2)
            for worker in load.page_workers(gateway)[:1]:
                worker.kill()
            victim = chance.choice(engines)
            victim.__exit__()
            try:
                await asyncio.sleep(1)
            finally:
                victim.__enter__()

    with (
        ScriptedEngine(script=load.unreliable(0.1, seed=1), keep_calls=False) as first,
        ScriptedEngine(script=load.unreliable(0.1, seed=2), keep_calls=False) as second,
        Gateway("--backend", f"{SMALL}={first.url}", "--backend", second.url, "--idle-timeout", 2) as gateway,
    ):
        engines, harm = (first, second), asyncio.create_task(do_harm())
        statuses = await load.call_at_once(gateway, 200, pages_each=5)
        harm.cancel()
        await asyncio.wait([harm])
        print(statuses)
        assert statuses.keys() <= {200, 503}
        assert statuses[200] >= 190
        load.assert_at_rest(gateway, *engines)
