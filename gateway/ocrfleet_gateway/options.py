"""What a caller can ask of a reading, whichever way they come in. Names are Mistral's where it has one."""

from pathlib import Path
from typing import Literal

import pydantic

from ocrfleet_crds import catalog, ocrpolicy
from ocrfleet_gateway.pages.source import Source


class LayoutOptions(pydantic.BaseModel, use_attribute_docstrings=True):
    """How a reading is laid out in the result. None of these changes what the engine reads."""

    include_image_base64: bool = False
    """Return a crop of each picture."""
    image_limit: int | None = pydantic.Field(default=None, ge=0)
    """List at most this many pictures in the whole document."""
    image_min_size: int | None = pydantic.Field(default=None, ge=0)
    """List only pictures at least this many pixels wide and high."""
    table_format: Literal["markdown", "html"] | None = None
    """Move tables into each page's `tables`, in this format. By default they stay in `markdown`, as HTML."""
    extract_header: bool = False
    """Move running headers from `markdown` into `header`."""
    extract_footer: bool = False
    """Move running footers from `markdown` into `footer`. Footnotes stay."""
    include_blocks: bool = True
    """List each page's labelled boxes."""
    confidence_scores_granularity: Literal["page", "block", "word"] | None = None
    """Add confidence scores, from the engine's token probabilities."""


class Unlocking(pydantic.BaseModel, use_attribute_docstrings=True):
    password: pydantic.SecretStr | None = None
    """Opens a locked PDF."""

    def source(self, path: Path) -> Source:
        return Source(path, self.password.get_secret_value() if self.password else None)


class ReadOptions(LayoutOptions, Unlocking):
    model: str = "balanced"
    """A policy (`fast`, `balanced`, `accurate` or an `OCRPolicy`), or a model to pin."""
    pages: list[pydantic.NonNegativeInt] | str | None = None
    """Pages to read, counted from 0: a list, or ranges such as `0,2-4`. By default, all."""
    mode: catalog.Mode | None = None
    """`grounding` gives labelled boxes and is the default on models that have it; `plain` gives only Markdown."""
    resolution: catalog.Resolution | None = None
    """Read every page at this resolution."""
    objective: ocrpolicy.Objective | None = None
    """Replaces the policy's objective."""
    min_accuracy: float | None = pydantic.Field(default=None, ge=0, le=100)
    """Use only routes with at least this score. It can raise the policy's floor, not lower it."""
    max_latency_ms: int | None = pydantic.Field(default=None, gt=0)
    """Prefer routes that are expected to finish a page within this time. It is not a time-out."""
    allowed_models: list[str] | None = pydantic.Field(default=None, min_length=1)
    """Use only these of the policy's models."""
    max_resolution: catalog.Resolution | None = None
    """Never draw a page larger than this."""
    max_escalations: int | None = pydantic.Field(default=None, ge=0, le=8)
    """Read a doubted page again at most this many times."""
    priority: Literal["interactive", "batch"] = "interactive"
    """`batch` yields to callers who are waiting, and waits for the policy's own model rather than take a stand-in."""
    cache: bool = True
    """Take a page from the cache if this tenant has had an identical one read, and keep new readings there."""
    allow_partial: bool = False
    """Answer 200 even if some pages could not be read; those have `status: "failed"`."""
