"""The result of a reading: Mistral's OCR response, with extra fields.

Every position refers to the page as a viewer displays it, whatever turning or tiling was done to read it.
"""

from typing import Literal

import pydantic

from ocrfleet_crds import catalog
from ocrfleet_gateway import errors
from ocrfleet_gateway.geometry import Box

BlockType = Literal[
    "text", "title", "list", "table", "image", "equation", "caption", "code", "references", "aside_text",
    "header", "footer", "signature",
]  # fmt: skip


class _Part(pydantic.BaseModel, use_attribute_docstrings=True):
    pass


class Dimensions(_Part):
    dpi: int
    width: int
    height: int


class Corners(_Part):
    """Pixels of the page's `dimensions`."""

    top_left_x: int
    top_left_y: int
    bottom_right_x: int
    bottom_right_y: int


class WordConfidence(_Part):
    text: str
    confidence: float
    start_index: int


class BlockConfidence(_Part):
    average_content_confidence_score: float | None = None
    minimum_content_confidence_score: float | None = None
    block_type_confidence_score: float | None = None


class PageConfidence(_Part):
    average_page_confidence_score: float
    minimum_page_confidence_score: float
    word_confidence_scores: list[WordConfidence] = []


class Block(Corners):
    type: BlockType
    """Mistral's nearest block type."""
    label: str
    """The model's own label."""
    content: str
    bbox: Box
    """x1, y1, x2, y2, from 0 to 1000 on each axis."""
    generated: bool = False
    """The content is not printed on the page: a picture's description, or data read off a chart."""
    continues: bool = False
    """This block goes on from the one before it, in another column or on the previous page."""
    rows: list[list[str]] | None = None
    """A table's or chart's cells, with a spanning cell repeated in each place that it covers."""
    header_rows: int | None = None
    """How many of `rows` are headers."""
    warnings: list[str] = []
    image_id: str | None = None
    table_id: str | None = None
    confidence_scores: BlockConfidence | None = None


class Image(Corners):
    id: str
    image_base64: str | None = None
    """A data URI."""


class Table(_Part):
    id: str
    content: str
    format: Literal["markdown", "html"]
    word_confidence_scores: list[WordConfidence] | None = None


class Attempt(_Part):
    step: Literal["first", "resample", "more_pixels", "larger_model", "split"]
    model: str
    resolution: catalog.Resolution
    doubts: list[str]
    """What the audit found in this reading."""
    chosen: bool
    seconds: float
    output_tokens: int


class Route(_Part):
    model: str
    """A catalog name. `embedded` is RapidOCR on the CPU, not LightOnOCR."""
    resolution: catalog.Resolution
    reason: str
    mode: catalog.Mode
    resource: str
    """The `OCRModel` or backend that read the page."""
    revision: str | None
    """The weights' revision, where it is known."""
    estimated_gpu_seconds: float
    """For all attempts together; 0 from the cache."""
    speed_source: Literal["published", "estimated", "calibrated"]
    accuracy: float | None
    """The route's benchmark score; null where none is known."""
    accuracy_source: Literal["published", "calibrated"] | None
    cached: bool = False
    attempts: list[Attempt] = []
    """Every reading that was made, when the first one was doubted. Empty when the first one stood."""


class Problem(_Part):
    type: str
    code: str
    message: str

    @classmethod
    def of(cls, error: errors.OcrError) -> "Problem":
        return cls(type=error.type, code=error.code, message=error.message)


class Page(_Part):
    index: int
    """Position in the document, from 0."""
    markdown: str = ""
    images: list[Image] = []
    dimensions: Dimensions | None = None
    status: Literal["ok", "blank", "failed"] = "ok"
    warnings: list[str] = []
    route: Route | None = None
    blocks: list[Block] = []
    tables: list[Table] = []
    header: str | None = None
    footer: str | None = None
    confidence_scores: PageConfidence | None = None
    error: Problem | None = None
    """Why the page failed."""


class UsageInfo(_Part):
    pages_processed: int
    doc_size_bytes: int | None = None


class Summary(_Part):
    model: str
    """The policy, or the pinned model. Each page's route names the model that read it."""
    usage_info: UsageInfo


class OcrResponse(Summary):
    pages: list[Page]


class PlannedPage(_Part):
    index: int
    status: Literal["ok", "blank", "failed"] = "ok"
    route: Route | None = None
    warnings: list[str] = []
    error: Problem | None = None


class Plan(_Part):
    model: str
    estimated_gpu_seconds: float
    """For a first reading of every page. Escalations come on top."""
    pages: list[PlannedPage]


class ErrorResponse(Problem):
    object: Literal["error"] = "error"
    param: str | None = None
    pages: list[Page] | None = None
    """Every page, read or not, when some could not be read."""

    @classmethod
    def of(cls, error: errors.OcrError, pages: list[Page] | None = None) -> "ErrorResponse":
        return cls(type=error.type, code=error.code, message=error.message, param=error.param, pages=pages)
