"""What every format says where its content is missing or was not printed."""

from ocrfleet_gateway import result


def failed_page(page: result.Page) -> str:
    cause = f" {' '.join(page.error.message.split())}" if page.error else ""
    return f"Page {page.index + 1} could not be read in full.{cause}"
