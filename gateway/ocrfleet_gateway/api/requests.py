"""The bodies that callers send: Mistral's, with extra fields."""

import difflib
from typing import Annotated, Any, Literal

import pydantic

from ocrfleet_gateway import result
from ocrfleet_gateway.export.formats import ExportOptions, Format
from ocrfleet_gateway.options import ReadOptions, Unlocking

_ANNOTATION_FIELDS = ("bbox_annotation_format", "document_annotation_format", "document_annotation_prompt")
_NEAR_MISS = 0.85
_MOST_FIELDS = 100


class DocumentUrl(pydantic.BaseModel, use_attribute_docstrings=True):
    type: Literal["document_url"] = "document_url"
    document_url: str
    """A base64 data URI, or a URL."""
    document_name: str | None = None

    @property
    def url(self) -> str:
        return self.document_url


class ImageLocation(pydantic.BaseModel):
    url: str


class ImageUrl(pydantic.BaseModel, use_attribute_docstrings=True):
    type: Literal["image_url"] = "image_url"
    image_url: str | ImageLocation
    """A base64 data URI, or a URL."""

    @property
    def url(self) -> str:
        return self.image_url if isinstance(self.image_url, str) else self.image_url.url


class StoredFile(pydantic.BaseModel):
    type: Literal["file"] = "file"
    file_id: str


def _document_type(document: Any) -> str | None:
    """Mistral's own examples leave `type` out at times."""
    fields = dict(document) if isinstance(document, dict | pydantic.BaseModel) else {}
    implied = "file" if "file_id" in fields else "image_url" if "image_url" in fields else "document_url"
    return str(fields.get("type") or implied) if fields else None


DocumentReference = Annotated[
    Annotated[DocumentUrl, pydantic.Tag("document_url")]
    | Annotated[ImageUrl, pydantic.Tag("image_url")]
    | Annotated[StoredFile, pydantic.Tag("file")],
    pydantic.Discriminator(
        _document_type,
        custom_error_type="document_type",
        custom_error_message="must be an object whose type is document_url, image_url or file",
    ),
]


class Body(pydantic.BaseModel, use_attribute_docstrings=True):
    """Clients send null for what they leave unset, and fields of their own. Only a misspelt option is an error."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _tidy(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        if len(fields) > _MOST_FIELDS:
            raise ValueError(f"the request has more than {_MOST_FIELDS} fields")
        fields = {name: value for name, value in fields.items() if value is not None}
        for name in fields.keys() - cls.model_fields.keys():
            if name in _ANNOTATION_FIELDS:
                raise ValueError(
                    f"{name} is not supported, since these models transcribe and fill no schema; remove it"
                )
            if meant := difflib.get_close_matches(name[:64].strip().lower(), cls.model_fields, 1, _NEAR_MISS):
                raise ValueError(f"there is no field {name[:64]!r}; write {meant[0]}")
        return fields


class OcrRequest(Body, ExportOptions, ReadOptions):
    document: DocumentReference
    format: Format = Format.JSON
    """Answer with an export in place of the JSON result."""
    stream: bool = False
    """Send pages as server-sent events, in order, as they are read."""

    @pydantic.model_validator(mode="after")
    def _streams_only_json(self) -> "OcrRequest":
        if self.stream and self.format is not Format.JSON:
            raise ValueError("a stream carries JSON pages, so drop format, and send the result to /v1/export after")
        return self


class ExportRequest(Body, ExportOptions, Unlocking):
    result: result.OcrResponse
    """An answer of `/v1/ocr`."""
    format: Format
    document: DocumentReference | None = None
    """The document that was read. `pdf` needs it, and `html` takes its pictures from it."""
