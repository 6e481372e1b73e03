"""`ocrfleet calibrate` as a user runs it, on a scripted engine."""

import json

import pytest

from ocrfleet_crds import manifests
from ocrfleet_gateway import errors
from ocrfleet_gateway.calibration.settings import CalibrationSettings
from ocrfleet_gateway.cli import calibrating
from tests.support import marked, programs
from tests.support.scripted_engine import ScriptedEngine

MODEL = "LightOnOCR-3-1B"
CONFIG = f"""
apiVersion: ocrfleet.io/v1alpha1
kind: OCRModel
metadata: {{name: mine}}
spec: {{model: {MODEL}, maxInFlight: 2, drainTimeout: 90s}}
---
apiVersion: ocrfleet.io/v1alpha1
kind: OCRPolicy
metadata: {{name: strict}}
spec: {{minAccuracy: 99}}
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/record.pdf").write_bytes(marked.pdf([1, None, 2]))
    (tmp_path / "in/broken.pdf").write_bytes(b"%PDF-1.7")
    return tmp_path


def test_the_profile_takes_the_place_of_the_config_and_the_router_uses_it(folder):
    (folder / "fleet.yaml").write_text(CONFIG)
    with ScriptedEngine(MODEL) as engine:
        done = programs.ocrfleet("calibrate", "in", "--config", "fleet.yaml", "--backend", engine.url, cwd=folder)
    # The published score is below the floor of `strict`, so only the calibrated fleet can serve it.
    assert done.returncode == 1, done.stderr
    assert "strict was not measured" in done.stdout
    assert "broken.pdf is left out" in done.stdout
    out = folder / "calibration"
    assert done.stdout == (out / "report.md").read_text()
    assert (out / "olmocr-bench/balanced/record_pg3_repeat1.md").read_text() == marked.text_of(2)
    assert manifests.load([out / "profile.yaml"]).models["mine"].drain_timeout == 90

    options = ["--config", out / "profile.yaml", "--policy", "strict", "--format", "json"]
    route = json.loads(programs.ocrfleet("plan", folder / "in/record.pdf", *options).stdout)["pages"][0]["route"]
    assert (route["speed_source"], route["accuracy_source"], route["accuracy"]) == ("calibrated", "calibrated", 100)


def test_through_a_gateway_every_reading_reaches_the_engine(folder):
    with ScriptedEngine(MODEL) as engine, programs.Gateway("--backend", engine.url, "--max-in-flight", 1) as gateway:
        done = programs.ocrfleet("calibrate", "in", "--gateway", gateway.url, "--only", "fast", cwd=folder)
    assert done.returncode == 0, done.stderr
    # One to warm up; then both pages for the sweep, the route, the reference and the policy.
    assert len(engine.calls) == 1 + 4 * 2
    assert list(manifests.load([folder / "calibration/profile.yaml"]).models) == ["lightonocr-3-1b"]


async def test_a_folder_of_other_files_is_not_written_into(folder):
    with pytest.raises(errors.ConflictError, match="holds other files"):
        await calibrating.run(None, folder / "in", CalibrationSettings(out=folder), [])


async def test_named_checks_need_the_extra(folder, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    (folder / "in/set.jsonl").write_text('{"pdf": "record.pdf", "page": 1, "id": "a", "type": "baseline"}')
    with pytest.raises(errors.InvalidRequestError, match=r"pip install '\.\[olmocr\]'"):
        await calibrating.run(None, folder / "in/set.jsonl", CalibrationSettings(out=folder / "out"), [])
