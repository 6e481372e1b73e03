"""Reads the cells out of an HTML table as models write it: perhaps cut off, and with `<` unescaped.

An HTML parser would take `$a<b$` for a tag and drop the text, so only a table's own tags are looked for.
"""

import re
from collections.abc import Iterator

from ocrfleet_gateway.grounding import cells

# Quotes may be unpaired. But there must be an attribute: `<Table 1>` is how captions are printed in Korea.
_ATTRIBUTES = r"(?:\s++(?:[\w:-]++\s*+=|nowrap|border)[^<>]*+|\s*+/?)"
_TABLE_TAG = re.compile(rf"<(/?)table{_ATTRIBUTES}>", re.IGNORECASE)
_PART_TAG = re.compile(rf"<(/?(?:{cells.TABLE_TAGS}))({_ATTRIBUTES})>", re.IGNORECASE)
_FIRST_PART = re.compile(rf"\s*+(?:<(?:{cells.TABLE_TAGS})\b|<!--)", re.IGNORECASE)
_LAST_PART = re.compile(rf".*<(/?(?:{cells.TABLE_TAGS})){_ATTRIBUTES}>", re.IGNORECASE | re.DOTALL)
_CUT_ATTRIBUTE = r"""\s++[a-z]++=(?:"[\w\s:;%#.-]*+"?|'[\w\s:;%#.-]*+'?|\w*+)"""
# Only what can be nothing but a tag: `x <t and y` is a cell's text.
_CUT_TAG = re.compile(rf"</?(?:t[a-z]{{0,4}}|(?:{cells.TABLE_TAGS})(?:{_CUT_ATTRIBUTE})*+\s*+[a-z]{{0,7}})?\Z")
_SPAN = re.compile(r"""(col|row)span\s*+=\s*+["']?\s*+([0-9]{1,10})""", re.IGNORECASE)


def is_one(source: str) -> bool:
    return bool(_TABLE_TAG.match(source))


def locate(text: str) -> Iterator[tuple[int, int]]:
    """Where each outermost table starts and ends."""
    depth = start = previous = 0
    for tag in _TABLE_TAG.finditer(text):
        if not tag[1] and _FIRST_PART.match(text, tag.end()):
            last = _LAST_PART.match(text, previous, tag.start()) if depth else None
            if last and not _is_in_a_cell(last, tag):
                yield start, _unclosed_end(text, last.end(), tag.start())
                depth = 0
            start, depth = start if depth else tag.start(), depth + 1
        elif tag[1] and depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
        previous = tag.start()
    if depth and (last := _LAST_PART.match(text, start)):
        yield start, _unclosed_end(text, last.end(), len(text))


def _is_in_a_cell(last: re.Match[str], table: re.Match[str]) -> bool:
    return last[1].lower() in ("td", "th", "/table") and table.string.find("\n\n", last.end(), table.start()) < 0


def _unclosed_end(text: str, last_tag: int, limit: int) -> int:
    """An unclosed table ends with the paragraph that holds its last tag."""
    gap = text.find("\n\n", last_tag, limit)
    return limit if gap < 0 else gap


def missing_ends(source: str) -> int:
    """How many `</table>` tags the source lacks."""
    return sum(-1 if closing else 1 for closing in _TABLE_TAG.findall(source))


def without_cut_tag(source: str) -> str:
    cut = _CUT_TAG.match(source, max(source.rfind("<"), 0))
    return source[: cut.start()] if cut else source


def read(source: str) -> tuple[list[list[cells.Cell]], int, str]:
    """The rows, how many of them stand in a `thead`, and the text that is in no cell, such as a caption."""
    parts = _PART_TAG.split(without_cut_tag(source))
    rows: list[list[cells.Cell]] = []
    loose: list[str] = []
    head_rows, in_head, in_row = 0, False, False
    for name, attributes, text in _flattened(parts):
        if name in ("td", "th", "tr"):
            if name == "tr" or not in_row:
                head_rows += in_head and head_rows == len(rows)
                rows.append([])
                in_row = True
            if name != "tr":
                rows[-1].append(_cell(text.strip(), name == "th", attributes))
                continue
        elif name not in ("/td", "/th"):
            in_row = False
            in_head = name == "thead" or (in_head and name == "/tr")
        if text and not text.isspace():
            loose.append(text.strip())
    return rows, head_rows, " ".join(loose)


def _flattened(parts: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each tag with its attributes and the text after it. A table inside a cell is that cell's text."""
    names = [name.lower() for name in parts[1::3]]
    tags = zip(names, parts[2::3], parts[3::3], strict=True)
    if names.count("table") <= 1:
        yield from tags
        return
    outer_name, outer_attributes, first = next(tags)
    pieces, depth = [first], 0
    for name, attributes, text in tags:
        if name == "table" or depth:
            depth += (name == "table") - (name == "/table")
            pieces += (f"<{name}{attributes}>", text)
        else:
            yield outer_name, outer_attributes, "".join(pieces)
            outer_name, outer_attributes, pieces = name, attributes, [text]
    yield outer_name, outer_attributes, "".join(pieces)


def _cell(markup: str, header: bool, attributes: str) -> cells.Cell:
    if not attributes:
        return cells.Cell(markup, header)
    spans = {axis.lower(): int(count) for axis, count in _SPAN.findall(attributes)}
    return cells.Cell(markup, header, spans.get("col") or 1, spans.get("row", 1))
