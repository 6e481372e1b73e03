"""Jobs on a real PostgreSQL and a real S3 server, with workers that are processes of their own."""

import contextlib
import itertools
import json
import shutil
import signal
import subprocess
import threading
import types
from pathlib import Path

import psycopg
import pytest

import ocrfleet_gateway
from tests.support import marked
from tests.support.jobs import Jobs, Worker, named, read_twice, texts, texts_of
from tests.support.postgres import Postgres, programs
from tests.support.programs import Gateway, eventually
from tests.support.s3 import S3
from tests.support.scripted_engine import Answer, ScriptedEngine, perfect
from tests.support.traces import files_holding

SLOTS = 16
PATIENCE = 600


@pytest.fixture(scope="module")
def servers():
    with Postgres() as postgres, S3() as s3:
        yield postgres, s3


@pytest.fixture
def stack(servers, tmp_path):
    """A gateway that runs no jobs itself, and a way to start workers."""
    postgres, s3 = servers
    database, url = postgres.new_database(), f"{s3.bucket_url}/{tmp_path.name}"
    (tmp_path / "tenants").write_text(json.dumps({"default": {"prefixes": [url]}}))
    with contextlib.ExitStack() as held:
        engine = held.enter_context(ScriptedEngine())
        env = s3.environment | {
            "OCRFLEET_DATABASE_URL": database,
            "OCRFLEET_TENANTS": str(tmp_path / "tenants"),
            "OCRFLEET_BACKEND": engine.url,
            "OCRFLEET_MAX_IN_FLIGHT": str(SLOTS),
            "OCRFLEET_JOB_TAKEOVER": "6",
        }
        gateway = held.enter_context(Gateway("--no-job-worker", env=env))
        yield types.SimpleNamespace(
            postgres=postgres,
            s3=s3,
            database=database,
            env=env,
            engine=engine,
            jobs=Jobs(gateway),
            url=url,
            bucket=s3.folder_in_bucket(tmp_path.name),
            start_worker=lambda **more: held.enter_context(Worker(tmp_path, env=env | more)),
        )


def query(database, statement, *values):
    with psycopg.connect(database) as connection:
        return connection.execute(statement, values).fetchall()


def tables_holding(word, database):
    tables = query(database, "SELECT schemaname, tablename FROM pg_tables WHERE schemaname IN ('public', 'dbos')")
    search = 'SELECT 1 FROM {}."{}" t WHERE strpos(t::text, %s) > 0 OR strpos(t::text, %s) > 0 LIMIT 1'
    return {name for schema, name in tables if query(database, search.format(schema, name), word, word.encode().hex())}


def next_release(folder):
    """This code with another version number and another workflow, which DBOS would take for another application."""
    package = shutil.copytree(Path(ocrfleet_gateway.__file__).parent, folder / "ocrfleet_gateway")
    workflows = package / "jobs" / "workflows.py"
    start = "        async def run(fields: dict[str, Any]) -> None:\n"
    assert start in workflows.read_text()
    workflows.write_text(
        workflows.read_text().replace(start, f'{start}            print("next release", flush=True)\n')
    )
    (folder / "ocrfleet-99.0.dist-info").mkdir()
    (folder / "ocrfleet-99.0.dist-info" / "METADATA").write_text("Name: ocrfleet\nVersion: 99.0\n")
    return {"PYTHONPATH": str(folder), "DBOS__APPVERSION": "99.0"}


@pytest.mark.timeout(1800)
def test_two_thousand_pages_survive_five_kinds_of_failure(stack, tmp_path):
    engine, jobs, numbers = stack.engine, stack.jobs, itertools.count(1)
    lengths = [10] * 20 + [600] + [1] * 200 + [50] * 20
    sources = {f"{place:03}.pdf": list(itertools.islice(numbers, pages)) for place, pages in enumerate(lengths)}
    for name, sheets in sources.items():
        stack.bucket.put(f"in/{name}", marked.pdf(sheets))
    engine.script = lambda call: Answer(seconds=0.3, tokens_per_event=1000)
    # With no cache, every second reading shows at the engine.
    killed, frozen = (stack.start_worker(OCRFLEET_CACHE_MB="0").ready() for _ in range(2))
    job = jobs.submit(source=f"{stack.url}/in", destination=f"{stack.url}/out", formats=["json", "markdown"])
    kept_at = []

    def reach(pages):
        jobs.until(job, lambda status: status["pages"]["done"] >= pages and engine.running, PATIENCE)
        rows = query(
            stack.database,
            "SELECT name, page FROM job_documents d LEFT JOIN job_pages p ON p.document = d.number "
            "WHERE state = 'done' OR page IS NOT NULL",
        )
        kept = {number for name, page in rows for number in (sources[name] if page is None else [sources[name][page]])}
        assert len(kept) >= pages
        kept_at.append((kept, len(engine.calls)))

    reach(300)
    killed.kill()
    survivor = stack.start_worker(OCRFLEET_CACHE_MB="0")

    reach(600)
    frozen.process.send_signal(signal.SIGSTOP)

    reach(900)
    engine.__exit__()
    assert jobs.until(job, lambda status: "unavailable" in (status["waiting"] or ""), PATIENCE)["pages"]["failed"] == 0
    engine.__enter__()

    reach(1200)
    stack.postgres.stop()
    eventually(lambda: "The database at" in survivor.log, PATIENCE)
    assert jobs.call("GET", f"/{job}").json()["code"] == "database_unavailable"
    stack.postgres.start()

    reach(1500)
    assert survivor.terminate() == 0
    upgraded = stack.start_worker(OCRFLEET_CACHE_MB="0", **next_release(tmp_path / "next"))

    status = jobs.ended(job, PATIENCE)
    assert (status["status"], status["pages"]["done"], status["pages"]["total"]) == ("succeeded", 2000, 2000)
    assert "next release" in upgraded.log
    lines = jobs.results(job)
    assert [line["document"] for line in lines] == [f"{stack.url}/in/{name}" for name in sources]
    assert [texts(line["result"]) for line in lines] == [texts_of(sheets) for sheets in sources.values()]
    written = {each["path"] for each in stack.bucket.list("out").collect()}
    assert written == {f"out/{name}.{suffix}" for name in sources for suffix in ("json", "md")}
    assert bytes(stack.bucket.get("out/020.pdf.md").bytes()).decode().strip().split("\n\n") == texts_of(
        sources["020.pdf"]
    )

    for kept, calls_before in kept_at:
        assert not kept & set(engine.numbers[calls_before:])
    # Three of the failures cut off a worker's pages: those on the engine, and those on their way to the database.
    print(f"{len(read_twice(engine.numbers))} of 2,000 pages were read twice.")
    assert 0 < len(read_twice(engine.numbers)) <= 3 * 2 * SLOTS
    assert not tables_holding("of the record", stack.database)
    eventually(lambda: not query(stack.database, "SELECT 1 FROM dbos.workflow_status"))
    eventually(lambda: "has left" in upgraded.log and "is silent" in survivor.log + upgraded.log)


def test_a_document_that_kills_workers_fails_alone(stack):
    deadly, bystander, workers, spared = 1, 2, [], threading.Event()

    def script(call):
        if call.number == deadly:
            workers[-1].process.kill()
        # The bystander is in flight during the first three deaths, so it too is a suspect.
        return Answer(gate=spared)

    stack.engine.script = script
    job = stack.jobs.submit(marked.pdf([deadly]), marked.pdf([bystander]))
    stack.jobs.until(job, lambda status: status["waiting"] == "No job worker is running.")

    def keep_a_worker_running(status):
        if not workers or workers[-1].process.poll() is not None:
            if len(workers) == 3:
                spared.set()
            workers.append(stack.start_worker(OCRFLEET_JOB_TAKEOVER="2", OCRFLEET_RENDER_WORKERS="1"))
        return status["status"] == "partial"

    stack.jobs.until(job, keep_a_worker_running, PATIENCE)
    failed, read = stack.jobs.results(job)
    assert (failed["error"]["code"], texts(read["result"])) == ("worker_crashed", texts_of([bystander]))
    assert stack.engine.numbers.count(deadly) == 5


def test_a_destination_that_refuses_stops_the_job_and_a_retry_reads_nothing_again(stack):
    for number in (1, 2):
        stack.bucket.put(f"in/é {number}%20.pdf", marked.pdf([number]))
    asked = {"source": f"{stack.url}/in/", "destination": f"{stack.url}/out/"}
    stack.engine.script = lambda call: Answer(gate=both_begun)
    both_begun, reader = threading.Event(), stack.start_worker(**stack.s3.read_only_environment)
    job = stack.jobs.submit(**asked)
    eventually(lambda: stack.engine.running == 2, PATIENCE)
    both_begun.set()
    status = stack.jobs.ended(job)
    assert (status["status"], status["error"]["code"]) == ("failed", "bucket_denied")
    kept = status["pages"]["done"]

    reader.terminate()
    stack.start_worker()
    stack.jobs.steer(job, "retry")
    assert [texts(line["result"]) for line in stack.jobs.results(job, follow=True)] == [texts_of([1]), texts_of([2])]
    assert kept and len(stack.engine.calls) == 4 - kept

    stack.bucket.put("in/é 2%20.pdf", marked.pdf([3]))
    stack.engine.calls.clear()
    status, lines = stack.jobs.run(**asked)
    assert (status["documents"]["skipped"], stack.engine.numbers) == (1, [3])
    assert [texts(line["result"]) for line in lines] == [texts_of([1]), texts_of([3])]


def test_a_job_that_is_deleted_or_expires_is_in_no_table_file_or_cache(stack, tmp_path):
    stack.start_worker()
    for number, keep_hours in ((1, 1), (2, 1 / 3600)):
        marker = f"quetzal{number}"
        stack.engine.script = lambda call, marker=marker: Answer(f"{perfect(call)} {marker}")
        data = marked.pdf([number] * 17) + f"%{marker}\n".encode()
        options = {"password": marker, "max_escalations": 0}
        job = stack.jobs.submit(named(marker, data), b"bad", keep_hours=keep_hours, **options)
        if keep_hours == 1:
            assert marker in texts(stack.jobs.results(job, follow=True)[0]["result"])[0]
            assert tables_holding(marker, stack.database) == {
                "jobs",
                "job_documents",
                "job_pages",
                "files",
                "file_chunks",
            }
            stack.jobs.call("DELETE", f"/{job}").raise_for_status()
        eventually(lambda marker=marker: not tables_holding(marker, stack.database), PATIENCE)
        assert number in stack.engine.numbers
        eventually(
            lambda marker=marker: not files_holding(marker, tmp_path) + files_holding(marker, stack.jobs.gateway.folder)
        )

        def cache_has_forgotten(number=number, marker=marker, options=options):
            status, (line,) = stack.jobs.run(marked.pdf([number]), **options)
            stack.jobs.call("DELETE", f"/{status['id']}")
            return marker not in texts(line["result"])[0]

        stack.engine.script = lambda call: Answer()
        eventually(cache_has_forgotten)
    assert query(stack.database, "SELECT size FROM storage_use") == [(0,)]


@pytest.mark.parametrize("pages_each", [1, 260])
def test_one_worker_fills_two_large_engines(stack, pages_each):
    numbers, never = itertools.count(1), threading.Event()
    stack.engine.script = lambda call: Answer(gate=never)
    with ScriptedEngine(script=stack.engine.script) as second:
        stack.start_worker(OCRFLEET_BACKEND=f"{stack.engine.url} {second.url}", OCRFLEET_MAX_IN_FLIGHT="128")
        job = stack.jobs.submit(*(marked.pdf(itertools.islice(numbers, pages_each)) for _ in range(260 // pages_each)))
        eventually(lambda: stack.engine.running == second.running == 128, PATIENCE)
        stack.jobs.steer(job, "pause")
        eventually(lambda: stack.engine.running == second.running == 0)


def test_a_job_goes_on_from_a_backup_that_was_taken_while_it_ran(stack, tmp_path):
    numbers, gate, restored = list(range(1, 21)), threading.Event(), stack.postgres.new_database()
    stack.engine.script = lambda call: Answer(gate=gate if call.number in (1, 20) else None)
    lost = stack.start_worker()
    job = stack.jobs.submit(marked.pdf(numbers))
    stack.jobs.until(job, lambda status: status["pages"]["done"] == 18 and stack.engine.running == 2)
    subprocess.run([programs() / "pg_dump", "--format", "custom", "-f", tmp_path / "dump", stack.database], check=True)
    lost.kill()
    gate.set()

    subprocess.run([programs() / "pg_restore", "--dbname", restored, tmp_path / "dump"], check=True)
    with Gateway(env=stack.env | {"OCRFLEET_DATABASE_URL": restored, "OCRFLEET_JOB_TAKEOVER": "2"}) as gateway:
        assert texts(Jobs(gateway).results(job, follow=True)[0]["result"]) == texts_of(numbers)
    assert read_twice(stack.engine.numbers) == {1, 20}
