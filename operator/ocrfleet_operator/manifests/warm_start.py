"""Starts vLLM from its cache when the hub is away. It runs in vLLM's image: `python3 -c SOURCE vllm serve REPO ...`.

vLLM lists the repository at every start, and exits if it cannot, however complete its cache. A model at zero replicas
would then not wake for as long as the hub was down.
"""

import os
import sys
import urllib.error
import urllib.request
from pathlib import Path


def hub_answers(repository: str) -> bool:
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    try:
        urllib.request.urlopen(f"{hub}/api/models/{repository}", timeout=10).close()
    except urllib.error.HTTPError as refusal:
        return refusal.code < 500 and refusal.code != 429  # No token was sent, so a 401 is an answer.
    except Exception:  # Whatever went wrong, vLLM must still be started.
        return False
    return True


def main(command: list[str]) -> None:
    repository = command[2]
    cache = os.environ.get("HF_HUB_CACHE") or f"{os.environ['HF_HOME']}/hub"
    is_cached = Path(cache, f"models--{repository.replace('/', '--')}", "snapshots").is_dir()
    if is_cached and "HF_HUB_OFFLINE" not in os.environ and not hub_answers(repository):
        print("The hub does not answer, so the cached weights are used.", file=sys.stderr, flush=True)
        os.environ["HF_HUB_OFFLINE"] = "1"
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
