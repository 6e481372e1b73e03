"""How vLLM is started for an `OCRModel`: the same in a pod and under `--launch`."""

import dataclasses
import json
import math
import posixpath

from ocrfleet_crds.ocrmodel import OCRModelSpec, Weights

PROGRAM = ("vllm", "serve")
WEIGHTS_MOUNT = "/weights"
"""Where a pod finds the volume that `weights.claimName` names."""

# Holds a 5 MP page (about 4,900 tokens) in one step. Left to itself, vLLM picks far less on a MIG slice.
MAX_BATCHED_TOKENS = 8192
# Tokens to a stream event. Nobody reads a page token by token, and every event costs CPU on both sides.
STREAM_INTERVAL = 32

_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "VLLM_MEDIA_URL_ALLOW_REDIRECTS": "0",
    # Unset, vLLM points a socket at a public address to find its own. A per-pod value would defeat the compile cache.
    "VLLM_HOST_IP": "127.0.0.1",
}


@dataclasses.dataclass(frozen=True)
class Command:
    arguments: tuple[str, ...]
    """What follows `PROGRAM`."""
    environment: dict[str, str]
    """To add to the process's own. Values that come from a Secret or a ConfigMap are left to the pod."""


def build(spec: OCRModelSpec, *, host: str, port: int, traces_endpoint: str | None = None) -> Command:
    weights = spec.weights or Weights()
    options = {
        "served-model-name": spec.model,
        "revision": None if weights.claim_name else spec.hub_revision,
        "host": host,
        "port": port,
        "max-model-len": spec.entry.context,
        "max-num-seqs": spec.in_flight_cap,
        "max-num-batched-tokens": MAX_BATCHED_TOKENS,
        "gpu-memory-utilization": spec.gpu.memory_share if spec.gpu.count else None,
        "tensor-parallel-size": spec.gpu.count if spec.gpu.count > 1 else None,
        "quantization": spec.quantization,
        "speculative-config": _speculative_config(spec),
        "scheduling-policy": "priority",
        "stream-interval": STREAM_INTERVAL,
        # Without it, SIGTERM leaves running requests hanging.
        "shutdown-timeout": math.ceil(spec.drain_timeout),
        # vLLM has no switch for remote media, and an empty list allows every host.
        "allowed-media-domains": "none.invalid",
        # vLLM 0.30 lets any web page call it, which matters under `--launch`.
        "allowed-origins": "[]",
        "disable-access-log-for-endpoints": "/health,/metrics",
        "otlp-traces-endpoint": traces_endpoint,
    }
    ours = [f"--{flag}={value}" for flag, value in options.items() if value is not None] + list(spec.entry.arguments)
    replaced = {_flag_name(argument) for argument in spec.extra_args if argument.startswith("--")}
    kept = [argument for argument in ours if _flag_name(argument) not in replaced]
    return Command(
        arguments=(_checkpoint(spec, weights), *kept, *spec.extra_args),
        environment=_ENVIRONMENT
        | _hub_environment(weights)
        | {variable.name: variable.value or "" for variable in spec.env if variable.value_from is None},
    )


def _checkpoint(spec: OCRModelSpec, weights: Weights) -> str:
    if weights.claim_name:
        return posixpath.normpath(f"{WEIGHTS_MOUNT}/{weights.path or ''}")
    repository = weights.repository or spec.entry.repository
    if repository is None:
        raise ValueError(f"{spec.model} is not served by vLLM: start it with `ocrfleet engine`.")
    return repository


def _hub_environment(weights: Weights) -> dict[str, str]:
    if weights.claim_name:
        return {"HF_HUB_OFFLINE": "1"}
    return {"HF_ENDPOINT": weights.mirror} if weights.mirror else {}


def _speculative_config(spec: OCRModelSpec) -> str | None:
    if not (drafting := spec.speculative_decoding):
        return None
    drafter = {"model": drafting.model} if drafting.model else {}
    return json.dumps({"method": drafting.method, **drafter, "num_speculative_tokens": drafting.tokens})


def _flag_name(argument: str) -> str:
    """vLLM takes `--a-b=1`, `--a_b 1` and `--no-a-b` for one flag."""
    return argument.partition("=")[0].replace("_", "-").removeprefix("--").removeprefix("no-")
