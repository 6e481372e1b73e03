"""The address that a program listens on."""

import os
from typing import Annotated

import pydantic


def every_one(like: str) -> str:
    """The wildcard of the same IP family."""
    return "::" if ":" in like else "0.0.0.0"


def _resolved(host: str) -> str:
    # The API server's Service is of the family that the kubelet probes and that other Services get.
    return every_one(os.environ.get("KUBERNETES_SERVICE_HOST", "")) if host == "*" else host


Host = Annotated[str, pydantic.AfterValidator(_resolved)]
"""`*` is every address: IPv6 in a cluster that is, and otherwise IPv4."""
