"""Which pages of a document were asked for."""

import re

from ocrfleet_gateway import errors

# Word processors turn a typed hyphen into a dash.
_RANGE = re.compile(r"([0-9]{1,9})(?:\s*([-–—])\s*([0-9]{1,9})?)?")

Span = tuple[int, int | None]
"""The first and last index, both included. A last of None means the end of the document."""


def parse(text: str, *, first_page: int = 0) -> list[Span]:
    """Read ranges such as `0,2-4,7-`, whose numbers count from `first_page`."""
    spans: list[Span] = []
    for part in filter(None, map(str.strip, text.split(","))):
        if not (match := _RANGE.fullmatch(part)):
            raise _refusal(f"Cannot understand {part[:20]!r} as pages; write them as in {first_page},3-5")
        start = int(match[1])
        end = int(match[3]) if match[3] else None if match[2] else start
        if start < first_page:
            raise _refusal(f"Pages count from {first_page} here, so there is no page {start}")
        if end is not None and end < start:
            raise _refusal(f"The page range {start}-{end} runs backwards; write {end}-{start}")
        spans.append((start - first_page, None if end is None else end - first_page))
    return spans


def write(spans: list[Span]) -> str:
    return ",".join(f"{start}-{'' if end is None else end}" for start, end in spans)


def indices(pages: list[int] | str | None, page_count: int) -> list[int]:
    """In document order, each once."""
    if pages is None:
        return list(range(page_count))
    spans = parse(pages) if isinstance(pages, str) else [(index, index) for index in pages]
    if not spans:
        raise _refusal("The selection of pages is empty; name some, or leave it out to read them all")
    if (last := max(max(start, end or 0) for start, end in spans)) >= page_count:
        has = "1 page" if page_count == 1 else f"{page_count} pages"
        raise _refusal(f"Page {last + 1} (index {last}) is out of range: the document has {has}; select among those")
    chosen: list[int] = []
    for start, end in sorted(spans, key=lambda span: span[0]):
        chosen.extend(range(max(start, chosen[-1] + 1 if chosen else 0), page_count if end is None else end + 1))
    return chosen


def _refusal(message: str) -> errors.InvalidRequestError:
    return errors.InvalidRequestError(f"{message}.", code="invalid_pages", param="pages")
