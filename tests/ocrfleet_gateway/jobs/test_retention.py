import pytest

from tests.support import marked, service
from tests.support.jobs import named, texts
from tests.support.programs import eventually
from tests.support.scripted_engine import Answer, perfect
from tests.support.traces import files_holding


@pytest.mark.parametrize("ending", ["deleted", "expired"])
def test_no_trace_of_a_job_is_left_in_a_table_a_file_or_the_cache(jobs, gateway, engine, sheets, ending):
    marker = f"quetzal{ending}"
    engine.script = lambda call: Answer(f"{perfect(call)} {marker}")
    data = marked.pdf(numbers := sheets(1)) + f"%{marker}\n".encode()
    options = {"max_escalations": 0, "password": marker}
    job = jobs.submit(
        named(f"{marker}.pdf", data), b"bad", keep_hours=1 if ending == "deleted" else 1 / 3600, **options
    )
    if ending == "deleted":
        assert marker in texts(jobs.results(job, follow=True)[0]["result"])[0]
        assert files_holding(marker, gateway.folder)
        assert jobs.call("DELETE", f"/{job}").json() == {"id": job, "object": "job", "deleted": True}
    eventually(lambda: jobs.call("GET", f"/{job}").status_code == 404)
    eventually(lambda: not files_holding(marker, gateway.folder))

    def is_read_again():
        return not gateway.read(data, key=service.key_of("one"), **options).json()["pages"][0]["route"]["cached"]

    engine.script = lambda call: Answer()
    eventually(is_read_again)
    assert engine.numbers == numbers * 2


def test_deleting_a_running_job_frees_the_engine_and_the_workers_copy(jobs, gateway, engine, held, sheets):
    job = jobs.submit(marked.pdf(sheets(17)) + b"%quetzalrunning\n")
    eventually(lambda: engine.running)
    assert files_holding("quetzalrunning", gateway.temporary)
    jobs.call("DELETE", f"/{job}")
    eventually(lambda: not engine.running and not files_holding("quetzalrunning", gateway.folder))
