"""What a job was asked to do. It is stored with the job, so every later release must be able to read it."""

import functools
import hashlib
import json
from typing import Literal

import pydantic

from ocrfleet_gateway.export.formats import ExportOptions, Format
from ocrfleet_gateway.options import ReadOptions


class Terms(pydantic.BaseModel):
    version: Literal[1] = 1
    tenant: str
    options: ReadOptions
    export: ExportOptions
    source: str | None
    destination: str | None
    formats: list[Format]
    keep_seconds: float

    def stored(self) -> str:
        """With the password, which pydantic would mask."""
        fields = self.model_dump(mode="json")
        fields["options"]["password"] = self.options.password.get_secret_value() if self.options.password else None
        return json.dumps(fields)

    def stamp(self, identity: str, version: str) -> str:
        """The same for two readings of one version of a document that should give the same result."""
        return digest(self.tenant, identity, version, self._shaping)

    @functools.cached_property
    def _shaping(self) -> str:
        # Defaults are left out, so that an option added by a later release makes nothing look changed.
        options = self.options.model_dump_json(exclude_defaults=True, exclude={"cache", "allow_partial", "priority"})
        password = self.options.password.get_secret_value() if self.options.password else ""
        return digest(options, password, self.export.model_dump_json(exclude_defaults=True))


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
