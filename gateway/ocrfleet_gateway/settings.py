"""What an administrator can set. Each field is a command-line option and an `OCRFLEET_*` variable, and its docstring
is the option's help."""

import logging
import os
from pathlib import Path

import pydantic

from ocrfleet_crds import addresses
from ocrfleet_gateway.pages.source import MEGABYTE, Limits

# Mistral's clients give up at 300 s.
COLD_WAIT_SECONDS = 280
IDLE_SECONDS = 60
MAX_QUEUED_PAGES = 20_000


class Settings(pydantic.BaseModel, frozen=True, extra="forbid", use_attribute_docstrings=True):
    pass


class FleetSettings(Settings, title="Engines"):
    backend: list[str] = pydantic.Field(default=[], json_schema_extra={"metavar": "[MODEL=]URL"})
    """A running OpenAI-compatible server. MODEL is a catalog name or an OCRModel from --config. Repeatable."""
    launch: list[str] = pydantic.Field(default=[], json_schema_extra={"metavar": "MODEL"})
    """Start vLLM here for this model, with the arguments that the operator would use. Repeatable."""
    config: list[Path] = []
    """A file of OCRModel and OCRPolicy manifests. Repeatable."""
    backend_api_key: pydantic.SecretStr | None = None
    """The key that the backends ask for."""
    max_in_flight: int | None = pydantic.Field(default=None, ge=1, le=1024)
    """Pages that one engine reads at once. By default, what fits a 24 GB card."""
    idle_timeout: float = pydantic.Field(default=IDLE_SECONDS, gt=0)
    """Seconds that an engine may produce nothing before its pages are tried elsewhere."""
    cold_wait: float = pydantic.Field(default=COLD_WAIT_SECONDS, ge=0)
    """Seconds that a request waits for a model that is starting."""


class LimitSettings(Settings, title="Limits"):
    max_file_mb: float = pydantic.Field(default=Limits.file_bytes / MEGABYTE, gt=0)
    """The largest file."""
    max_pages: int = pydantic.Field(default=Limits.pages, ge=1)
    """The most pages in a document."""
    max_megapixels: float = pydantic.Field(default=Limits.source_megapixels, gt=0)
    """The largest source image."""
    render_timeout: float = pydantic.Field(default=Limits.render_seconds, gt=0)
    """Seconds allowed for drawing one page."""
    render_memory_mb: int = pydantic.Field(default=Limits.worker_memory_bytes // MEGABYTE, ge=256)
    """Memory allowed for drawing one page."""
    render_workers: int | None = pydantic.Field(default=None, ge=1)
    """Processes that draw pages. By default, one for each CPU, up to 8."""
    max_queued_pages: int = pydantic.Field(default=MAX_QUEUED_PAGES, ge=1)
    """Accepted pages not yet read, past which requests get 429."""
    cache_mb: int = pydantic.Field(default=32, ge=0)
    """Memory for readings of pages that may come again."""

    @property
    def documents(self) -> Limits:
        return Limits(
            file_bytes=round(self.max_file_mb * MEGABYTE),
            pages=self.max_pages,
            source_megapixels=self.max_megapixels,
            render_seconds=self.render_timeout,
            worker_memory_bytes=self.render_memory_mb * MEGABYTE,
        )


class ClusterSettings(Settings, title="In a cluster"):
    namespace: str | None = None
    """Take models and policies from this Kubernetes namespace."""
    operator_url: str | None = None
    """Where to report demand."""
    operator_token: pydantic.SecretStr | None = None
    """The token shared with the operator."""


class StorageSettings(Settings, title="Storage"):
    data_dir: Path | None = None
    """Where files and jobs are kept when there is no --database-url. By default, ~/.local/share/ocrfleet."""
    database_url: pydantic.SecretStr | None = None
    """A postgresql:// URL, for files and jobs that several servers share."""

    @property
    def data_folder(self) -> Path:
        default = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "ocrfleet")
        # Path.expanduser raises for a user with no home, who can still read documents.
        return Path(os.path.expanduser(self.data_dir or default)).absolute()  # noqa: PTH111


class ServiceSettings(StorageSettings, title="Server"):
    """What `ocrfleet serve` and `ocrfleet worker` share."""

    host: addresses.Host = "127.0.0.1"
    """The address to listen on, or `*`. For the API, any but loopback needs --api-keys or --trust-proxy."""
    internal_port: int | None = pydantic.Field(default=None, ge=0, le=65535)
    """Serve /metrics and the probes on this port, with no key."""
    tenants: Path | None = None
    """A YAML file of each tenant's limits. Changes apply without a restart."""
    fetch_hosts: str = pydantic.Field(default="", json_schema_extra={"metavar": "HOST[:PORT],..."})
    """Hosts that documents may be fetched from, such as docs.example.com or *.example.com. By default, none."""
    fetch_timeout: float = pydantic.Field(default=120, gt=0)
    """Seconds allowed for fetching one document."""
    job_hours: float = pydantic.Field(default=7 * 24, gt=0, le=24 * 366)
    """Hours that a job and its results are kept after it ends. A job may ask for fewer."""
    job_takeover: float = pydantic.Field(default=15, ge=2)
    """Seconds that a job worker may be silent before others take over its pages."""
    log_level: str = "info"
    """The least that is logged: debug, info, warning or error."""

    @pydantic.field_validator("log_level")
    @classmethod
    def _is_a_level(cls, level: str) -> str:
        if level.upper() not in logging.getLevelNamesMapping():
            raise ValueError("must be debug, info, warning or error")
        return level.upper()


class ServerSettings(ServiceSettings, title="Server"):
    port: int = pydantic.Field(default=8080, ge=0, le=65535)
    """The API's port."""
    api_keys: Path | None = None
    """A file with one tenant:key a line. Changes apply without a restart."""
    trust_proxy: bool = False
    """Serve without keys, because a proxy in front checks callers."""
    public_url: str | None = pydantic.Field(default=None, pattern=r"^https?://[^?#\s]+$")
    """The address that callers use, for signed URLs. By default, the one that each request came to."""
    file_hours: float = pydantic.Field(default=24, gt=0, le=24 * 366)
    """Hours that an uploaded file is kept. An upload may ask for fewer."""
    job_worker: bool = True
    """Run jobs in this process. Turn it off where `ocrfleet worker` runs them."""
