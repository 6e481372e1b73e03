import io
import json
import threading

import pikepdf
import pytest

from ocrfleet_gateway.export.formats import Format
from tests.support import marked, service
from tests.support.jobs import named, texts, texts_of
from tests.support.programs import eventually, inline
from tests.support.scripted_engine import Answer, perfect

KEY = service.key_of("one")


def test_inline_uploaded_and_fetched_documents_come_back_whole_and_in_order(jobs, gateway, engine, site, sheets):
    short, uploaded, long = sheets(2), sheets(1), sheets(20)
    site.pages["/long.pdf"] = marked.pdf(long)
    authorised = {"Authorization": f"Bearer {KEY}"}
    file = gateway.http.post("/v1/files", files={"file": ("up.pdf", marked.pdf(uploaded))}, headers=authorised).json()

    job = jobs.submit(
        named("short.pdf", marked.pdf(short)),
        {"file_id": file["id"]},
        {"document_url": f"http://{site.host}/long.pdf?signature=secret"},
    )
    gateway.http.delete(f"/v1/files/{file['id']}", headers=authorised).raise_for_status()
    lines = jobs.results(job, follow=True)

    assert [line["document"] for line in lines] == ["short.pdf", "up.pdf", "127.0.0.1/long.pdf"]
    assert [texts(line["result"]) for line in lines] == [texts_of(short), texts_of(uploaded), texts_of(long)]
    assert sorted(engine.numbers) == short + uploaded + long
    assert [request.path for request in site.requests].count("/long.pdf?signature=secret") == 1
    status = jobs.status(job)
    assert status["status"] == "succeeded"
    assert status["pages"] == {"total": 23, "done": 23, "failed": 0, "left": 0, "exact": True}
    assert status["expires_at"] - status["ended_at"] == 7 * 24 * 3600
    assert {call.body["priority"] for call in engine.calls} == {2}


def test_a_result_is_the_one_that_a_direct_request_gives(jobs, gateway, sheets):
    data = marked.pdf([*sheets(2), None, *sheets(1)])
    options = {"pages": "1-", "cache": False, "priority": "batch"}
    _, (line,) = jobs.run(data, **options)
    assert line["result"] == gateway.read(data, key=KEY, **options).json()


def test_a_bad_document_fails_alone_with_its_reason(jobs, site, sheets):
    missing = {"document_url": f"http://{site.host}/missing.pdf"}
    status, lines = jobs.run(b"not a document", marked.pdf(good := sheets(1)), missing)
    assert (status["status"], status["documents"]["done"], status["documents"]["failed"]) == ("partial", 1, 2)
    assert status["pages"] == {"total": 1, "done": 1, "failed": 0, "left": 0, "exact": True}
    assert [line.get("error", {}).get("code") for line in lines] == ["unsupported_format", None, "fetch_failed"]
    assert texts(lines[1]["result"]) == texts_of(good)
    assert [line["index"] for line in jobs.results(status["id"], only_failed=True)] == [0, 2]
    assert [line["index"] for line in jobs.results(status["id"], after=1)] == [2]


def test_a_retry_reads_only_the_pages_that_failed(jobs, engine, sheets):
    first, bad = sheets(2)
    engine.script = lambda call: Answer(status=400) if call.number == bad else Answer()
    status, (line,) = jobs.run(marked.pdf([first, bad]), cache=False)
    assert (status["status"], status["pages"]["done"], status["pages"]["failed"]) == ("failed", 1, 1)
    assert [page["status"] for page in line["error"]["pages"]] == ["ok", "failed"]

    engine.script = lambda call: Answer()
    engine.calls.clear()
    jobs.steer(status["id"], "retry")
    status = jobs.ended(status["id"])
    assert (status["status"], status["pages"]["done"], status["pages"]["failed"]) == ("succeeded", 2, 0)
    assert texts(jobs.results(status["id"])[0]["result"]) == texts_of([first, bad])
    assert engine.numbers == [bad]


def test_allow_partial_keeps_a_document_with_a_hole_and_the_job_says_so(jobs, engine, sheets):
    first, bad = sheets(2)
    engine.script = lambda call: Answer(status=400) if call.number == bad else Answer()
    status, (line,) = jobs.run(marked.pdf([first, bad]), allow_partial=True)
    assert status["status"] == "partial"
    assert [page["status"] for page in line["result"]["pages"]] == ["ok", "failed"]
    assert jobs.call("POST", f"/{status['id']}/retry").json()["code"] == "nothing_to_retry"


def test_results_stream_and_pages_are_kept_while_an_earlier_page_is_stuck(jobs, engine, sheets):
    done, stuck, later = sheets(3)
    gate = threading.Event()
    engine.script = lambda call: Answer(gate=gate if call.number == stuck else None)
    job = jobs.submit(marked.pdf([done]), marked.pdf([stuck, later]))
    status = jobs.until(job, lambda status: status["pages"]["done"] == 2 and status["documents"]["done"] == 1)
    assert status["pages_per_second"] > 0 and status["seconds_left"] > 0
    assert [line["index"] for line in jobs.results(job)] == [0]

    url, headers = f"/v1/jobs/{job}/results?follow=true", {"Authorization": f"Bearer {KEY}"}
    with jobs.gateway.http.stream("GET", url, headers=headers) as response:
        lines = map(json.loads, response.iter_lines())
        assert texts(next(lines)["result"]) == texts_of([done])
        gate.set()
        assert [texts(line["result"]) for line in lines] == [texts_of([stuck, later])]


@pytest.mark.parametrize("pages_each", [1, 44])
def test_the_engine_is_filled_by_short_documents_and_by_one_long_one(jobs, engine, held, sheets, pages_each):
    job = jobs.submit(*(marked.pdf(sheets(pages_each)) for _ in range(44 // pages_each)))
    # An interactive request in another test may have left a quarter of the slots reserved.
    eventually(lambda: engine.running >= 30)
    jobs.steer(job, "cancel")
    eventually(lambda: not engine.running)


def test_the_limit_on_pictures_counts_across_the_document(jobs, engine, sheets):
    engine.script = lambda call: Answer(perfect(call) + "\n\n![image](100,600,500,900) A harbour.")
    _, (line,) = jobs.run(marked.pdf(sheets(3)), image_limit=2, max_escalations=0)
    assert [[image["id"] for image in page["images"]] for page in line["result"]["pages"]] == [
        ["img-0-0.jpeg"],
        ["img-1-0.jpeg"],
        [],
    ]


def test_a_kept_result_can_be_had_in_every_format(jobs, sheets):
    (number,) = sheets(1)
    status, _ = jobs.run(named("a.pdf", marked.pdf([number])), formats=["html", "pdf"])
    for kind in Format:
        response = jobs.call("GET", f"/{status['id']}/results/0", params={"format": kind.value})
        assert (response.status_code, response.headers["content-type"]) == (200, kind.media_type)
        assert kind in (Format.PDF, Format.TABLES) or f"sheet {number} " in response.text
    plain, _ = jobs.run(marked.pdf(sheets(1)))
    assert "among its `formats`" in jobs.call("GET", f"/{plain['id']}/results/0?format=pdf").json()["message"]


def test_a_password_opens_a_document_and_is_never_shown(jobs, gateway, sheets):
    with pikepdf.open(io.BytesIO(marked.pdf(numbers := sheets(1)))) as pdf:
        pdf.save(saved := io.BytesIO(), encryption=pikepdf.Encryption(user="sesame-seed", owner="other"))
    locked = saved.getvalue()
    status, (line,) = jobs.run(locked, password="sesame-seed")
    assert texts(line["result"]) == texts_of(numbers)
    assert "sesame" not in json.dumps(status) + gateway.log
    assert jobs.run(locked, password="")[0]["status"] == "failed"


def test_a_document_that_an_earlier_job_read_is_not_read_again(jobs, as_tenant, engine, sheets):
    data = marked.pdf(numbers := sheets(2))
    first, _ = jobs.run(data)
    status, (line,) = jobs.run(inline(data))
    jobs.call("DELETE", f"/{first['id']}")
    assert (status["documents"]["skipped"], status["pages"]["done"], line["skipped"]) == (1, 2, True)
    assert texts(jobs.results(status["id"])[0]["result"]) == texts_of(numbers)
    assert sorted(engine.numbers) == numbers
    for who, options in ((jobs, {"cache": False}), (jobs, {"mode": "plain"}), (as_tenant("two"), {})):
        assert who.run(data, **options)[0]["documents"]["skipped"] == 0
