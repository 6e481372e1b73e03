import threading

import pytest

from tests.support import marked, service
from tests.support.jobs import texts, texts_of
from tests.support.programs import eventually, inline
from tests.support.scripted_engine import Answer

BLANK = marked.pdf([None])


def test_pausing_frees_the_engine_and_resuming_reads_only_what_is_left(jobs, engine, sheets):
    numbers, gate = sheets(20), threading.Event()
    engine.script = lambda call: Answer(gate=gate if call.number in numbers[1::2] else None)
    job = jobs.submit(marked.pdf(numbers), cache=False)
    jobs.until(job, lambda status: status["pages"]["done"] == 10 and engine.running == 10)
    eventually(lambda: service.metric(jobs.gateway, "ocrfleet_job_pages_left", tenant="one") == 10)

    assert jobs.steer(job, "pause")["status"] == "paused"
    eventually(lambda: not engine.running)
    assert jobs.results(job) == []
    gate.set()
    engine.calls.clear()
    jobs.steer(job, "resume")

    assert jobs.ended(job)["pages"] == {"total": 20, "done": 20, "failed": 0, "left": 0, "exact": True}
    assert texts(jobs.results(job)[0]["result"]) == texts_of(numbers)
    assert sorted(engine.numbers) == numbers[1::2]


def test_a_cancelled_job_accounts_for_every_document_and_can_be_retried(jobs, engine, held, sheets):
    job = jobs.submit(BLANK, marked.pdf(numbers := sheets(1)))
    jobs.until(job, lambda status: status["documents"]["done"] == 1 and engine.running)
    assert jobs.steer(job, "cancel")["status"] == jobs.steer(job, "cancel")["status"] == "cancelled"
    eventually(lambda: not engine.running)
    assert [line.get("error", {}).get("code") for line in jobs.results(job, follow=True)] == [None, "not_read"]
    assert jobs.call("POST", f"/{job}/resume").status_code == 409

    held.set()
    assert jobs.steer(job, "retry")["expires_at"] is None
    assert texts(jobs.results(job, follow=True)[1]["result"]) == texts_of(numbers)
    assert [jobs.call("POST", f"/{job}/{verb}").status_code for verb in ("pause", "cancel", "retry")] == [409] * 3


def test_another_tenants_page_takes_the_next_free_slot(jobs, as_tenant, engine, sheets):
    many, (theirs,) = sheets(64), sheets(1)
    gates = {number: threading.Event() for number in many}
    engine.script = lambda call: Answer(gate=gates.get(call.number))
    big = jobs.submit(marked.pdf(many))
    eventually(lambda: engine.running >= 30)
    other = as_tenant("two")
    small = other.submit(marked.pdf([theirs]))
    other.until(small, lambda status: status["pages"]["exact"])

    def free_a_slot_unless_it_was_read():
        if other.status(small)["status"] == "succeeded":
            return True
        begun = len(engine.calls)
        next(gates[number] for number in engine.numbers if number in gates and not gates[number].is_set()).set()
        eventually(lambda: len(engine.calls) > begun)
        return theirs in engine.numbers

    eventually(free_a_slot_unless_it_was_read)
    assert engine.numbers.index(theirs) < len(many) - 4
    jobs.steer(big, "cancel")
    eventually(lambda: not engine.running)


def test_an_idempotency_key_makes_a_repeated_submission_harmless(jobs, as_tenant):
    def submit(who, **fields):
        return who.call("POST", json={"documents": [inline(BLANK)], **fields}, headers={"Idempotency-Key": "once"})

    job = submit(jobs).json()["id"]
    assert submit(jobs).json()["id"] == jobs.submit(BLANK, idempotency_key="once") == job
    assert submit(jobs, model="fast").json()["code"] == "idempotency_key_reused"
    assert submit(as_tenant("two")).json()["id"] != job
    jobs.call("DELETE", f"/{job}")
    assert submit(jobs).json()["id"] != job


def test_jobs_are_listed_newest_first_and_only_to_their_tenant(jobs, as_tenant):
    older, newer = jobs.submit(BLANK), jobs.submit(BLANK)
    first = jobs.call("GET", params={"limit": 1}).json()
    assert ([job["id"] for job in first["data"]], first["has_more"]) == ([newer], True)
    assert jobs.call("GET", params={"after": newer}).json()["data"][0]["id"] == older
    assert jobs.call("GET", params={"status": "paused"}).json()["data"] == []

    other = as_tenant("two")
    assert newer not in other.call("GET").text
    routes = [("GET", ""), ("GET", "/results"), ("GET", "/results/0"), ("DELETE", "")]
    for method, path in routes + [("POST", f"/{verb}") for verb in ("pause", "resume", "cancel", "retry")]:
        assert other.call(method, f"/{newer}{path}").json()["code"] == "job_not_found"
    assert jobs.call("GET", "/job_%00").status_code == 404


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"documents": None}, 422, "either documents or a source"),
        ({"source": "s3://a/b"}, 422, "either documents or a source"),
        ({"documents": []}, 422, "documents"),
        ({"documents": [{"file_id": "none"}]}, 404, "documents[0]"),
        ({"documents": [{"document_url": "https://docs.invalid/a.pdf"}]}, 403, "--fetch-hosts"),
        ({"model": "nonesuch"}, 404, "no policy or model"),
        ({"pages": "two"}, 400, "as pages"),
        ({"formats": ["word"]}, 422, "formats"),
        ({"destinaton": "s3://a/b"}, 422, "write destination"),
        ({"destination": "ftp://a/b"}, 422, "must be a folder"),
        ({"destination": "file:///elsewhere/"}, 403, "`prefixes`"),
    ],
)
def test_a_request_that_cannot_work_is_refused_at_once(jobs, fields, status, words):
    response = jobs.call("POST", json={"documents": [inline(BLANK)], **fields})
    assert response.status_code == status and words in response.json()["message"]


def test_a_file_can_be_posted_as_a_form(jobs, sheets):
    response = jobs.call("POST", files={"file": ("a.pdf", marked.pdf(numbers := sheets(1)))}, data={"model": "fast"})
    (line,) = jobs.results(response.json()["id"], follow=True)
    assert (line["document"], line["result"]["model"], texts(line["result"])) == ("a.pdf", "fast", texts_of(numbers))
