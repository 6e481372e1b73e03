"""vLLM's own parser and request model judge what ocrfleet would send them. No server runs."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from ocrfleet_crds import catalog, vllm_command
from ocrfleet_crds.ocrmodel import OCRModelSpec
from ocrfleet_gateway.fleet import request
from ocrfleet_gateway.fleet.engine import Identity
from ocrfleet_gateway.pages.raster import Tile

MODELS = [model for model in catalog.MODELS.values() if not model.is_embedded]
EVERY_OPTION = {
    "model": "LightOnOCR-3-4B",
    "gpu": {"count": 2},
    "quantization": "fp8",
    "speculativeDecoding": {"method": "ngram"},
    "maxInFlight": 96,
    "extraArgs": ["--max-model-len", "20000"],
}


def arguments(spec):
    command = vllm_command.build(
        OCRModelSpec.model_validate(spec), host="127.0.0.1", port=8000, traces_endpoint="http://127.0.0.1:4317"
    )
    return list(command.arguments)


def body(model, mode, rare):
    prompt = request.Prompt(model, mode, priority=2 * rare, logprobs=rare, resample=rare)
    tile = Tile(b"data:image/png;base64,AAAA", 1024, 1536)
    return json.loads(request.body(prompt, tile, Identity(model.name, model.repository, model.context)))


COMMANDS = {model.name: arguments({"model": model.name}) for model in MODELS}
BODIES = {
    f"{model.name}-{mode}-{rare}": body(model, mode, rare)
    for model in MODELS
    for mode, rare in itertools.product(model.modes, (False, True))
}


@pytest.fixture(scope="module")
def verdicts(vllm_environment, tmp_path_factory):
    command, fields = COMMANDS[MODELS[0].name], next(iter(BODIES.values()))
    asked = {
        "commands": COMMANDS | {"every option": arguments(EVERY_OPTION), "wrong": [*command, "--no-such-flag"]},
        "bodies": BODIES | {"wrong": fields | {"no_such_field": 1}},
    }
    answers = tmp_path_factory.mktemp("vllm") / "answers.json"
    ours = vllm_command.build(OCRModelSpec(model=MODELS[0].name), host="127.0.0.1", port=8000).environment
    subprocess.run(
        ["python", Path(__file__).with_name("judge.py"), answers],
        input=json.dumps(asked).encode(),
        env={**os.environ, **vllm_environment, **ours, "HF_HUB_OFFLINE": "1"},
        check=True,
    )
    return json.loads(answers.read_text())


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)
def test_vllm_accepts_each_catalog_entrys_arguments(verdicts, model):
    parsed = verdicts["commands"][model.name]
    assert "refused" not in parsed, parsed
    assert (parsed["model_tag"], parsed["served_model_name"]) == (model.repository, [model.name])
    assert (parsed["max_model_len"], parsed["max_num_seqs"]) == (model.context, model.max_in_flight)
    assert (parsed["limit_mm_per_prompt"], parsed["enable_prefix_caching"]) == ({"image": 1}, False)


def test_vllm_accepts_the_arguments_of_every_option_and_an_extra_one_wins(verdicts):
    parsed = verdicts["commands"]["every option"]
    assert "refused" not in parsed, parsed
    assert (parsed["tensor_parallel_size"], parsed["quantization"], parsed["max_model_len"]) == (2, "fp8", 20000)
    assert parsed["speculative_config"]["method"] == "ngram"


@pytest.mark.parametrize("name", BODIES)
def test_vllm_knows_every_field_of_our_body(verdicts, name):
    assert verdicts["bodies"][name] == {"unknown": []}


def test_a_wrong_flag_and_a_wrong_field_would_be_noticed(verdicts):
    assert "--no-such-flag" in verdicts["commands"]["wrong"]["refused"]
    assert verdicts["bodies"]["wrong"] == {"unknown": ["no_such_field"]}


@pytest.mark.parametrize("extras", [["vllm"], ["vllm", "olmocr"]], ids=" and ".join)
def test_the_extra_can_be_installed_beside_our_own_requirements(vllm_environment, extras):
    root = Path(__file__).parents[2]
    command = [root / ".cache/vllm/uv/bin/uv", "pip", "compile", "--python", sys.executable, root / "pyproject.toml"]
    resolved = subprocess.run([*command, *(f"--extra={extra}" for extra in extras)], capture_output=True, text=True)
    assert resolved.returncode == 0, resolved.stderr
    assert "\nvllm==" in resolved.stdout
