"""One-page requests during a 512-page batch: the real queue beside round-robin straight to the engines. Simulated.

    python -m tests.bench.queueing

Engines are timed from published measurements of LightOnOCR-2-1B on an RTX PRO 6000
(d-nyamkhuu/lightonocr-speculative-decoding). They run a set number of pages at once, and queue the rest in order.
Round-robin is tried on the same engines as ours, and on engines opened to 128 pages, the most that was published.
"""

import argparse
import asyncio
import itertools
import random

import numpy as np

from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway import window
from ocrfleet_gateway.fleet.fleet import Fleet, PoolSpec
from ocrfleet_gateway.fleet.queue import Claim, Claimant, Urgency
from tests.support import virtual_time

IN_FLIGHT = (1, 4, 16, 32, 64, 128)
MS_PER_TOKEN = (2.1, 2.8, 5.9, 9.8, 18.8, 36.3)
MS_TO_FIRST_TOKEN = (163, 327, 654, 1383, 1114, 1194)
MEDIAN_TOKENS, BATCH_PAGES, SECONDS_BETWEEN_REQUESTS, RUNS = 972, 512, 4, 5
TICK = 0.05


class Engine:
    def __init__(self, cap):
        self.places, self.running, self.tokens_left = asyncio.Semaphore(cap), 0, {}
        self.decoding = asyncio.create_task(self._decode())

    async def read(self, tokens):
        async with self.places:
            self.running += 1
            await asyncio.sleep(np.interp(self.running, IN_FLIGHT, MS_TO_FIRST_TOKEN) / 1000)
            self.tokens_left[done := asyncio.Event()] = tokens
            await done.wait()
            self.running -= 1

    async def _decode(self):
        while True:
            await asyncio.sleep(TICK)
            step = float(TICK * 1000 / np.interp(self.running, IN_FLIGHT, MS_PER_TOKEN))
            for done in list(self.tokens_left):
                self.tokens_left[done] -= step
                if self.tokens_left[done] <= 0:
                    del self.tokens_left[done]
                    done.set()


def round_robin(engines, _):
    turns = itertools.cycle(engines)

    async def read(pages, _):
        await asyncio.gather(*(next(turns).read(tokens) for tokens in pages))

    return read


def through_the_queue(engines, cap):
    fleet, by_url = Fleet(), {str(number): engine for number, engine in enumerate(engines)}
    fleet.set_pools([PoolSpec("pool", OCRModelSpec(model="LightOnOCR-2-1B", max_in_flight=cap), list(by_url))])

    async def read(pages, urgency):
        claimant = Claimant("one tenant", urgency)

        async def read_page(tokens, step_aside):
            # The gateway does not know a page's true length.
            async with fleet.pools["pool"].slot(Claim(claimant, 0.3, MEDIAN_TOKENS)) as engine:
                step_aside()
                await by_url[engine.url].read(tokens)

        async for _ in window.results(pages, read_page, starting=16, ahead=1024):
            pass

    return read


async def run(front, engine_count, cap, seed):
    chance, clock = random.Random(seed), asyncio.get_running_loop().time
    read = front([Engine(cap) for _ in range(engine_count)], cap)

    def page():
        return MEDIAN_TOKENS * chance.lognormvariate(0, 0.4)

    async def one_page():
        started = clock()
        await read([page()], Urgency.INTERACTIVE)
        return clock() - started, clock()

    async def the_batch():
        await read([page() for _ in range(BATCH_PAGES)], Urgency.BULK)
        return clock()

    batch, requests = asyncio.create_task(the_batch()), []
    while not (await asyncio.wait([batch], timeout=chance.expovariate(1 / SECONDS_BETWEEN_REQUESTS)))[0]:
        requests.append(asyncio.create_task(one_page()))
    ends = await asyncio.gather(*requests)
    pages = BATCH_PAGES + sum(at <= batch.result() for _, at in ends)
    return [seconds for seconds, _ in ends], pages / batch.result()


def measure(front, engine_count, cap):
    runs = [virtual_time.run(run(front, engine_count, cap, seed)) for seed in range(RUNS)]
    return np.percentile([s for latencies, _ in runs for s in latencies], 95), np.mean([rate for _, rate in runs])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", help="not used: page lengths are drawn at random")
    parser.parse_args()
    print(f"One-page requests during a {BATCH_PAGES}-page batch: ours / round-robin (simulated, {RUNS} seeds)")
    print(f"{'':12}{'the same engines':>50}{'engines opened to 128':>50}")
    print(f"{'engines':>7}{'cap':>5}" + f"{'p95 latency, s':>26}{'pages/s':>24}" * 2)
    for engine_count in (1, 2, 4):
        theirs = {cap: measure(round_robin, engine_count, cap) for cap in (32, 64, 128)}
        for cap in theirs:
            p95, rate = measure(through_the_queue, engine_count, cap)
            row = f"{engine_count:7}{cap:5}"
            for their_p95, their_rate in (theirs[cap], theirs[128]):
                row += f"{p95:.1f} / {their_p95:.1f} = {p95 / their_p95:.2f}".rjust(26)
                row += f"{rate:.2f} / {their_rate:.2f} = {rate / their_rate:.2f}".rjust(24)
            print(row)
