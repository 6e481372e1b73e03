"""The Markdown that the models write: CommonMark with dollar maths and a few HTML tags.

There are no links, and any other tag is text. So what looks like markup on a page is shown, and never acts.
"""

import re

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

from ocrfleet_gateway.grounding import cells, code

SYNTAX = re.compile(r"[\\`*_<>&$~\[\0]")
"""A line without these is its own text and its own HTML, and need not be parsed."""

# The library takes time in the square of a paragraph's length, so one that is longer than any page is read in slices.
_SLICE = re.compile(r".{1,30000}+\S{0,100}+", re.DOTALL)
# Pandoc's rule keeps prices out: no space inside the dollars, and no digit after them.
_MATHS = re.compile(
    r"""
      \$\$ (?P<display>(?:[^$\\]|\\.){1,8000}+) \$\$
    | \$ (?!\s) (?P<inline>(?:[^$\\]|\\.){1,2000}+) (?<!\s) \$ (?![0-9])
    | \$ [ ] (?=[^$\\^_]{0,200}+[\\^_]) (?P<spaced>(?:[^$\\]|\\.){1,2000}+) (?<=[ ]) \$ (?![ ]?[0-9])
    """,
    re.VERBOSE | re.DOTALL,
)
# What stands between two currency signs, as in `$5 a day (in US$)` and `5$/kg, 6$/l`, and has none of LaTeX's signs.
_BETWEEN_PRICES = re.compile(r"(?![^\\^_=]*+[\\^_=])(?:[)/,;].|.*?[^\W\d_]{2}\s[\w(]|[0-9].*[-–/]$)", re.DOTALL)
_MORE_THAN = re.compile(r">[ ]?[-=$€£¥]?[ ]?[0-9]")
_SIGNED_NUMBER = re.compile(r"[-+] [0-9][0-9.,\s]*+[-%$€£¥]?\s*+")
_BEFORE_A_PRINTED_STAR = re.compile(r"[A-Za-z0-9%)\]]")
_LONGEST_EMPHASIS = {"*": 3, "_": 1}
_ROW_OF_SIGNS = re.compile(r"(?:[-+*][ ]){3}|(?:>[ ]?){3}")
# The library drops whatever is nested this deep. A list takes two levels.
_MOST_NESTING = 20


def _maths(state: StateInline, silent: bool) -> bool:
    found = state.src[state.pos] == "$" and _MATHS.match(state.src, state.pos, state.posMax)
    if not found or _BETWEEN_PRICES.match(found["inline"] or ""):
        return False
    if not silent:
        token = state.push("maths", "math", 0)
        token.content = (found["display"] or found["inline"] or found["spaced"]).strip()
        token.markup = "$$" if found["display"] else "$"
    state.pos = found.end()
    return True


def _display_maths(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """Takes a formula's lines as one paragraph, before a line that starts with `+` is taken for a list."""
    start = _start(state, first)
    found = state.src.startswith("$$", start) and _MATHS.match(state.src, start, state.eMarks[last - 1])
    if not found or state.level:
        return False
    if not silent:
        state.line = first + found[0].count("\n") + 1
        state.push("paragraph_open", "p", 1)
        inline = state.push("inline", "", 0)
        inline.content, inline.children = state.src[start : state.eMarks[state.line - 1]], []
        state.push("paragraph_close", "p", -1)
    return True


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark would take the signs out of `10*20*30`, `138****1234` and `__init__`."""
    start, known = state.pos, len(state.delimiters)
    if not rules_inline.emphasis.tokenize(state, silent):
        return False
    is_printed = state.pos - start > _LONGEST_EMPHASIS[state.src[start]]
    for delimiter in state.delimiters[known:]:
        delimiter.close &= not is_printed
        delimiter.open &= not (is_printed or _BEFORE_A_PRINTED_STAR.match(state.src[start - 1 : start]))
    return True


def _quotation(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """`> 50 kg` is a comparison."""
    is_comparison = _MORE_THAN.match(state.src, _start(state, first))
    return not is_comparison and _may_nest(state, first) and rules_block.blockquote(state, first, last, silent)


def _list(state: StateBlock, first: int, last: int, silent: bool) -> bool:
    """A block that is only `- 12.5 %` or `- 3 -` is a number."""
    is_a_number = first == 0 and _SIGNED_NUMBER.fullmatch(state.src)
    return not is_a_number and _may_nest(state, first) and rules_block.list_block(state, first, last, silent)


def _may_nest(state: StateBlock, line: int) -> bool:
    """`- - - - Total` and `>>> import this` are printed so."""
    return state.level + 2 < _MOST_NESTING and not _ROW_OF_SIGNS.match(state.src, _start(state, line))


def _start(state: StateBlock, line: int) -> int:
    return state.bMarks[line] + state.tShift[line]


def _tag(state: StateInline, silent: bool) -> bool:
    found = state.src[state.pos] == "<" and cells.TAG.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        token = state.push("tag", found[2].lower(), 0)
        token.markup = found[1]
    state.pos = found.end()
    return True


def _contents(state: StateCore) -> None:
    for token in state.tokens:
        if token.type == "fence" and not code.is_language(token.info.strip()):
            token.info, token.content = "", f"{token.info}\n{token.content}"
        elif token.type == "list_item_open" and token.info:
            # A browser would count for itself, and show the printed 1, 3, 7 as 1, 2, 3.
            token.attrSet("value", token.info)
        elif token.type == "inline":
            token.children = []
            for part in _SLICE.findall(token.content):
                token.children += state.md.inline.parse(part, state.md, state.env, [])


def parser() -> MarkdownIt:
    """Besides CommonMark's tokens it gives `maths` (`markup` is its dollars) and `tag` (`markup` is "/" to close)."""
    markdown = MarkdownIt("commonmark", {"html": False, "breaks": True, "xhtmlOut": False, "maxNesting": _MOST_NESTING})
    markdown.enable("strikethrough").disable(["link", "autolink", "reference", "code", "lheading"])
    markdown.core.ruler.at("inline", _contents)
    markdown.block.ruler.at("blockquote", _quotation, {"alt": ["paragraph", "blockquote", "list"]})
    markdown.block.ruler.at("list", _list, {"alt": ["paragraph", "blockquote"]})
    markdown.inline.ruler.at("emphasis", _emphasis)
    markdown.inline.ruler.before("escape", "maths", _maths)
    markdown.inline.ruler.before("escape", "tag", _tag)
    markdown.block.ruler.before("fence", "display_maths", _display_maths, {"alt": ["paragraph"]})
    return markdown
