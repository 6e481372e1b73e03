"""Many callers at once, and what a gateway holds afterwards."""

import asyncio
import collections
import random

import aiohttp
import psutil

from tests.support import marked
from tests.support.programs import eventually
from tests.support.scripted_engine import Answer

# Kubernetes restarts a pod after three probes that take longer than the chart allows.
PROBE_SECONDS = 5

# Truncation is not among them: it leads to a split page, and the scripted engine reads only whole ones.
FAULTS = (
    Answer(status=500),
    Answer(status=503),
    Answer(ending="cut"),
    Answer(ending="hang"),
    Answer(finish_reason="abort"),
    Answer(raw=b"\x00\xff garbage\n"),
    Answer(seconds=1, tokens_per_event=1),
)


def unreliable(rate, seed=0):
    """A script that misbehaves on this part of its calls."""
    chance = random.Random(seed)
    return lambda _: chance.choice(FAULTS) if chance.random() < rate else Answer()


async def call_at_once(gateway, callers, pages_each=1):
    """Returns a count of the statuses, having checked every 200 page by page, and /healthz all the while."""
    numbers = [range(1 + caller * pages_each, 1 + (caller + 1) * pages_each) for caller in range(callers)]
    documents = [marked.pdf(own) for own in numbers]

    async def call(session, own, document):
        form = aiohttp.FormData()
        form.add_field("file", document, filename="file.pdf")
        async with session.post("/v1/ocr", data=form) as response:
            answer = await response.json()
            if response.status == 200:
                assert [page["markdown"] for page in answer["pages"]] == list(map(marked.text_of, own)), answer
            return response.status

    connector, timeout = aiohttp.TCPConnector(limit=0), aiohttp.ClientTimeout(total=900)
    async with aiohttp.ClientSession(gateway.url, connector=connector, timeout=timeout) as session:
        calls = asyncio.gather(*(call(session, *each) for each in zip(numbers, documents, strict=True)))
        while not (await asyncio.wait([calls], timeout=0.2))[0]:
            async with asyncio.timeout(PROBE_SECONDS), session.get("/healthz") as probe:
                assert probe.status == 200
        return collections.Counter(calls.result())


def queued_pages(gateway):
    pools = [pool for model in gateway.http.get("/v1/models").json()["data"] for pool in model.get("pools", ())]
    return sum(pool["waiting_pages"] + pool["running_pages"] for pool in pools)


def request_files(gateway):
    """Whatever is in its temporary folder, but for the job worker's own, while that is empty."""
    return [path for path in gateway.temporary.rglob("*") if not path.name.startswith("ocrfleet-worker-")]


def assert_at_rest(gateway, *engines):
    eventually(lambda: not queued_pages(gateway) and not any(engine.running for engine in engines))
    eventually(lambda: not request_files(gateway))
    assert "Traceback" not in gateway.log


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def page_workers(gateway):
    return [process for process in family(gateway.process.pid) if "pages.worker" in " ".join(process.cmdline())]
