"""What each tenant may do, from the administrator's YAML file.

"*": {storageMB: 1024}            # every tenant, unless its own entry says otherwise
search: {pagesPerMinute: 600, concurrentRequests: 8, policies: [fast], prefixes: [s3://archive/search/]}
"""

import re
from pathlib import Path
from typing import Annotated, TypeVar

import pydantic
import yaml

from ocrfleet_crds import manifests, validation
from ocrfleet_gateway import errors
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.pages.source import MEGABYTE
from ocrfleet_gateway.routing import policy
from ocrfleet_gateway.service.watched import Watched

Options = TypeVar("Options", bound=ReadOptions)

NAME = r"\w[\w.@-]{0,62}"
EVERYONE = "*"

# Each of these can send a page to a route that the policy would not have chosen.
_STEERING = ("objective", "resolution", "min_accuracy", "max_latency_ms", "allowed_models", "max_escalations")


def _as_folder(prefix: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9+]*://[^*?#]+", prefix):
        raise ValueError("must be a URL with no wildcard, such as s3://bucket/folder/")
    return prefix.removesuffix("/") + "/"


def _in_digits(count: object) -> object:
    # Pydantic would take 1.000 for one, and half the world writes a thousand that way.
    if isinstance(count, str) and "." in count:
        raise ValueError("must be a whole number, in digits alone")
    return count


Count = Annotated[int, pydantic.BeforeValidator(_in_digits), pydantic.Field(gt=0)]


class Allowance(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """None means no limit."""

    pages_per_minute: Count | None = pydantic.Field(default=None, alias="pagesPerMinute")
    concurrent_requests: Count | None = pydantic.Field(default=None, alias="concurrentRequests")
    storage_mb: float | None = pydantic.Field(default=None, alias="storageMB", ge=0)
    policies: list[str] | None = pydantic.Field(default=None, min_length=1)
    """Policies, and models that may be pinned."""
    prefixes: list[Annotated[str, pydantic.AfterValidator(_as_folder)]] = []
    """Where the tenant's jobs may read and write. Each ends in a slash."""

    @property
    def storage_bytes(self) -> int | None:
        return None if self.storage_mb is None else round(self.storage_mb * MEGABYTE)

    def permit(self, options: Options) -> Options:
        """The options to read with, or ForbiddenError."""
        if self.policies is None:
            return options
        # Some clients cannot name a model, so they get the default if it is allowed and the first listed if not.
        if "model" not in options.model_fields_set or not options.model or options.model.startswith("mistral-ocr"):
            default = policy.DEFAULT if policy.DEFAULT in self.policies else self.policies[0]
            options = options.model_copy(update={"model": default})
        if options.model not in self.policies:
            raise errors.ForbiddenError(
                f"Your key does not allow {options.model[:80]!r}; ask for {' or '.join(self.policies)}.",
                code="policy_not_allowed",
                param="model",
            )
        for name in _STEERING:
            if getattr(options, name):
                raise errors.ForbiddenError(
                    f"Your key allows only certain policies, and {name} would change the policy; remove it.",
                    code="policy_not_allowed",
                    param=name,
                )
        return options


class Tenants:
    def __init__(self, path: Path | None) -> None:
        self._file = Watched(path, parse) if path else None

    @property
    def names(self) -> set[str]:
        return self._file.value.keys() - {EVERYONE} if self._file else set()

    def allowance(self, tenant: str) -> Allowance:
        listed = self._file.value if self._file else {}
        return listed.get(tenant) or listed.get(EVERYONE) or _UNLIMITED


_UNLIMITED = Allowance()
_ALLOWANCES = pydantic.TypeAdapter(dict[str, Allowance])


class _Loader(manifests.StrictLoader):
    """Leaves numbers and words as text, so that a tenant named `no` or a limit of `0100` means what it says.

    So is a value left empty, which is then refused: lifting a limit takes a written `null`.
    """


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in _Loader.yaml_implicit_resolvers.items()
    if first
}


def parse(content: bytes) -> dict[str, Allowance]:
    try:
        entries = yaml.load(content, _Loader)
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML ({' '.join(str(error).split())})") from None
    # An empty file may be one that an editor is just writing, and taking it would lift every limit.
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) or not entry for entry in entries.values()):
        raise ValueError("it must give each tenant's limits, as in `my-team: {pagesPerMinute: 600}`, or hold just {}")
    for name in entries:
        if name != EVERYONE and not re.fullmatch(NAME, str(name)):
            raise ValueError(f'{name[:70]!r} cannot name a tenant; use its name in the keys file, or "*" for all')
    shared = entries.get(EVERYONE) or {}
    try:
        return _ALLOWANCES.validate_python({name: shared | (entry or {}) for name, entry in entries.items()})
    except pydantic.ValidationError as error:
        fields = ", ".join(field.alias or name for name, field in Allowance.model_fields.items())
        raise ValueError(f"{validation.explain(error.errors())} (a tenant takes {fields})") from None
