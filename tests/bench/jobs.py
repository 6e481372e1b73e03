"""Jobs beside direct requests, and large jobs beside small ones.

python -m tests.bench.jobs [--corpus DIR] [--postgres] [--whole] [--only throughput|costs|scale]
"""

import argparse
import concurrent.futures
import contextlib
import io
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import sqlalchemy as sql
from PIL import Image

from ocrfleet_crds import vllm_command
from tests.support import documents, marked
from tests.support.jobs import Jobs
from tests.support.postgres import Postgres
from tests.support.programs import Gateway
from tests.support.scripted_engine import Answer, ScriptedEngine

ENGINES, SLOTS, PAGE_SECONDS, PAGES = 2, 16, 4, 256
SIZES, SAMPLE = (10_000, 100_000), 400
PATIENCE = 10 * 3600


class Server:
    """`ocrfleet serve`, and what it and its database have used."""

    def __init__(self, gateway, folder, postgres, database):
        self.gateway, self.jobs, self.folder, self.database = gateway, Jobs(gateway), folder, database
        self._main = psutil.Process(gateway.process.pid)
        self._postgres = postgres and psutil.Process(postgres.process.pid)

    def cpu(self):
        """Seconds in the server's own process, in its page workers, and in PostgreSQL."""
        own = sum(self._main.cpu_times()[:2])
        return own, _family_cpu(self._main) - own, _family_cpu(self._postgres) if self._postgres else 0

    def memory(self):
        return self._main.memory_info().rss

    def wait(self, job, condition):
        """Asks seldom, since the server pays for the answers. Returns the status and the most memory seen."""
        most = 0
        while not condition(status := self.jobs.status(job)):
            assert status["status"] in ("queued", "running"), status
            most = max(most, self.memory())
            time.sleep(0.25)
        return status, max(most, self.memory())

    def run(self, job):
        return self.wait(job, lambda status: status["status"] == "succeeded")


def _family_cpu(process):
    total = 0
    for each in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            total += sum(each.cpu_times()[:4])
    return total


@contextlib.contextmanager
def serving(engine_urls, postgres):
    with tempfile.TemporaryDirectory() as name:
        folder, database = Path(name), postgres and postgres.new_database()
        (folder / "tenants").write_text(json.dumps({"default": {"prefixes": [f"file://{folder}"]}}))
        arguments = ["--tenants", folder / "tenants", "--max-in-flight", SLOTS]
        arguments += [f"--backend={url}" for url in engine_urls] + [f"--database-url={database}"] * bool(database)
        with Gateway(*arguments) as gateway:
            url = (database or f"sqlite:///{gateway.folder}/data/ocrfleet.db").replace("sql:", "sql+psycopg:")
            server = Server(gateway, folder, postgres, sql.create_engine(url))
            server.run(server.jobs.submit(marked.pdf([None] * 8)))
            yield server
            server.database.dispose()


def throughput(server):
    numbers = itertools.count(1)

    def as_job(name, files):
        (server.folder / name).mkdir()
        for place, data in enumerate(files):
            (server.folder / name / f"{place}.pdf").write_bytes(data)
        folder = f"file://{server.folder}/{name}"
        server.run(server.jobs.submit(source=folder, destination=f"{folder}-out"))

    def directly(_, files):
        with concurrent.futures.ThreadPoolExecutor(2 * ENGINES * SLOTS) as callers:
            # As batch work, so that no slots are kept free for it during the next job.
            for answer in callers.map(lambda data: server.gateway.read(data, priority="batch"), files):
                answer.raise_for_status()

    print(f"Simulated: {ENGINES} scripted engines of {SLOTS} slots, {PAGE_SECONDS} s a page. CPU is measured.")
    print(f"{'':32}{'pages/s':>8}{'of direct':>11}   CPU ms a page: main, page workers, PostgreSQL")
    for shape, length in ((f"{PAGES} documents of 1 page", 1), (f"1 document of {PAGES} pages", PAGES)):
        rates = []
        for way, read in (("direct", directly), ("job", as_job)):
            files = [marked.pdf(itertools.islice(numbers, length)) for _ in range(PAGES // length)]
            before, started = server.cpu(), time.monotonic()
            read(f"{way}-{length}", files)
            rates.append(PAGES / (time.monotonic() - started))
            cpu = "".join(f"{(b - a) * 1000 / PAGES:8.1f}" for a, b in zip(before, server.cpu(), strict=True))
            print(f"{shape + ', ' + way:32}{rates[-1]:8.2f}{rates[-1] / rates[0]:11.0%}   {cpu}", flush=True)


def costs_of_a_page(corpus, postgres):
    """What a worker and the database spend on a full page: twelve paragraphs, about 1,000 tokens."""
    text = "\n\n".join(f"![text](80,{80 * n},920,{80 * n + 70}) {documents.prose(50, n)}" for n in range(12))
    answer = Answer(text, seconds=1, tokens_per_event=vllm_command.STREAM_INTERVAL)
    with ScriptedEngine(script=lambda _: answer, keep_calls=False) as engine, serving([engine.url], postgres) as server:
        (folder := server.folder / "in").mkdir()
        for place, path in enumerate(sorted(corpus.rglob("*.pdf")) if corpus else ()):
            shutil.copy(path, folder / f"{place}.pdf")
        for place in range(0 if corpus else 40):
            (folder / f"{place}.pdf").write_bytes(documents.numbered_pdf(3, words=500))
        before = server.cpu()
        # The answer is not what the pages say, and the audit would have them all read again.
        job = server.jobs.submit(source=f"file://{folder}", cache=False, max_escalations=0, allow_partial=True)
        status, _ = server.wait(job, lambda status: status["ended_at"])
        pages = status["pages"]["total"]
        main, drawing, database = ((b - a) * 1000 / pages for a, b in zip(before, server.cpu(), strict=True))
        with server.database.connect() as connection:
            size = connection.scalar(sql.text("SELECT avg(size) FROM job_pages WHERE job_id = :job"), {"job": job})
    print(f"\nMeasured: {pages} pages in {status['documents']['total']} {'real' if corpus else 'generated'} documents.")
    print(f"CPU ms a page: main {main:.1f}, page workers {drawing:.1f}, PostgreSQL {database:.1f}")
    print(f"A page's result: {size / 1000:.1f} kB", flush=True)


def scale(server, size, whole):
    """Blank thumbnails, so that nearly all of the cost is the job's own."""
    Image.new("L", (32, 32), 255).save(blank := io.BytesIO(), "PNG")
    for number in range(size):
        path = server.folder / "in" / f"{number // 1000}" / f"{number}.png"
        if number % 1000:
            os.link(path.with_stem(f"{number // 1000 * 1000}"), path)
        else:
            path.parent.mkdir(parents=True)
            path.write_bytes(blank.getvalue())

    def own_cpu():
        return sum(server.cpu()[::2])

    answers = []
    for _ in range(7):
        started = time.monotonic()
        job = server.jobs.submit(source=f"file://{server.folder}/in")
        answers.append(time.monotonic() - started)
        server.jobs.call("DELETE", f"/{job}").raise_for_status()
    before = own_cpu()
    job = server.jobs.submit(source=f"file://{server.folder}/in")
    if whole:
        _, memory = server.run(job)
        return min(answers), memory, (own_cpu() - before) / size

    status, memory = server.wait(job, lambda status: status["documents"]["exact"] and status["documents"]["done"])
    early = server.jobs.steer(job, "pause")["documents"]["done"]
    listing = own_cpu() - before
    skip_ahead(server.database, job, size - SAMPLE)
    before = own_cpu()
    server.jobs.steer(job, "resume")
    status, late_memory = server.run(job)
    reading = (own_cpu() - before) / SAMPLE
    assert status["documents"]["done"] == size
    return min(answers), max(memory, late_memory), max(listing - early * reading, 0) / size + reading


def skip_ahead(database, job, upto):
    """Put the tables as they would be with all but the last documents read, which is when they are largest."""
    with database.begin() as connection:

        def run(statement):
            return connection.execute(sql.text(statement), {"job": job, "upto": upto})

        run(
            "INSERT INTO job_pages SELECT d.job_id, d.number, 0, false, p.size, p.body FROM job_documents d, "
            "(SELECT size, body FROM job_pages WHERE job_id = :job LIMIT 1) p "
            "WHERE d.job_id = :job AND d.number < :upto ON CONFLICT DO NOTHING"
        )
        run(
            "UPDATE job_documents SET state = 'done', pages = 1, stamp = identity "
            "WHERE job_id = :job AND number < :upto"
        )
        counts = ("documents_done", "documents_opened", "pages_done", "pages_total")
        run(f"UPDATE jobs SET {', '.join(f'{count} = :upto' for count in counts)} WHERE id = :job")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    parser.add_argument(
        "--whole", action="store_true", help="read every document of the large jobs: a quarter of an hour"
    )
    parser.add_argument("--only", choices=["throughput", "costs", "scale"])
    parser.add_argument("--corpus", type=Path, help="real documents for the costs")
    asked = parser.parse_args()
    with contextlib.ExitStack() as stack:
        postgres, urls = asked.postgres and stack.enter_context(Postgres()), []
        for _ in range(ENGINES):
            command = [sys.executable, "-m", "tests.support.scripted_engine", "--seconds", str(PAGE_SECONDS)]
            engine = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(engine.kill)
            urls.append(engine.stdout.readline().strip())
        if asked.only in (None, "throughput"):
            with serving(urls, postgres) as server:
                throughput(server)
        if asked.only in (None, "costs"):
            costs_of_a_page(asked.corpus, postgres)
        if asked.only in (None, "scale"):
            how = "every document read" if asked.whole else f"all listed, the last {SAMPLE} read, the rest filled in"
            print(
                f"\nMeasured: {how}.\n"
                f"{'documents':>10}{'submit ms':>11}{'memory MB':>11}{'CPU ms each':>13}{'ratio':>7}"
            )
            costs = []
            for size in SIZES:
                with serving(urls, postgres) as server:
                    answer, memory, cost = scale(server, size, asked.whole)
                costs.append(cost)
                print(
                    f"{size:10,}{answer * 1000:11.1f}{memory / 2**20:11.0f}{cost * 1000:13.1f}{cost / costs[0]:7.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
