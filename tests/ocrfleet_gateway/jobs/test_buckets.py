import json
import threading

from tests.support import marked
from tests.support.jobs import named, texts, texts_of
from tests.support.programs import eventually
from tests.support.scripted_engine import Answer
from tests.support.traces import rows_of


def test_a_folder_is_read_into_a_destination_and_only_changes_are_read_again(jobs, gateway, engine, bucket, sheets):
    same, changed, removed, new = ([number] for number in sheets(4))
    for name, numbers in (("a.pdf", same), ("é/b 1%20.pdf", changed), ("c.pdf", removed)):
        bucket.put(f"in/{name}", marked.pdf(numbers))
    bucket.put("in/.DS_Store", b"clutter")
    asked = {"source": f"{bucket.url}/in", "destination": f"{bucket.url}/in/out", "formats": ["json", "markdown"]}

    status, lines = jobs.run(**asked)
    assert (status["status"], status["documents"]["total"]) == ("succeeded", 3)
    assert bucket.names("in/out") == [f"{name}.pdf.{end}" for name in ("a", "c", "é/b 1%20") for end in ("json", "md")]
    assert (bucket.folder / "in/out/a.pdf.md").read_text().strip() == marked.text_of(*same)
    assert lines[0]["document"] == f"{bucket.url}/in/a.pdf"
    assert lines[0]["outputs"]["markdown"] == f"{bucket.url}/in/out/a.pdf.md"
    assert lines[0]["result"] == json.loads((bucket.folder / "in/out/a.pdf.json").read_text())
    assert marked.text_of(*same) not in rows_of(gateway.folder / "data/ocrfleet.db")

    bucket.put("in/é/b 1%20.pdf", marked.pdf(new))
    (bucket.folder / "in/out/c.pdf.md").unlink()
    jobs.call("DELETE", f"/{status['id']}")
    engine.calls.clear()
    status, lines = jobs.run(**asked)
    assert sorted(engine.numbers) == removed + new
    assert (status["documents"]["skipped"], status["pages"]["done"]) == (1, 3)
    assert [texts(line["result"]) for line in lines] == [texts_of(same), texts_of(removed), texts_of(new)]


def test_two_sources_never_share_a_name_and_no_name_leaves_the_destination(jobs, bucket, sheets):
    numbers, names = sheets(5), ["x.pdf", "x.pdf", "X.pdf", "../x.pdf"]
    asked = {"destination": f"{bucket.url}/out", "formats": ["markdown"]}
    _, lines = jobs.run(*(named(name, marked.pdf([n])) for name, n in zip(names, numbers, strict=False)), **asked)
    bucket.put("in/x.pdf", marked.pdf(numbers[4:]))
    lines += jobs.run(source=f"{bucket.url}/in", **asked)[1]

    assert len(bucket.names("out")) == 5 and len(bucket.names("")) == 6
    written = [bucket.folder / line["outputs"]["markdown"].removeprefix(f"{bucket.url}/") for line in lines]
    assert [path.read_text().strip() for path in written] == texts_of(numbers)

    for path in written:
        path.unlink()
    jobs.run(source=f"{bucket.url}/in", **asked)
    assert bucket.names("out") == ["x.pdf.md"]


def test_a_tenant_reaches_only_its_prefixes(jobs, as_tenant, bucket, served, tmp_path):
    assert as_tenant("two").call("POST", json={"source": bucket.url}).json()["code"] == "prefix_not_allowed"
    assert jobs.call("POST", json={"source": f"file://{served.buckets}-2/"}).json()["code"] == "prefix_not_allowed"
    assert jobs.call("POST", json={"source": f"{bucket.url}/../.."}).json()["code"] == "invalid_prefix"
    assert jobs.call("POST", json={"source": bucket.url, "destination": bucket.url}).json()["param"] == "destination"

    (tmp_path / "private.pdf").write_bytes(marked.pdf([None]))
    (bucket.folder / "link.pdf").symlink_to(tmp_path / "private.pdf")
    assert jobs.run(source=bucket.url)[1][0]["error"]["code"] == "outside_prefix"
    (bucket.folder / "door").symlink_to(tmp_path)
    assert jobs.call("POST", json={"source": f"{bucket.url}/door"}).json()["code"] == "prefix_not_allowed"


def test_an_empty_folder_fails_the_job_and_says_why(jobs, bucket):
    status, lines = jobs.run(source=bucket.url)
    assert (status["status"], status["error"]["code"], lines) == ("failed", "no_documents", [])


def test_a_job_too_large_for_the_quota_must_name_a_destination(as_tenant, engine, bucket, sheets):
    small = as_tenant("small")
    for number in range(40):
        bucket.put(f"many/{number}.pdf", b"never opened")
    status, _ = small.run(source=f"{bucket.url}/many")
    assert (status["status"], status["error"]["code"], status["pages"]["done"]) == ("failed", "storage_quota", 0)

    bucket.put("long/a.pdf", marked.pdf(sheets(16)))
    status, _ = small.run(source=f"{bucket.url}/long")
    assert status["status"] == "failed" and "name a `destination`" in status["error"]["message"]
    assert small.run(source=f"{bucket.url}/long", destination=f"{bucket.url}/out")[0]["status"] == "succeeded"
    small.call("DELETE", f"/{status['id']}")
    assert small.run(marked.pdf(sheets(2)))[0]["status"] == "succeeded"


def listing(*keys):
    """As S3 writes it."""
    fields = "<LastModified>2026-01-01T00:00:00Z</LastModified><ETag>1</ETag>"
    objects = "".join(
        f"<Contents><Key>{key}</Key><Size>{9 * (key[-1] != '/')}</Size>{fields}</Contents>" for key in keys
    )
    return f"<ListBucketResult>{objects}</ListBucketResult>".encode()


def test_a_long_document_is_downloaded_once_and_a_store_that_falters_is_waited_for(jobs, site, sheets, monkeypatch):
    monkeypatch.setattr(site.RequestHandlerClass, "do_HEAD", site.RequestHandlerClass.do_GET, raising=False)
    data, asked = marked.pdf([None] * 33 + (numbers := sheets(1))), []

    def falter_then_answer(request):
        asked.append(request)
        headers = {"ETag": "1", "Last_Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
        request.answer(503) if len(asked) <= 3 else request.answer(200, data, **headers)

    site.pages |= {"/scripted": listing("long/2019.01/", "long/a.pdf"), "/scripted/long/a.pdf": falter_then_answer}
    _, (line,) = jobs.run(source="s3://scripted/long")
    assert texts(line["result"]) == [""] * 33 + texts_of(numbers)
    assert len(asked) == 4
    assert "s3://scripted failed" in jobs.gateway.log and "long/a.pdf" not in jobs.gateway.log


def test_a_key_that_would_leave_the_prefix_is_named_and_never_touched(jobs, site, bucket):
    site.pages["/scripted"] = listing("odd/../x.pdf")
    site.requests.clear()
    status, _ = jobs.run(source="s3://scripted/odd", destination=f"{bucket.url}/out")
    assert (status["status"], status["error"]["code"]) == ("failed", "invalid_key")
    assert "odd/../x.pdf" in status["error"]["message"]
    assert len(site.requests) == 1 and not bucket.names("")


def test_pages_of_two_versions_of_a_document_are_never_mixed(jobs, engine, bucket, sheets):
    old, new, gate = sheets(2), sheets(3), threading.Event()
    engine.script = lambda call: Answer(gate=gate if call.number == old[1] else None)
    bucket.put("a.pdf", marked.pdf(old))
    job = jobs.submit(source=bucket.url)
    jobs.until(job, lambda status: status["pages"]["done"] == 1 and engine.running)
    jobs.steer(job, "pause")
    eventually(lambda: not engine.running)
    bucket.put("a.pdf", marked.pdf(new))
    jobs.steer(job, "resume")
    assert texts(jobs.results(job, follow=True)[0]["result"]) == texts_of(new)
    assert jobs.status(job)["pages"] == {"total": 3, "done": 3, "failed": 0, "left": 0, "exact": True}
