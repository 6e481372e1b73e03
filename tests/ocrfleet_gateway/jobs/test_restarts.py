import threading

from tests.support import marked
from tests.support.jobs import Jobs, read_twice, texts, texts_of
from tests.support.programs import Gateway, eventually
from tests.support.scripted_engine import Answer, ScriptedEngine
from tests.support.traces import files_holding


def test_a_job_on_sqlite_survives_sigkill_and_an_engine_outage_and_no_kept_page_is_read_again(tmp_path):
    long, short, gate = list(range(1, 35)), [40, 41], threading.Event()
    stuck = {1, 18, 34, 41}
    (tmp_path / "tmp").mkdir()
    env = {"OCRFLEET_DATA_DIR": str(tmp_path), "OCRFLEET_JOB_TAKEOVER": "2", "TMPDIR": str(tmp_path / "tmp")}
    with ScriptedEngine(script=lambda call: Answer(gate=gate if call.number in stuck else None)) as engine:
        with Gateway("--backend", engine.url, env=env) as gateway:
            job = Jobs(gateway).submit(marked.pdf(long) + b"%quetzal\n", marked.pdf(short))
            Jobs(gateway).until(job, lambda status: status["pages"]["done"] == 32 and engine.running == len(stuck))
            gateway.process.kill()
        assert files_holding("quetzal", tmp_path / "tmp")
        gate.set()
        engine.script = lambda call: Answer(gate=threading.Event())

        with Gateway("--backend", engine.url, env=env) as gateway:
            jobs = Jobs(gateway)
            engine.__exit__()
            status = jobs.until(job, lambda status: "engine" in (status["waiting"] or ""))
            assert (status["status"], status["pages"]["failed"]) == ("running", 0)
            engine.script = lambda call: Answer()
            engine.__enter__()

            status = jobs.ended(job)
            assert (status["status"], status["waiting"], status["pages"]["done"]) == ("succeeded", None, 36)
            assert [texts(line["result"]) for line in jobs.results(job)] == [texts_of(long), texts_of(short)]
            assert read_twice(engine.numbers) == stuck
            eventually(lambda: not files_holding("quetzal", tmp_path / "tmp"))
