"""The manual's examples, run as they stand."""

import subprocess

import pytest

from ocrfleet_gateway.api import requests
from ocrfleet_gateway.service import tenants
from tests.support import manual, marked, service

# tests/services runs LiteLLM's.
PYTHON = [
    code for page in ("api.md", "mistral.md") for code in manual.examples(page, "python") if "litellm" not in code
]
FIRST_LINE = marked.lines_of(21)[0]


@pytest.fixture(autouse=True)
def as_the_manual_assumes(gateway, tmp_path, monkeypatch):
    (tmp_path / "report.pdf").write_bytes(marked.pdf([21, 22]))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OCRFLEET_GATEWAY", gateway.url)
    monkeypatch.setenv("OCRFLEET_API_KEY", service.key_of("docs"))
    monkeypatch.setenv("MISTRAL_SDK_TELEMETRY", "false")


def test_the_curl_examples_print_the_documents_text():
    ran = [
        subprocess.run(["bash", "-ec", code], capture_output=True, text=True)
        for code in manual.examples("api.md", "bash")
    ]
    assert [(each.returncode, each.stderr, FIRST_LINE in each.stdout) for each in ran] == [(0, "", True)] * 4


@pytest.mark.parametrize("code", PYTHON, ids=range(len(PYTHON)))
def test_the_sdk_examples_print_the_documents_text(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out.startswith(FIRST_LINE)


def test_the_example_of_a_tenants_file_means_what_its_comments_say():
    limits = tenants.parse(manual.examples("security.md", "yaml")[0].encode())
    assert (limits["search"].storage_mb, limits["finance"].storage_mb) == (1024, None)


def test_every_option_is_in_the_manual():
    assert [name for name in requests.OcrRequest.model_fields if f"`{name}`" not in manual.text("api.md")] == []
