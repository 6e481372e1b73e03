import json

import pytest

from ocrfleet_crds import catalog, vllm_command
from ocrfleet_crds.ocrmodel import OCRModelSpec

VLLM_MODELS = [model for model in catalog.MODELS.values() if not model.is_embedded]


def build(model="LightOnOCR-3-4B", **spec):
    return vllm_command.build(OCRModelSpec(model=model, **spec), host="127.0.0.1", port=8000)


def flags(command):
    return {flag: value for flag, _, value in (argument.partition("=") for argument in command.arguments[1:])}


@pytest.mark.parametrize("model", VLLM_MODELS, ids=lambda model: model.name)
def test_a_name_alone_gives_a_bounded_private_engine(model):
    command = build(model.name)

    assert command.arguments[0] == model.repository
    assert set(model.arguments) <= set(command.arguments)
    assert flags(command).get("--revision") == model.revision
    assert {
        "--served-model-name": model.name,
        "--max-num-seqs": str(model.max_in_flight),
        "--max-num-batched-tokens": "8192",
        "--scheduling-policy": "priority",
        "--allowed-media-domains": "none.invalid",
        "--allowed-origins": "[]",
    }.items() <= flags(command).items()
    assert command.environment["VLLM_NO_USAGE_STATS"] == "1"


@pytest.mark.parametrize(
    ("extra", "ours"),
    [
        (["--max-num-seqs=8"], "--max-num-seqs=32"),
        (["--max_num_seqs", "8"], "--max-num-seqs=32"),
        (["--enable-prefix-caching"], "--no-enable-prefix-caching"),
    ],
)
def test_a_users_argument_takes_the_place_of_ours(extra, ours):
    kept = [argument for argument in build().arguments if argument != ours]

    assert list(build(extra_args=extra).arguments) == kept + extra


def test_a_fine_tune_keeps_its_bases_name_and_arguments_but_not_its_revision():
    command = build(weights={"repository": "acme/invoices", "mirror": "https://hub.example"})

    assert command.arguments[0] == "acme/invoices"
    assert flags(command) == {flag: value for flag, value in flags(build()).items() if flag != "--revision"}
    assert command.environment["HF_ENDPOINT"] == "https://hub.example"


def test_the_options_become_flags():
    drafting = {"method": "eagle3", "model": "acme/drafter"}
    given = flags(build(gpu={"count": 2, "memoryShare": 0.4}, quantization="fp8", speculative_decoding=drafting))

    assert (given["--tensor-parallel-size"], given["--gpu-memory-utilization"]) == ("2", "0.4")
    assert given["--quantization"] == "fp8"
    assert json.loads(given["--speculative-config"]) == drafting | {"num_speculative_tokens": 3}


def test_the_embedded_engine_has_no_vllm_command():
    with pytest.raises(ValueError, match="ocrfleet engine"):
        build("embedded")
