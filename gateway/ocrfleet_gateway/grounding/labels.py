"""What the models' labels mean. The set is open: a label that is not known here is printed text."""

import enum

from ocrfleet_gateway import geometry, result


class Kind(enum.StrEnum):
    TITLE = "title"
    SECTION = "section"
    TEXT = "text"
    LIST = "list"
    CAPTION = "caption"
    FOOTNOTE = "footnote"
    ASIDE = "aside_text"
    REFERENCES = "references"
    SIGNATURE = "signature"
    HEADER = "header"
    FOOTER = "footer"
    PAGE_NUMBER = "page_number"
    TABLE = "table"
    CHART = "chart"
    FORMULA = "formula"
    CODE = "code"
    IMAGE = "image"
    HEADER_IMAGE = "header_image"
    FOOTER_IMAGE = "footer_image"


_KINDS = {each.value: each for each in Kind} | {
    "paragraph": Kind.TEXT,
    "doc_title": Kind.TITLE,
    "heading": Kind.SECTION,
    "section_header": Kind.SECTION,
    "paragraph_title": Kind.SECTION,
    "list_item": Kind.LIST,
    "figure_title": Kind.CAPTION,
    "figure_caption": Kind.CAPTION,
    "image_caption": Kind.CAPTION,
    "table_caption": Kind.CAPTION,
    "page_footnote": Kind.FOOTNOTE,
    "table_footnote": Kind.FOOTNOTE,
    "reference": Kind.REFERENCES,
    "page_header": Kind.HEADER,
    "page_footer": Kind.FOOTER,
    "equation": Kind.FORMULA,
    "figure": Kind.IMAGE,
    "picture": Kind.IMAGE,
}

HEADINGS = frozenset({Kind.TITLE, Kind.SECTION})
PICTURES = frozenset({Kind.IMAGE, Kind.CHART, Kind.HEADER_IMAGE, Kind.FOOTER_IMAGE})
MARGINS = frozenset({Kind.HEADER, Kind.FOOTER, Kind.PAGE_NUMBER, Kind.HEADER_IMAGE, Kind.FOOTER_IMAGE})

# A footnote is `text`, because clients throw footers away.
_BLOCK_TYPES: dict[Kind, result.BlockType] = {
    Kind.TITLE: "title",
    Kind.SECTION: "title",
    Kind.LIST: "list",
    Kind.CAPTION: "caption",
    Kind.ASIDE: "aside_text",
    Kind.REFERENCES: "references",
    Kind.SIGNATURE: "signature",
    Kind.TABLE: "table",
    Kind.FORMULA: "equation",
    Kind.CODE: "code",
}


def _known(label: str) -> Kind | None:
    return _KINDS.get(label) or _KINDS.get(label.strip().lower().replace("-", "_").replace(" ", "_"))


def is_known(label: str) -> bool:
    return _known(label) is not None


def kind(label: str) -> Kind:
    return _known(label) or Kind.TEXT


def is_generated(label: str) -> bool:
    """The text is not printed on the page: it describes a picture, or was read off a chart."""
    return kind(label) in PICTURES


def is_margin(label: str) -> bool:
    """A running header or footer, a page number or a logo among them. A footnote is none of these."""
    return kind(label) in MARGINS


def is_header(label: str, box: geometry.Box | None) -> bool:
    """Whether a margin belongs to the top of the page."""
    if kind(label) is Kind.PAGE_NUMBER:
        return box is not None and box.y1 + box.y2 < geometry.SCALE
    return kind(label) in (Kind.HEADER, Kind.HEADER_IMAGE)


def block_type(label: str, box: geometry.Box | None) -> result.BlockType:
    """Mistral's nearest block type."""
    meaning = kind(label)
    if meaning in PICTURES:
        return "image"
    if meaning in MARGINS:
        return "header" if is_header(label, box) else "footer"
    return _BLOCK_TYPES.get(meaning, "text")
