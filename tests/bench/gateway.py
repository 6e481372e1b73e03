"""What the whole gateway costs, over HTTP and from the command line, beside the usual client. Measured.

    python -m tests.bench.gateway [--corpus DIR] [--only cpu|length|workers|start]

The baseline draws each page with pypdfium2, saves Pillow's default PNG and posts it with the OpenAI SDK, unstreamed.
It draws each page at the resolution that ours read it at. Ours also inspects, routes, streams, audits and assembles,
and all its processes are counted. The scripted engine answers with each page's own text layer, so that there is a real
reading to parse and audit. The two sides take turns file by file, so that a busy machine slows both alike.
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
import sys
import tempfile
import time
from concurrent import futures
from pathlib import Path

import openai
import psutil

from ocrfleet_crds.catalog import Resolution
from ocrfleet_gateway import errors
from ocrfleet_gateway.pages.raster import RenderSpec
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Source
from ocrfleet_gateway.routing import needs
from tests.bench import pages as page_bench
from tests.support import documents, programs
from tests.support.load import family
from tests.support.scripted_engine import Answer, ScriptedEngine

PAGES_OF_EACH_FILE, LINES_IN_A_BLOCK = 12, 5
ANSWER_SECONDS = 0.2
"""Events come apart in time, as from a real engine, so the gateway wakes for each."""
IDLE_SECONDS = 5
ONE_READING = {"resolution": "1540px", "max_escalations": 0}
FLAGS = ("--resolution", "1540px", "--max-escalations", "0", "--format", "json")
ANY_PAGE = "![text](0,0,1000,1000) " + documents.prose(400)


async def prepare(paths):
    """How many pages to take of each file, and the answer to each image, by its hash."""
    counts, answers = {}, {}

    async def learn(source, index):
        facts, _ = await renderer.inspect(source, index, None)
        for resolution in {Resolution.PX_1540, needs.of(facts).resolution} if facts.lines else ():
            for tile in (await renderer.render(source, index, RenderSpec(resolution, 32))).tiles:
                image = base64.b64decode(tile.data_url.partition(b",")[2])
                answers[hashlib.sha256(image).digest()] = "\n".join(blocks(facts.lines, tile.region))

    async with Renderer() as renderer:
        for source in map(Source, paths):
            with contextlib.suppress(errors.OcrError):
                count = min(await renderer.count_pages(source), PAGES_OF_EACH_FILE)
                await asyncio.gather(*(learn(source, index) for index in range(count)))
                counts[source.path] = count
    return counts, answers


def blocks(lines, region):
    """A perfect reading of one tile. Tiles are taken to be as wide as their page."""
    lines = [line for line in lines if region.top <= (line.box.y1 + line.box.y2) / 2000 < region.bottom]
    for start in range(0, len(lines), LINES_IN_A_BLOCK):
        texts, boxes = zip(*lines[start : start + LINES_IN_A_BLOCK], strict=True)
        x1, y1, x2, y2 = zip(*boxes, strict=True)
        top, bottom = (min(max(round((y - 1000 * region.top) / region.height), 0), 1000) for y in (min(y1), max(y2)))
        yield f"![text]({min(x1)},{top},{max(x2)},{bottom}) " + "\n".join(texts)


def as_asked(call, text, seconds=0):
    """The baseline does not stream, so it need not be kept waiting."""
    if not call.body.get("stream"):
        return Answer(text)
    return Answer(text, seconds=seconds, tokens_per_event=call.body.get("stream_interval", 1))


def usual_client(client, path, resolutions):
    for image in page_bench.baseline(path, resolutions):
        content = [{"type": "image_url", "image_url": {"url": image.decode()}}, {"type": "text", "text": "grounding"}]
        client.chat.completions.create(model="LightOnOCR-3-0.8B", messages=[{"role": "user", "content": content}])


def post(gateway, path, count=None, **options):
    """The resolution that each page was read at."""
    fields = {"cache": False} | options | ({"pages": f"0-{count - 1}"} if count else {})
    with path.open("rb") as file:
        response = gateway.http.post("/v1/ocr", files={"file": file}, data=fields, timeout=None).raise_for_status()
    return [Resolution(page["route"]["resolution"] if page["route"] else "1540px") for page in response.json()["pages"]]


def cpu_seconds(gateway):
    """Of the gateway's own process, and of its workers."""
    own = sum(psutil.Process(gateway.process.pid).cpu_times()[:2])
    return collections.Counter(own=own, all=sum(sum(one.cpu_times()[:4]) for one in family(gateway.process.pid)))


def timed(work, *arguments, clock=time.perf_counter, **options):
    started = clock()
    work(*arguments, **options)
    return clock() - started


def row(what, ours, theirs, unit, note=""):
    print(f"  {what:60}{ours:8.1f} /{theirs:7.1f} {unit:8}= {ours / theirs:.2f}  {note}", flush=True)


def warm(gateway, client, folder):
    """Each side loads what it loads once: for our workers, that includes the models that turn a scan."""
    path = folder / "sideways.pdf"
    scan = documents.scan(documents.prose(100)).rotate(90, expand=True)
    path.write_bytes(documents.scanned_pdf(*[scan] * 2 * psutil.cpu_count()))
    usual_client(client, path, post(gateway, path)[:1])


def cpu_a_page(gateway, client, counts, title, options):
    ours, theirs, pages = collections.Counter(), 0, sum(counts.values())
    for path, count in counts.items():
        ours.subtract(cpu_seconds(gateway))
        resolutions = post(gateway, path, count, **options)
        ours.update(cpu_seconds(gateway))
        theirs += timed(usual_client, client, path, resolutions, clock=time.thread_time)
    note = f"({ours['own'] / pages * 1e3:.1f} ms outside the workers)"
    row(f"{title} ({pages} pages, {len(counts)} files)", ours["all"] / pages * 1e3, theirs / pages * 1e3, "ms", note)


def over_http(engine, client, folder, corpus):
    paths = sorted((corpus or page_bench.generated(folder)).rglob("*.pdf"))
    counts, answers = asyncio.run(prepare(paths))

    def answer(call):
        return answers.get(hashlib.sha256(call.image).digest(), ANY_PAGE)

    with programs.Gateway("--backend", engine.url) as gateway:
        engine.script = lambda call: as_asked(call, answer(call), ANSWER_SECONDS)
        warm(gateway, client, folder)
        for policy, options in (("1540px", ONE_READING), ("default policy", {})):
            # Tuning is done on the odd files, and the even ones show whether the gain carries over.
            for name, half in (("odd files", paths[::2]), ("even files", paths[1::2])):
                readable = {path: counts[path] for path in half if path in counts}
                cpu_a_page(gateway, client, readable, f"CPU a page, {policy}, {name}", options)

        engine.script = lambda call: Answer(answer(call), tokens_per_event=10_000)
        waits = [
            (timed(post, gateway, path, 1, **ONE_READING), timed(usual_client, client, path, [Resolution.PX_1540]))
            for path in counts
        ]
        ours, theirs = (statistics.median(side) * 1e3 for side in zip(*waits, strict=True))
        row("Median wait for one page, with an instant engine", ours, theirs, "ms")

        before = cpu_seconds(gateway)
        time.sleep(IDLE_SECONDS)
        print(f"  An idle gateway uses {(cpu_seconds(gateway) - before)['all'] / IDLE_SECONDS:.1%} of a core.")


def peak_megabytes(pid, work, *arguments, **options):
    with futures.ThreadPoolExecutor(1) as thread:
        running, peak = thread.submit(work, *arguments, **options), 0
        while not futures.wait([running], timeout=0.2).done:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(process.memory_info().rss for process in family(pid)))
        running.result()
    return peak / 1e6


def long_pdf(folder, count):
    """Pages that differ only in their number, so that one answer suits all and none comes from the cache."""
    path = folder / f"long-{count}.pdf"
    path.write_bytes(documents.text_pdf(*(f"{documents.prose(400)} {number}" for number in range(count))))
    return path


def children_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def at_length(engine, client, folder, _):
    engine.script = lambda call: as_asked(call, ANY_PAGE)
    peaks = collections.defaultdict(dict)
    for count in (200, 2000):
        path, before = long_pdf(folder, count), children_seconds()
        command = [*programs.OCRFLEET, "read", path, "--backend", engine.url, *FLAGS]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        peaks["the command line"][count] = peak_megabytes(process.pid, process.wait)
        assert process.returncode == 0
        ours = (children_seconds() - before) / count
        with programs.Gateway("--backend", engine.url) as gateway:
            peaks["HTTP"][count] = peak_megabytes(gateway.process.pid, post, gateway, path, cache=True, **ONE_READING)
    theirs = timed(usual_client, client, path, [Resolution.PX_1540] * 100, clock=time.thread_time) / 100
    row("CPU a page, command line, 2,000 generated pages", ours * 1e3, theirs * 1e3, "ms", "(start-up included)")
    for interface, peak in peaks.items():
        row(f"Peak memory through {interface}: 2,000 pages / 200", peak[2000], peak[200], "MB")


def with_more_workers(engine, _, folder, __):
    """The gateway's own process and the scripted engine need cores too. Scans leave more of the work to the workers."""
    engine.script = lambda _: Answer(ANY_PAGE, tokens_per_event=10_000)
    scans = folder / "scans.pdf"
    scans.write_bytes(documents.scanned_pdf(*[documents.scan(documents.prose(500), dpi=200)] * 16, dpi=200))
    two, one = (programs.Gateway("--backend", engine.url, "--render-workers", workers) for workers in (2, 1))
    with two, one:
        for kind, path, count in (("text", long_pdf(folder, 60), 60), ("scans", scans, 16)):
            rounds = [[timed(post, gateway, path, **ONE_READING) for gateway in (two, one)] for _ in range(4)]
            rates = (count / statistics.median(seconds) for seconds in zip(*rounds[1:], strict=True))
            row(f"Throughput on {kind}: two render workers / one", *rates, "pages/s")


def starting(engine, _, folder, __):
    """Beside a script that only imports the baseline's libraries."""
    engine.script = lambda _: Answer(ANY_PAGE)
    path = long_pdf(folder, 1)

    def least_seconds(*command):
        # As installed: the first run caches the bytecode.
        environment = programs.environment(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=str(folder))
        run = {"clock": children_seconds, "capture_output": True, "check": True, "env": environment}
        return min(timed(subprocess.run, command, **run) for _ in range(3))

    theirs = least_seconds(sys.executable, "-c", "import openai, pypdfium2, PIL.Image; openai.OpenAI(api_key='a').chat")
    for arguments in (["--help"], ["plan", path], ["read", path, "--backend", engine.url]):
        ours = least_seconds(*programs.OCRFLEET, *arguments)
        row(f"CPU of `ocrfleet {arguments[0]}` / of the baseline's imports", ours * 1e3, theirs * 1e3, "ms")


PARTS = {"cpu": over_http, "length": at_length, "workers": with_more_workers, "start": starting}


def main(corpus, only):
    print(f"The gateway / the usual client (measured; {'the corpus' if corpus else 'generated documents'})")
    with ScriptedEngine(keep_calls=False) as engine:
        client = openai.OpenAI(base_url=f"{engine.url}/v1", api_key="none")
        for part in only or PARTS:
            with tempfile.TemporaryDirectory() as scratch:
                PARTS[part](engine, client, Path(scratch), corpus)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder of PDFs")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone")
    arguments = parser.parse_args()
    main(arguments.corpus, arguments.only)
