"""Model text for tests, and the pages and results that it becomes."""

import math
import re

from hypothesis import strategies as st

from ocrfleet_crds.catalog import Mode
from ocrfleet_gateway import options, reading, result
from ocrfleet_gateway.grounding import assembler, parser

SIZE = result.Dimensions(dpi=140, width=1184, height=1536)
SMALL_TABLE = "<table><tr><th>Month</th><th>Parcels</th></tr><tr><td>May</td><td>4.2</td></tr></table>"

REPORT = rf"""![header](112,20,500,40) Harbour Office
![title](112,50,700,75) Annual report
![section](112,80,390,98) ## Deliveries
![text](112,110,480,300) Growth follows \$x^2\$ and costs \$5. The first column ends in the middle of a
![text+](520,110,890,180) sentence, and this block continues it.
![formula](520,190,890,220) E = \frac{{1}}{{2}} m v^2
![list](520,230,890,270) - rail
- barge
![code](520,280,890,320)
def total(crates):
    return sum(crates)
![chart](112,330,890,560)
{SMALL_TABLE}
![caption](112,565,890,580) Figure 1: Parcels by month
![image](112,600,400,690) A van at a loading dock
![table](112,700,890,860)
<table>
  <thead>
    <tr><th rowspan="2">Port</th><th colspan="2">Tonnes</th></tr>
    <tr><th>In</th><th>Out</th></tr>
  </thead>
  <tbody>
    <tr><td>Brest</td><td>-12.5</td><td>=1+1</td></tr>
  </tbody>
</table>
![footnote](112,880,890,900) $^1$ Provisional figures.
![footer](112,935,400,950) Printed in Brest
![page_number](491,935,505,950) 73"""

# Pieces of every syntax that the parsers know, to be strung together at random.
SYNTAX = [
    *("![text](1,2,30,40)", "![text+](1,2,30,40)", "![code](5,5,9,9)", "![code+](5,5,9,9)", "![table](0,0,900,900)"),
    *("![table+](0,0,900,900)", "![chart](9,9,1,1)", "![image](0,0,2000,5)", "![title](1,1,2,2)", "![list](1,1,2,2)"),
    *("![formula](1,1,2,2)", "![caption](1,1,2,2)", "![footer](1,1,2,2)", "![a](b.png)", "![", "](", ")", "1,2"),
    *("<table>", "</table>", "<tr>", "</tr>", "<td>", "</td>", "<th>", "<thead>", "</thead>", "<caption>", "<br>"),
    *("<td colspan=3>", "<td rowspan=2>", "<td rowspan=0 colspan=999999999>", "<sup>", "</sup>", "<b>", "<", ">"),
    *("|", "| a | b |\n", "|---|---|\n", "```", "~~~", "`", "$", "$$", "\\$", "\\", "x^2", "\\frac{", "}", "</think>"),
    *("\n", "\n\n", "\r\n", " ", "    ", "# ", "- ", "1. ", "> ", "*", "_", "[", "]"),
    *("word", "&lt;", "5", "中", "ب", "\0"),
]  # fmt: skip
soup = st.lists(st.sampled_from(SYNTAX), max_size=40).map("".join)


def completion(text, finish_reason="stop", probabilities=None):
    """With `probabilities`, each word is a token with the probability given for it, or else 1."""
    words = () if probabilities is None else re.finditer(r"\s*(\w+|\S)", text)
    tokens = tuple(reading.Token(word.end(), math.log(probabilities.get(word[1], 1))) for word in words)
    return reading.Completion(text, finish_reason, len(tokens), tokens)


def segments(text, mode=Mode.GROUNDING, **given):
    return parser.parse(completion(text, **given), mode)


def document(*texts, mode=Mode.GROUNDING, probabilities=None, **layout):
    """A result with one page for each text. None stands for a page that failed."""
    assemble = assembler.Assembler(options.LayoutOptions(**layout)).assemble
    problem = result.Problem(type="unavailable", code="no_engine", message="No engine answered.")
    pages = [
        result.Page(index=index, status="failed", error=problem)
        if text is None
        else assemble(index, segments(text, mode, probabilities=probabilities), SIZE)
        for index, text in enumerate(texts)
    ]
    return result.OcrResponse(model="balanced", usage_info=result.UsageInfo(pages_processed=len(pages)), pages=pages)


def page(text, **given):
    return document(text, **given).pages[0]


def marked(*blocks):
    """Grounded text from `label: text` strings, one below the other."""
    pairs = (block.split(": ", 1) for block in blocks)
    return "\n".join(
        f"![{label}](100,{10 + 10 * number},900,{18 + 10 * number}) {text}"
        for number, (label, text) in enumerate(pairs)
    )


def html_table(*rows, header=None):
    head = f"<thead><tr>{''.join(f'<th>{cell}</th>' for cell in header)}</tr></thead>" if header else ""
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f"<table>{head}{body}</table>"
