"""The options that the reading commands share."""

import pydantic

from ocrfleet_gateway import selection
from ocrfleet_gateway.options import ReadOptions
from ocrfleet_gateway.settings import Settings


class ReadFlags(ReadOptions, title="Reading"):
    model: str = pydantic.Field(default="balanced", json_schema_extra={"flags": ["--policy", "--model"]})
    """fast, balanced, accurate or an OCRPolicy; or a model to pin."""
    pages: str | None = pydantic.Field(default=None, json_schema_extra={"metavar": "1,3-5"})
    """Pages to read, counted from 1. By default, all."""
    allow_partial: bool = False
    """Write a result even if some pages could not be read. Each of those is marked in it."""

    def for_api(self) -> ReadOptions:
        pages = self.pages and selection.write(selection.parse(self.pages, first_page=1))
        return ReadOptions(**{**dict(self), "pages": pages})


class GatewaySettings(Settings, title="Through a gateway"):
    gateway: str | None = pydantic.Field(default=None, json_schema_extra={"metavar": "URL"})
    """Use a running ocrfleet gateway in place of local engines."""
    api_key: pydantic.SecretStr | None = None
    """Your key for the gateway."""
