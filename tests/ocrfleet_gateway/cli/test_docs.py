import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from ocrfleet_crds import manifests
from tests.support import marked, programs
from tests.support.scripted_engine import ScriptedEngine

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_examples_of_read_and_plan_run(tmp_path):
    lines = [
        line
        for name in ("README.md", "docs/cli.md")
        for block in blocks(ROOT / name, "sh")
        for line in block.splitlines()
    ]
    examples = list(dict.fromkeys(line for line in lines if re.search(r"ocrfleet (read|plan) ", line)))
    (tmp_path / "scans").mkdir()
    for name in ("report.pdf", "scans/a.pdf"):
        (tmp_path / name).write_bytes(marked.pdf([1, 2]))
    with ScriptedEngine() as engine:
        path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        environment = programs.environment(OCRFLEET_BACKEND=engine.url, PATH=path)
        run = subprocess.run(
            ["bash", "-ec", "\n".join(examples)], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
    assert run.returncode == 0, run.stderr
    assert marked.text_of(1) in run.stdout
    assert marked.text_of(2) in (tmp_path / "text/a.md").read_text()


def test_the_manifests_in_the_docs_load(tmp_path):
    examples = [block for page in PAGES for block in blocks(page, "yaml") if block.startswith("apiVersion: ocrfleet")]
    assert examples
    for example in examples:
        (path := tmp_path / "example.yaml").write_text(example)
        loaded = manifests.load([path])
        assert loaded.models or loaded.policies


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
