import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import documents, marked
from tests.support.fleets import LARGE, SMALL
from tests.support.programs import Gateway, ocrfleet
from tests.support.scripted_engine import Answer, ScriptedEngine

SAMPLE = Path(__file__).parents[3] / "docs/examples/report.pdf"


@pytest.fixture
def engine():
    with ScriptedEngine() as running:
        yield running


@pytest.fixture
def three_pages(tmp_path):
    (path := tmp_path / "three.pdf").write_bytes(marked.pdf([1, 2, 3]))
    return path


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("[!.]*") if path.is_file()}


def test_with_no_engine_named_the_sample_is_read_by_real_ocr():
    run = ocrfleet("read", SAMPLE, "--pages", "1", "--format", "json")
    [page] = json.loads(run.stdout)["pages"]
    assert "# Annual Service Report 2025" in page["markdown"]
    assert page["route"]["model"] == "embedded"
    assert "embedded engine" in run.stderr


def test_pages_count_from_one_and_options_come_from_the_environment(engine, three_pages):
    run = ocrfleet("read", three_pages, "--pages", "2-", env={"OCRFLEET_BACKEND": engine.url})
    assert (run.stdout, run.stderr) == (f"{marked.text_of(2)}\n\n{marked.text_of(3)}\n", "")


@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_a_document_can_come_through_a_pipe(engine, three_pages, name):
    with three_pages.open("rb") as piped:
        run = ocrfleet("read", name, "--pages", "1", "--backend", engine.url, stdin=piped)
    assert run.stdout == marked.text_of(1) + "\n"


def test_a_gateway_gives_what_local_engines_give(engine, tmp_path):
    (path := tmp_path / "locked.pdf").write_bytes(documents.text_pdf("One", "Two", password="[open"))
    engine.script = lambda _: Answer("![text](0,0,1000,1000) Two")
    asked = (path, "--format", "json", "--pages", "2", "--password", "[open")
    with Gateway("--backend", engine.url) as gateway:
        through_gateway = ocrfleet("read", *asked, "--gateway", gateway.url)
        refused = ocrfleet("read", path, "--gateway", gateway.url)
    assert json.loads(through_gateway.stdout) == json.loads(ocrfleet("read", *asked, "--backend", engine.url).stdout)
    assert (refused.returncode, "password" in refused.stderr) == (1, True)


def test_a_folder_is_mirrored_past_a_bad_file_and_resumed(engine, tmp_path):
    source, out = tmp_path / "in", tmp_path / "in/out"
    (source / "deep").mkdir(parents=True)
    contents = {
        "a.pdf": marked.pdf([1]),
        "a.png": marked.png(2, dpi=100),
        "deep/b.pdf": b"%PDF-1.4 cut",
        ".DS_Store": b"x",
    }
    for name, data in contents.items():
        (source / name).write_bytes(data)
    first = ocrfleet("read", source, "--out", out, "--backend", engine.url)
    assert (first.returncode, "b.pdf: The PDF is damaged" in first.stderr) == (1, True)
    assert files_in(out) == {"a.pdf.md": marked.text_of(1) + "\n", "a.png.md": marked.text_of(2) + "\n"}

    engine.calls.clear()
    (source / "deep/b.pdf").write_bytes(marked.pdf([3]))
    (source / "a.pdf").write_bytes(marked.pdf([4]))
    second = ocrfleet("read", source, "--out", out, "--backend", engine.url)
    assert (second.returncode, sorted(engine.numbers)) == (0, [3, 4])
    assert files_in(out)["deep/b.md"] == marked.text_of(3) + "\n"


def test_a_missing_file_does_not_stop_the_rest(engine, three_pages):
    out = three_pages.parent / "out"
    run = ocrfleet("read", three_pages.with_name("gone.pdf"), three_pages, "--out", out, "--backend", engine.url)
    assert (run.returncode, list(files_in(out))) == (1, ["three.md"])
    assert "gone.pdf: The file cannot be opened" in run.stderr


def test_results_beside_their_sources_are_not_taken_for_documents(engine, three_pages):
    command = ("read", three_pages.parent, "--out", three_pages.parent, "--backend", engine.url)
    assert ocrfleet(*command, "--pages", "1").returncode == 0
    assert ocrfleet(*command).returncode == 0
    assert marked.text_of(3) in three_pages.with_suffix(".md").read_text()


def test_a_failed_page_never_passes_for_a_whole_document(engine, three_pages):
    engine.script = lambda call: Answer(status=400 if call.number == 2 else 200)
    refused = ocrfleet("read", three_pages, "--backend", engine.url)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "1 of 3 pages failed" in refused.stderr
    assert "--allow-partial" in refused.stderr
    partial = ocrfleet("read", three_pages, "--backend", engine.url, "--allow-partial")
    assert (partial.returncode, len(partial.stdout.split("\n\n"))) == (0, 3)
    nothing = ocrfleet("read", three_pages, "--backend", engine.url, "--allow-partial", "--pages", "2")
    assert (nothing.returncode, nothing.stdout) == (1, "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--pages", "0"], "count from 1"),
        (["--max-pages", "0"], "--max-pages"),
        (["--backend", "LightOnOCR-9={url}"], "the models are"),
        (["--backend", "{url}/elsewhere"], "check that the URL"),
        (["--backend", "{url}", "--policy", LARGE], f"No engine here serves {LARGE}"),
        (["--backend", "LightOnOCR-2-1B={url}", "--mode", "grounding"], "cannot read in grounding mode"),
        (["another.pdf"], "--out"),
    ],
)
def test_a_mistake_gets_one_line(engine, three_pages, arguments, cause):
    run = ocrfleet("read", three_pages, *(argument.format(url=engine.url) for argument in arguments))
    assert (run.returncode, run.stdout, len(run.stderr.splitlines())) == (1, "", 1)
    assert cause in run.stderr


def test_a_backends_key_is_sent_and_its_password_never_shown(three_pages):
    with ScriptedEngine(api_key="sesame") as engine:
        assert ocrfleet("read", three_pages, "--backend", engine.url, "--backend-api-key", "sesame").returncode == 0
    run = ocrfleet("read", three_pages, "--backend", engine.url.replace("//", "//user:hunter2@"))
    assert f"{engine.url} is unavailable: it is unreachable" in run.stderr


def test_a_config_names_models_and_policies(engine, three_pages, tmp_path):
    (config := tmp_path / "fleet.yaml").write_text(
        f"apiVersion: ocrfleet.io/v1alpha1\nkind: OCRModel\nmetadata: {{name: small}}\nspec: {{model: {SMALL}}}\n---\n"
        "apiVersion: ocrfleet.io/v1alpha1\nkind: OCRPolicy\nmetadata: {name: invoices}\nspec: {minAccuracy: 85}\n"
    )
    asked = ("read", three_pages, "--config", config, "--policy", "invoices", "--format", "json")
    route = json.loads(ocrfleet(*asked, "--backend", engine.url).stdout)["pages"][0]["route"]
    assert (route["resource"], route["resolution"]) == ("small", "5mp")
    assert "add --backend small=URL" in ocrfleet(*asked).stderr


def test_a_plan_assumes_the_three_models_and_loads_no_library_that_it_does_not_use(three_pages):
    command = [sys.executable, "-X", "importtime", "-m", "ocrfleet_gateway", "plan", three_pages, "--format", "json"]
    run = subprocess.run([*command, "--policy", "accurate"], capture_output=True, text=True, check=True)
    assert {page["route"]["model"] for page in json.loads(run.stdout)["pages"]} == {LARGE}
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in run.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"rapidocr", "onnxruntime", "kubernetes", "kopf", "sqlalchemy", "dbos", "fastapi"}
