"""A table's cells, and the little HTML that may stand in a cell or a paragraph."""

import html
import re
from typing import NamedTuple

_ATTRIBUTES = r"""(?:\s++[\w:-]++\s*+=\s*+(?:"[^"<>]*+"|'[^'<>]*+'|[^\s<>"'$]++)|\s++(?:nowrap|checked))*+\s*+/?"""
TABLE_TAGS = "table|thead|tbody|tfoot|tr|td|th|caption|colgroup|col"
_BREAKING_TAGS = "br|p|div|ul|ol|li|hr|center|h[1-6]"
_INLINE_TAGS = "b|strong|i|em|u|s|del|ins|mark|small|sub|sup|code|span|a|font"

# Only these are markup. Any other `<` was printed, as in `p<0.05`, `$a<b$` or `List<String>`.
TAG = re.compile(rf"<(/?)({TABLE_TAGS}|{_BREAKING_TAGS}|{_INLINE_TAGS}){_ATTRIBUTES}>", re.IGNORECASE)
_TAG_OR_LOOKALIKE = re.compile(rf"{TAG.pattern}|<(?=[A-Za-z/!?])", re.IGNORECASE)
_BREAKS = frozenset([*_BREAKING_TAGS.split("|"), "tr", "caption"])
_SCRIPT = re.compile(rf"<(su[bp]){_ATTRIBUTES}>((?:[^<>]|<(?!/?su[bp])[^<>]*+>)*+)</\1>", re.IGNORECASE)
_NUMBER_AS_MATHS = re.compile(r"\$([-+−]?[0-9][0-9.,]*+(?:\\?%)?)\$")
_ORDINAL_ENDINGS = frozenset(["st", "nd", "rd", "th", "er", "re", "ère", "e", "ème"])
_ENTITY = re.compile(r"&#?\w{1,32};")
_HAS_MARKUP = re.compile(r"[<&\\\n\t]|  ")
_SCRIPTABLE = "0123456789+-−=()"
_SCRIPTS = {
    "sup": ("^", str.maketrans(_SCRIPTABLE, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")),
    "sub": ("_", str.maketrans(_SCRIPTABLE, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")),
}


class Cell(NamedTuple):
    markup: str
    """HTML, as the model wrote it."""
    header: bool = False
    colspan: int = 1
    rowspan: int = 1


def text_of(markup: str) -> str:
    """What a person reads in a cell. A line break in it is a newline."""
    if markup.startswith("$") and (number := _NUMBER_AS_MATHS.fullmatch(markup)):
        markup = number[1]
    if not _HAS_MARKUP.search(markup):
        return markup
    text = TAG.sub(lambda tag: spacing(tag[2].lower()), _SCRIPT.sub(_script, " ".join(markup.split())))
    if "$" not in text.replace("\\$", ""):
        text = text.replace("\\%", "%")
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).replace("\\$", "$")
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def escape_lookalikes(markup: str) -> str:
    """Keeps an HTML parser from taking printed text for a tag and dropping it."""
    return _TAG_OR_LOOKALIKE.sub(lambda found: "&lt;" if found[0] == "<" else found[0], markup)


def script(text: str, position: str) -> str:
    """A superscript (`sup`) or subscript (`sub`) as plain text: ten cubed must not become 103."""
    sign, characters = _SCRIPTS[position]
    if not text.strip(_SCRIPTABLE) or not any(map(str.isalnum, text)):
        return text.translate(characters)
    if text in _ORDINAL_ENDINGS:
        return text
    return f"{sign}{text}" if len(text) == 1 else f"{sign}({text})"


def spacing(tag: str) -> str:
    """The white space that a tag stands for."""
    return "\n" if tag in _BREAKS else " " if tag in ("td", "th") else ""


def _script(match: re.Match[str]) -> str:
    return script(TAG.sub("", match[2]), match[1].lower())
