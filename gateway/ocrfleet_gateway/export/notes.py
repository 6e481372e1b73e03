"""What every format says where its content is missing or was not printed."""

from ocrfleet_gateway import result
from ocrfleet_gateway.grounding import markdown
from ocrfleet_gateway.grounding.labels import Kind


def failed_page(page: result.Page) -> str:
    cause = f" {' '.join(page.error.message.split())}" if page.error else ""
    return f"Page {page.index + 1} could not be read in full.{cause}"


def picture(kind: Kind, *, described: bool) -> str:
    noun = "Chart" if kind is Kind.CHART else "Picture"
    return f"{noun}, described by the model:" if described else noun


def data(kind: Kind, *, doubted: bool) -> str:
    return markdown.data_note(kind).strip("*") + " The audit doubted them." * doubted
