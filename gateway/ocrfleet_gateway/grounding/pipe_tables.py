"""Reads the cells out of a Markdown table, which the first generation of models writes."""

import re
from collections.abc import Iterator

from ocrfleet_gateway.grounding import cells

_LINES_WITH_PIPES = re.compile(r"(?:^[^|\n]*+\|[^\n]*+\n?){2,}+", re.MULTILINE)
_RULE = re.compile(r"[ \t]*+\|?(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++[ \t]*+")
_PIPE = re.compile(r"(?<!\\)\|")
_MATHS_OR_CODE = re.compile(r"(?<!\\)\$(?![\s\d])[^$]{1,200}+(?<![\s\\])\$|`[^`]{1,200}+`")
_EMPHASIS = re.compile(r"(?<![\w*\\])(\*\*?)(?=[^\s*])([^*]++)(?<!\s)\1(?![\w*])")
_ESCAPED = re.compile(r"\\([|*])")


def locate(text: str) -> Iterator[tuple[int, int]]:
    """Where each table starts and ends."""
    for run in _LINES_WITH_PIPES.finditer(text) if "|" in text else ():
        lines = run[0].removesuffix("\n").split("\n")
        rule = next((number for number, line in enumerate(lines) if number and _RULE.fullmatch(line)), None)
        # The rest of a table that began in another column has no header, and so no rule.
        if rule or all(_is_bordered(line) for line in lines):
            skipped = sum(len(line) + 1 for line in lines[: (rule or 1) - 1])
            yield run.start() + skipped, run.start() + len(run[0].rstrip())


def read(source: str) -> list[list[cells.Cell]]:
    lines = source.split("\n")
    has_header = len(lines) > 1 and bool(_RULE.fullmatch(lines[1]))
    width = len(_split(lines.pop(1) if has_header else lines[0]))
    return [
        [cells.Cell(_markup(text), header=has_header and not number) for text in _row(line, width)]
        for number, line in enumerate(lines)
    ]


def _is_bordered(line: str) -> bool:
    line = line.strip()
    return line.startswith("| ") and line.endswith(" |") and line.count("|") > 2


def _split(line: str) -> list[str]:
    texts = _PIPE.split(line.strip().removeprefix("|"))
    return texts[:-1] if len(texts) > 1 and not texts[-1] else texts


def _row(line: str, width: int) -> list[str]:
    texts = _split(line)
    if len(texts) > width:
        # Models leave the bars of `$|x|$` unescaped.
        return _split(_MATHS_OR_CODE.sub(lambda span: _PIPE.sub(r"\\|", span[0]), line))
    return texts


def _markup(text: str) -> str:
    if "*" in text and "$" not in text.replace("\\$", ""):
        text = _EMPHASIS.sub(lambda span: f"<b>{span[2]}</b>" if span[1] == "**" else f"<i>{span[2]}</i>", text)
    return (_ESCAPED.sub(r"\1", text) if "\\" in text else text).strip()
