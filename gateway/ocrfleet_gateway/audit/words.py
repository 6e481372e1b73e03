"""Reduces text to its words and numbers, so that two spellings of the same print compare equal.

Case, accents, ligatures, punctuation and markup all go.
"""

import html
import re
import unicodedata

# Scripts that put no space between words are compared a character at a time.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W\d_{_UNSPACED}]+|\d+(?:[.,]\d+)*|[{_UNSPACED}]")
_ASCII_TOKEN = re.compile(r"[a-z]+|[0-9]+(?:[.,][0-9]+)*")
_NOT_LETTER = re.compile(r"[\W\d_]+")
_ASCII_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())
# Accents, Hebrew and Arabic vowel points, and the marks that a text layer leaves where it breaks a word.
_MARKS = re.compile(r"[\u00ad\u02b0-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u200b-\u200f\ufffe]+")
_SMALL_DIGITS = re.compile(r"[²³¹\u2070-\u2089]+|[¼-¾\u2150-\u215e]")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_TAG = re.compile(
    r"</?(?:table|thead|tbody|tfoot|tr|td|th|caption|colgroup|col|br|hr|p|div|span|center|sup|sub|b|i|u|s|em|strong"
    r"|del|ins|mark|small|code|pre|ul|ol|li|a|img|h[1-6])(?:\s[^<>]{0,300})?/?>"
)
_ENTITY = re.compile(r"&#?\w{1,32};")
_PICTURE = re.compile(r"!\[([^\[\]]{0,2000})\]\([^()]{0,300}\)")
_LINK_TARGET = re.compile(r"\]\([^()\s]{1,300}\)")
# A price is no formula: a closing dollar follows no space and comes before no digit.
_MATHS = re.compile(
    r"\$\$[^$]+\$\$|\$[^$\s](?:[^$\n]*[^$\s\\])?\$(?!\d)"
    r"|\\\((?:[^\\]|\\[^()])*+\\\)|\\\[(?:[^\\]|\\[^\[\]])*+\\\]"
)
# The names of environments, and lengths, are not printed either.
_COMMAND = re.compile(
    r"\\(?:begin|end|[hv]space\*?)\{[\w.*-]+\}(?:\{[lcr| \d]+\})?|\\\\(?:\[[\d.-]+[a-z]{2}\])?|\\([a-zA-Z]+)"
)
_GREEK = {unicodedata.name(chr(code)).split()[-1].lower(): chr(code) for code in range(ord("α"), ord("ω") + 1)}
_GREEK["lambda"] = _GREEK["lamda"]


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    # Spaced out first, or 10² would become 102.
    spaced = _SMALL_DIGITS.sub(r" \g<0> ", text)
    bare = _MARKS.sub("", unicodedata.normalize("NFKD", spaced))
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), bare).casefold()


def letters(text: str) -> str:
    if text.isascii():
        return text.encode().translate(None, _ASCII_NOT_LETTERS).lower().decode()
    return _NOT_LETTER.sub("", fold(text))


def tokens(text: str) -> list[str]:
    """The words and numbers of plain text. A number keeps its decimal and grouping marks."""
    folded = fold(text)
    return (_ASCII_TOKEN if folded.isascii() else _TOKEN).findall(folded)


def without_tags(markdown: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), _TAG.sub(" ", markdown))


def split_pictures(markdown: str) -> tuple[str, list[str]]:
    """The text without its Markdown images and link targets, and the images' descriptions."""
    if "](" not in markdown:
        return markdown, []
    return _LINK_TARGET.sub(" ", _PICTURE.sub(" ", markdown)), _PICTURE.findall(markdown)


def split_maths(markdown: str) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is a formula."""
    if "$" not in markdown and "\\" not in markdown:
        return [(markdown, False)]
    pieces, start = [], 0
    for formula in _MATHS.finditer(markdown):
        pieces += [(markdown[start : formula.start()], False), (formula[0], True)]
        start = formula.end()
    return [*pieces, (markdown[start:], False)]


def split_commands(latex: str) -> tuple[str, list[str]]:
    """The text without its LaTeX commands, and what they may print: `\\sin` its name, `\\alpha` its letter."""
    if "\\" not in latex and "{" not in latex:
        return latex, []
    names = [name.lower() for name in _COMMAND.findall(latex) if name]
    text = _COMMAND.sub(" ", latex.replace("{,}", ",").replace("{.}", "."))
    return text, [_GREEK.get(name.removeprefix("var"), name) for name in names]
