"""What a page's visible words tell: its lines, whether they can be believed, its script and its direction."""

import re
import unicodedata
from typing import Literal

import numpy as np

from ocrfleet_gateway.pages.layout import Sheet
from ocrfleet_gateway.pages.pdf_text import Words
from ocrfleet_gateway.pages.pixels import Array

CELL_GAP_EMS = 1.2
"""Justified text has no space this wide: it parts two columns or two cells."""
SMALL_PRINT_SHARE = 0.1
"""Print matters when this share of the page's characters is as small: a footnote counts, a folio does not."""
SURE_DIRECTION_SHARE = 0.8
MOST_UNMAPPED_SHARE = 0.08
"""Formulas have some glyphs without a character; a broken font has little else."""
MOST_MISFIT_SHARE = 0.18
"""Sound layers have up to a tenth of misfits, among their formulas and part numbers."""
MOST_RARE_SHARE = 0.07
SPELLING_SAMPLE = 1500

_UNMAPPED = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd-\uffff]")
_SHAPED = re.compile("[\u0590-\u0dff\u0f00-\u109f\u1780-\u17ff\ufb1d-\ufdff\ufe70-\ufefc]")
"""Hebrew, Arabic and the Indic scripts: a PDF stores their glyphs as drawn, not their letters as typed."""
_BEYOND_LATIN = re.compile("[\u0370-\u1cff\u1f00-\u1fff\u2e80-\ud7ff\uf900-\ufaff\ufb1d-\ufdff\ufe70-\ufefc]")
_GREEK_SYMBOL = re.compile("(?<![\u0370-\u03ff])[\u0370-\u03ff]{1,2}(?![\u0370-\u03ff])")
_LOWER_CASE = re.compile("[a-z]{3}")
_SYMBOL_INSIDE = re.compile(r"[a-z][\]^`|~][a-z]")
_PRONOUNCEABLE = re.compile("[aeiouyAEIOUY\xc0-\u024f]")
_HATCHING = re.compile(r"([^\W\d_])(?: \1){5,}")
"""Maps shade an area with rows of one letter. That is a drawing."""
_ACCENTED = re.compile("[\xa1-\xff]")
_SHORT_LETTERS, _TALL_LETTERS = "acemnorsuvwxz", "bdfghklpqyABCDEFGHIKLMNOPRSTUVWXYZ"


def lines(words: Words, sheet: Sheet) -> tuple[list[str], Array, Array]:
    """Words joined into lines, with a table's cells apart: their texts, regions and font sizes in inches."""
    if not len(words):
        return [], np.empty((0, 4)), np.empty(0)
    regions = words.regions
    inches = regions * (sheet[:2] * 2)
    gaps = np.maximum(inches[1:, :2] - inches[:-1, 2:], inches[:-1, :2] - inches[1:, 2:]).max(axis=1)
    sizes = font_sizes(words, sheet)
    # More than a space between two words means that hidden ones were taken out there.
    apart = (np.diff(words.runs) != 0) | (gaps > CELL_GAP_EMS * sizes[1:]) | (words.starts[1:] - words.ends[:-1] > 1)
    firsts = np.flatnonzero(np.concatenate([[True], apart]))
    spans = zip(words.starts[firsts].tolist(), np.maximum.reduceat(words.ends, firsts).tolist(), strict=True)
    joined = np.hstack([np.minimum.reduceat(regions[:, :2], firsts), np.maximum.reduceat(regions[:, 2:], firsts)])
    texts = [words.text[start:end] for start, end in spans]
    is_text = [not _HATCHING.fullmatch(text) for text in texts]
    kept = np.flatnonzero(is_text) if any(is_text) else np.arange(len(texts))
    return [texts[index] for index in kept], joined[kept], sizes[firsts][kept]


def cleaned(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return " ".join(unicodedata.normalize("NFC", _UNMAPPED.sub("", paired)).split())


def font_sizes(words: Words, sheet: Sheet) -> Array:
    """In inches. A Type 3 font's nominal size means nothing, so the glyphs overrule one that is far off."""
    heights = _glyph_heights(words, sheet).max(axis=1)
    tallest = np.zeros(words.runs.max(initial=0) + 1)
    np.maximum.at(tallest, words.runs, heights)
    measured = tallest[words.runs] / 0.75
    is_plausible = (words.inches > measured / 2.5) & (words.inches < measured * 12)
    return np.asarray(np.where(is_plausible, words.inches, measured))


def small_print(texts: list[str], sizes: Array) -> float:
    order = sizes.argsort()
    characters = np.array(list(map(len, texts)))[order].cumsum()
    return float(sizes[order[characters.searchsorted(SMALL_PRINT_SHARE * characters[-1])]])


def turns(words: Words) -> int:
    """The turn that makes nearly all of the text upright. With text running several ways, none."""
    letters = np.bincount(words.turns, words.lengths, minlength=4)
    return int(letters.argmax()) if letters.max() >= SURE_DIRECTION_SHARE * letters.sum() else 0


def script(text: str) -> Literal["latin", "other", "unknown"]:
    """Latin only if a vocabulary pruned to it could write the page. Greek letters in formulas are read as LaTeX."""
    if not text.isascii() and _BEYOND_LATIN.search(_GREEK_SYMBOL.sub("", text)):
        return "other"
    return "latin" if any(map(str.isalpha, text)) else "unknown"


def is_believable(words: Words, text: str, sheet: Sheet) -> bool:
    """Whether the characters are those that the glyphs show. No test here needs to know the language."""
    letters = int(words.lengths.sum())
    if len(_UNMAPPED.findall(text)) > MOST_UNMAPPED_SHARE * letters or len(_SHAPED.findall(text)) > 0.1 * letters:
        return False
    if len(_ACCENTED.findall(text)) > 0.5 * letters:  # Another alphabet, taken for Latin-1.
        return False
    return not (_is_misspelled(text[:SPELLING_SAMPLE]) or _shapes_misfit(words, sheet))


def _is_misspelled(text: str) -> bool:
    """No language in the Latin alphabet is full of words without a vowel, symbols inside words, or q and x."""
    spelled = {word for word in text.split() if len(word) >= 5 and _LOWER_CASE.search(word)}
    odd = sum(not _PRONOUNCEABLE.search(word) or bool(_SYMBOL_INSIDE.search(word)) for word in spelled)
    letters = "".join(spelled)
    rare = letters.count("q") + letters.count("x")
    return len(spelled) >= 12 and (odd > MOST_MISFIT_SHARE * len(spelled) or rare > MOST_RARE_SHARE * len(letters))


def _glyph_heights(words: Words, sheet: Sheet) -> Array:
    sides = (words.end_glyphs[..., 2:] - words.end_glyphs[..., :2]) * sheet[:2]
    return np.asarray(np.where(words.turns[:, None] % 2, sides[..., 0], sides[..., 1]))


def _shapes_misfit(words: Words, sheet: Sheet) -> bool:
    """An `a` is shorter than a `d` and as short as an `e`, in any typeface. Shifted letters break that."""
    stature = np.zeros(128)
    stature[list(_SHORT_LETTERS.encode())], stature[list(_TALL_LETTERS.encode())] = 1, 2
    codes = np.frombuffer(words.text.encode("ascii", "replace"), np.uint8)
    first, last = stature[codes[words.starts]], stature[codes[words.ends - 1]]
    heights = _glyph_heights(words, sheet)
    judged = (first * last > 0) & (words.lengths > 2) & ~words.shapeless & (heights[:, 0] * heights[:, 1] > 0)
    ratio = np.log(heights[judged, 0] / heights[judged, 1])
    expected = (first - last)[judged]
    # Small capitals make a tall letter short, and a word in them may open with a full capital: neither is a misfit.
    misfits = np.where(expected == 0, np.abs(ratio) > 0.25, ratio * expected < -0.12)
    return bool(misfits.sum() >= 4 and misfits.mean() > MOST_MISFIT_SHARE)
