"""LaTeX as MathML, which browsers typeset with no script and no download."""

import html
import re
from xml.etree import ElementTree

from latex2mathml import converter

# A whole page of equations is shorter.
_LONGEST = 8000
# Macros can grow exponentially, and a page shows none.
_DEFINITION = re.compile(r"\\(?:(?:re)?new(?:command|environment)|[egx]?def|let|DeclareMathOperator)(?![A-Za-z])")
# A page shows no comments, so this is a printed sign, and what follows it must not be dropped.
_PER_CENT = re.compile(r"(?<!\\)%")
# The converter lays out only `align` as it should, and would number its lines.
_ALIGNED = re.compile(r"(?<=\\begin\{|..\\end\{)(?:aligned|align|gathered|gather\*?)\}")

TAGS = {
    "math", "menclose", "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded", "mphantom", "mprescripts",
    "mroot", "mrow", "mspace", "msqrt", "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr", "munder",
    "munderover", "none",
}  # fmt: skip
ATTRIBUTES = {
    "accent", "columnalign", "display", "displaystyle", "fence", "form", "largeop", "linethickness", "mathvariant",
    "movablelimits", "notation", "scriptlevel", "stretchy", "width", "minsize", "maxsize", "lspace", "rspace",
}  # fmt: skip


def to_html(latex: str, *, display: bool) -> str:
    """MathML that is yet to be sanitised, or the source as code if it does not convert."""
    element = _converted(latex, display)
    if element is None:
        return f'<code class="latex">{html.escape(latex)}</code>'
    return ElementTree.tostring(element, encoding="unicode", method="html")


def to_symbols(latex: str) -> str:
    """The symbols as they are printed, in a row: what someone would search a PDF for."""
    element = _converted(latex, display=False)
    return latex if element is None else "".join(element.itertext())


def _converted(latex: str, display: bool) -> ElementTree.Element | None:
    if len(latex) > _LONGEST or _DEFINITION.search(latex):
        return None
    latex = _PER_CENT.sub(r"\\%", _ALIGNED.sub("align*}", latex))
    try:
        element = converter.convert_to_element(latex, display="block" if display else "inline")
        ElementTree.tostring(element)  # Fails on what is nested too deeply to write.
    except Exception:  # The converter has no common exception, and bad LaTeX raises built-in ones too.
        return None
    for node in element.iter():
        # The converter leaves character references in its text, and unknown commands as they are.
        node.text = node.text and html.unescape(node.text)
        if node.tag == "mi" and node.text and node.text.startswith("\\") and node.text[1:].isalpha():
            return None
    return element
