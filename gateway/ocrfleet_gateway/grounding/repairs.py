"""Finds what a model writes that is not on the page: escaped maths delimiters and stray thinking tags.

Every repair is a deletion, so that token probabilities can follow their text. Code is never touched.
"""

import re

from ocrfleet_gateway.grounding import code

Span = tuple[int, int]

_DOLLARS = re.compile(
    r"""
      (?<![\\$]) \$ (?![\s$]) (?:[^$\\\n]|\\.){1,500}+ (?<!\s) \$ (?!\d)   # sound maths, whose \$ is a dollar sign
    | (?<!\\) \$\$ (?:[^$\\]|\\.){1,5000}+ \$\$
    | \\\$\\\$ (?P<display>[^$]{1,5000}+) (?<=\\) \$\\\$
    | (?: (?<![A-Za-z0-9\\]) \\\$ | \\\$ (?=[_^]) ) (?=(?P<inline>[^$\n]{2,500}+) (?<=\\) \$ (?![\d$]))
    """,
    re.VERBOSE,
)
_LATEX = re.compile(r"\\[A-Za-z]|\^|^_|_\{|(?<![A-Za-z])[A-Za-z]_[A-Za-z0-9](?![A-Za-z])")
_LATEX_WORDS = re.compile(r"\\[A-Za-z]+|\{[^{}]*\}")
_PROSE = re.compile(r"(?<!\S)[^\W\d_]{3,}[\s,.]+[^\W\d_]{2,}(?!\S)")
# Without LaTeX's own signs, maths has no words, no two terms side by side, and no loose end or currency code.
_NOT_MATHS = re.compile(r"[^\W\d_]{3}|\w\s++\w|[-–+=/(,:]$|^[0-9].*[A-Z]$")
_RELATION = re.compile(r"[\w)]\s*[=<>]\s*[-\w(]")
_CELL_EDGE = re.compile(r"</?t[dhr]\b|<br|\s\|\s")
# A formula is known to be maths, so dollars around the whole of it, or all but its number, are its delimiters.
_WHOLE_FORMULA = re.compile(r"((?:\\\$){1,2}+)[^$]+?(\1)\s*+(?:\([\w.]{1,8}\))?")

# With words on both sides of it, the tag was printed: papers about language models quote it.
_THINKING_TAG = re.compile(r"^(?:</?think>[ \t]*+)++|</?think>(?=[ \t\r]*+(?:</think>)?$)", re.MULTILINE)


def deletions(text: str) -> list[Span]:
    """The spans to delete from a block that is not code, in order and apart."""
    if "\\$" not in text and "think>" not in text:
        return []
    masked = code.mask(text)
    return sorted(_escaped_delimiters(masked) + [tag.span() for tag in _THINKING_TAG.finditer(masked)])


def of_formula(text: str) -> list[Span]:
    whole = _WHOLE_FORMULA.fullmatch(text)
    return [(at, at + 1) for group in (1, 2) for at in range(*whole.span(group), 2)] if whole else deletions(text)


def _escaped_delimiters(text: str) -> list[Span]:
    backslashes: list[int] = []
    position = 0
    while match := _DOLLARS.search(text, position):
        start, position = match.span()
        if match["display"] and _is_plainly_maths(match["display"][:-1].strip()):
            backslashes += (start, start + 2, position - 4, position - 2)
        elif match["inline"] and _is_inline_maths(
            match["inline"][:-1], text[match.end("inline") + 1 : match.end("inline") + 2]
        ):
            position = match.end("inline") + 1
            backslashes += (start, position - 2)
    return [(at, at + 1) for at in backslashes]


def _is_inline_maths(content: str, following: str) -> bool:
    """Tells `x^2` from what lies between two prices, such as `5 or `."""
    if content[0].isspace() != content[-1].isspace():
        return False
    if content[0].isspace() or (following.isascii() and following.isalpha()):
        return _is_plainly_maths(content.strip())
    return _is_maths(content)


def _is_plainly_maths(content: str) -> bool:
    """For delimiters that could well be something else, such as `$$ or $$` in a restaurant guide."""
    is_a_letter = len(content) == 1 and content.isalpha()
    return _is_maths(content) and bool(is_a_letter or _LATEX.search(content) or _RELATION.search(content))


def _is_maths(content: str) -> bool:
    if not content or content[0] in ")],.;/" or _CELL_EDGE.search(content):
        return False
    if _LATEX.search(content):
        return not _PROSE.search(_LATEX_WORDS.sub("#", content))
    return any(map(str.isalnum, content)) and not _NOT_MATHS.search(content)
