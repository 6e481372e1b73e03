"""What the whole gateway costs, over HTTP and from the command line, beside the usual client. Measured.

    python -m tests.bench.gateway [--corpus DIR]

The baseline draws each page with pypdfium2, saves Pillow's default PNG and posts it with the OpenAI SDK, unstreamed.
Both sides use 1540px. Ours also inspects, routes, streams, audits and assembles, and all its processes are counted.
The scripted engine answers with each page's own text layer, so that there is a real reading to parse and audit.
"""

import argparse
import asyncio
import base64
import collections
import contextlib
import hashlib
import resource
import statistics
import subprocess
import tempfile
import time
from concurrent import futures
from pathlib import Path

import openai
import psutil

from ocrfleet_crds.catalog import Resolution
from ocrfleet_crds.vllm_command import STREAM_INTERVAL
from ocrfleet_gateway import errors
from ocrfleet_gateway.pages.raster import RenderSpec
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Source
from tests.bench import pages as page_bench
from tests.support import documents, programs
from tests.support.load import family
from tests.support.scripted_engine import Answer, ScriptedEngine

PAGES_OF_EACH_FILE, LINES_IN_A_BLOCK = 12, 5
SAME_WORK = {"resolution": "1540px", "max_escalations": 0, "cache": False, "allow_partial": True}
FLAGS = ("--resolution", "1540px", "--max-escalations", "0", "--no-cache", "--allow-partial")
ANY_PAGE = "![text](0,0,1000,1000) " + documents.prose(400)


async def prepare(paths):
    """How many pages to take of each file, and the answer to each image."""
    counts, answers = {}, {}
    async with Renderer() as renderer:
        for path in paths:
            with contextlib.suppress(errors.OcrError):
                counts[path] = min(await renderer.count_pages(Source(path)), PAGES_OF_EACH_FILE)
            for index in range(counts.get(path, 0)):
                facts, raster = await renderer.inspect(Source(path), index, RenderSpec(Resolution.PX_1540, 32))
                if raster and facts.lines and len(raster.tiles) == 1:
                    image = base64.b64decode(raster.tiles[0].data_url.partition(b",")[2])
                    answers[hashlib.sha256(image).digest()] = "\n".join(blocks(facts.lines))
    return counts, answers


def blocks(lines):
    for start in range(0, len(lines), LINES_IN_A_BLOCK):
        texts, boxes = zip(*lines[start : start + LINES_IN_A_BLOCK], strict=True)
        x1, y1, x2, y2 = zip(*boxes, strict=True)
        yield f"![text]({min(x1)},{min(y1)},{max(x2)},{max(y2)}) {' '.join(texts)}"


def usual_client(client, path, count):
    for image in page_bench.baseline(path, count, Resolution.PX_1540):
        content = [{"type": "image_url", "image_url": {"url": image.decode()}}, {"type": "text", "text": "grounding"}]
        client.chat.completions.create(model="LightOnOCR-3-0.8B", messages=[{"role": "user", "content": content}])


def post(gateway, path, count=None, **options):
    fields = SAME_WORK | options | ({"pages": f"0-{count - 1}"} if count else {})
    with path.open("rb") as file:
        gateway.http.post("/v1/ocr", files={"file": file}, data=fields, timeout=None).raise_for_status()


def cpu_seconds(gateway):
    return sum(sum(process.cpu_times()[:4]) for process in family(gateway.process.pid))


def timed(work, *arguments, clock=time.perf_counter):
    started = clock()
    work(*arguments)
    return clock() - started


def row(what, ours, theirs, unit):
    print(f"  {what:58}{ours:8.1f} /{theirs:7.1f} {unit:8} = {ours / theirs:.2f}", flush=True)


def over_http(engine, client, counts, answer):
    with programs.Gateway("--backend", engine.url) as gateway:
        for path in list(counts)[:3]:
            post(gateway, path, counts[path])
            usual_client(client, path, 1)
        # Events come apart in time, as from a real engine, so the gateway wakes for each.
        engine.script = lambda call: Answer(
            answer(call), seconds=0.3 * call.body.get("stream", False), tokens_per_event=STREAM_INTERVAL
        )
        before, theirs = cpu_seconds(gateway), 0
        for path, count in counts.items():
            post(gateway, path, count)
            theirs += timed(usual_client, client, path, count, clock=time.thread_time)
        pages = sum(counts.values())
        row(
            f"CPU a page over HTTP, {pages} pages in {len(counts)} requests",
            (cpu_seconds(gateway) - before) / pages * 1e3,
            theirs / pages * 1e3,
            "ms",
        )

        engine.script = lambda call: Answer(answer(call), tokens_per_event=10_000)
        waits = [(timed(post, gateway, path, 1), timed(usual_client, client, path, 1)) for path in counts]
        row(
            "Median wait for one page, with an instant engine",
            *(statistics.median(w) * 1e3 for w in zip(*waits, strict=True)),
            "ms",
        )


def peak_megabytes(pid, work):
    with futures.ThreadPoolExecutor(1) as thread:
        running, peak = thread.submit(work), 0
        while not futures.wait([running], timeout=0.1).done:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(process.memory_info().rss for process in family(pid)))
        running.result()
    return peak / 1e6


def at_length(engine, client, folder):
    engine.script = lambda _: Answer(ANY_PAGE, tokens_per_event=STREAM_INTERVAL)
    paths = {count: folder / f"long-{count}.pdf" for count in (1, 200, 2000)}
    for count, path in paths.items():
        path.write_bytes(documents.numbered_pdf(count, words=400))
    peaks, cpu = collections.defaultdict(dict), {}
    for count, path in paths.items():
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [*programs.OCRFLEET, "read", path, "--backend", engine.url, "--format", "json", *FLAGS, "--cache"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        peaks["the command line"][count] = peak_megabytes(process.pid, process.wait)
        assert process.returncode == 0
        cpu[count] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        with programs.Gateway("--backend", engine.url) as gateway:
            peaks["HTTP"][count] = peak_megabytes(gateway.process.pid, lambda: post(gateway, path, cache=True))  # noqa: B023
    theirs = timed(usual_client, client, paths[200], 100, clock=time.thread_time) / 100
    row("CPU a page from the command line, 2,000 generated pages", cpu[2000] / 2000 * 1e3, theirs * 1e3, "ms")
    print(f"  (The command takes {cpu[1]:.1f} s of CPU for one page, nearly all of it to start.)")
    for interface, peak in peaks.items():
        row(f"Peak memory through {interface}: 2,000 pages / 200", peak[2000], peak[200], "MB")

    engine.script = lambda _: Answer(ANY_PAGE, tokens_per_event=10_000)
    rates = []
    for workers in (2, 1):
        with programs.Gateway("--backend", engine.url, "--render-workers", workers) as gateway:
            post(gateway, paths[200], 20)
            rates.append(200 / timed(post, gateway, paths[200]))
    row("Throughput: two render workers / one", *rates, "pages/s")


def main(corpus):
    with tempfile.TemporaryDirectory() as scratch, ScriptedEngine(keep_calls=False) as engine:
        counts, answers = asyncio.run(prepare(sorted((corpus or page_bench.generated(Path(scratch))).rglob("*.pdf"))))

        def answer(call):
            return answers.get(hashlib.sha256(call.image).digest(), ANY_PAGE)

        engine.script = lambda call: Answer(answer(call))
        client = openai.OpenAI(base_url=f"{engine.url}/v1", api_key="none")
        print(f"The gateway / the usual client (measured; {'the corpus' if corpus else 'generated documents'})")
        over_http(engine, client, counts, answer)
        at_length(engine, client, Path(scratch))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder of PDFs")
    main(parser.parse_args().corpus)
