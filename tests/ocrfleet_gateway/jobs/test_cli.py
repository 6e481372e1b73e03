import json

from tests.support import marked, service
from tests.support.jobs import texts, texts_of
from tests.support.programs import ocrfleet


def test_a_folder_is_submitted_watched_and_fetched(gateway, engine, sheets, tmp_path):
    def jobs(*arguments):
        env = {"OCRFLEET_GATEWAY": gateway.url, "OCRFLEET_API_KEY": service.key_of("one")}
        return ocrfleet("jobs", *arguments, env=env, cwd=tmp_path)

    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "in/bad.pdf").write_bytes(b"not a document")
    (tmp_path / 'in/deep/"é".pdf').write_bytes(marked.pdf(numbers := sheets(2)))

    submitted = jobs("submit", "in", "--pages", "2", "--watch")
    job = submitted.stdout.strip()
    assert submitted.returncode == 1
    assert f"{job} partial: 1/2 documents, 1/1 pages (1 failed)" in submitted.stderr

    bad, good = map(json.loads, jobs("results", job).stdout.splitlines())
    assert (bad["error"]["code"], texts(good["result"])) == ("unsupported_format", texts_of(numbers[1:]))
    fetched = jobs("results", job, "--out", "out")
    assert fetched.returncode == 1 and "bad.pdf: This file type is not supported" in fetched.stderr
    assert (tmp_path / 'out/deep/"é".pdf.md').read_text().strip() == marked.text_of(numbers[1])

    assert jobs("list").stdout.splitlines()[1].split()[:3] == [job, "partial", "1/2"]
    refused = jobs("pause", job)
    assert refused.returncode == 1 and "only an unfinished job" in refused.stderr
