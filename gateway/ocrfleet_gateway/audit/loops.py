"""Tells, while a reading streams in, that the model has fallen into a loop.

Only letters are compared, so a loop is still seen when it counts upward or its boxes drift. Prose that keeps coming
back is cut at once, unless the page prints it that often. Whatever pages do repeat (table rows, empty cells, dot
leaders, short list items, formulas) is cut only far past what the page could hold.
"""

import collections
import functools
import itertools
import re
import statistics

import numpy as np

from ocrfleet_gateway.audit import words

# The stream is looked at once per so many characters.
CHUNK = 128
# Letters in a probe: about three words, which seldom come back by chance.
PROBE = 16
# A chunk says nothing new when this share of its probes was seen before.
STALE_SHARE = 0.6
# How many letters back a probe is looked for. It bounds the cost of a chunk.
MEMORY = 8000
# Leaves room under 400 real tokens for a chunk at each end and for the error of `_tokens`.
PROSE_TOKENS = 224
# A full page of empty cells (40 rows of 20) takes about 3,500 tokens, however little text it has.
STRUCTURE_TOKENS = 4000
PATIENT_TOKENS = 6000
# `expected_tokens` is rough, so a reading may be this many times as long.
OVERRUN = 2
# Repeated lines with fewer letters than this are the labels of a list or form, not prose.
PROSE_LINE_LETTERS = 32
# Rulers and axes count along one line too, but not this far.
LONGEST_COUNT = 48

_MARKER = re.compile(r"!\[[\w+ ]{1,24}\]\([\d, ]{1,24}\)")
_MARKUP = re.compile(rf"{_MARKER.pattern}|</?[a-z]{{1,8}}(?: [^<>]{{0,60}})?>|&\w{{2,6}};")
_OPEN_MARKUP = re.compile(r"(?:<|!\[)[^<>)]{0,60}\Z")
_STRUCTURE = re.compile(r"</?t[dhr]\b|\||\\[a-zA-Z\\]|_{3}|\.(?: ?\.){3}|…{2}")
_NUMBER = re.compile(r"\d{1,15}")
_DIGIT = re.compile(r"\d")


class LoopWatch:
    """Feed it each streamed piece, and cut the stream once it answers True.

    `printed` is the trusted text layer's text. Without it, a page that prints one paragraph three times cannot be
    told from a loop, so retries should be `patient`: then only what runs far past the page is cut.
    """

    def __init__(self, expected_tokens: int, printed: str = "", patient: bool = False) -> None:
        self._capacity = OVERRUN * expected_tokens
        self._printed = printed
        self._patient = patient
        self._pending = ""
        self._letters = ""
        self._tokens = 0.0
        self._stale_tokens = 0.0
        self._stale: collections.deque[str] = collections.deque(maxlen=16)
        self._looping = False

    def feed(self, text: str) -> bool:
        self._pending += text
        if len(self._pending) >= CHUNK:
            pending, start = self._pending, 0
            while len(pending) - start >= CHUNK and not self._looping:
                # A tag or marker that is cut in two would count as text.
                unclosed = _OPEN_MARKUP.search(pending, start + CHUNK // 2, start + CHUNK)
                end = unclosed.start() if unclosed else start + CHUNK
                self._looping = self._take(pending[start:end])
                start = end
            self._pending = "" if self._looping else pending[start:]
        return self._looping

    def _take(self, chunk: str) -> bool:
        letters, tokens = _letters(chunk), _tokens(chunk)
        self._letters += letters
        self._tokens += tokens
        if letters and not self._seen(self._letters[-max(len(letters), PROBE) :], times=2):
            self._stale_tokens = 0
            self._stale.clear()
            return False
        self._stale_tokens += tokens
        self._stale.append(chunk)
        if self._stale_tokens < PROSE_TOKENS:
            return False
        stretch = "".join(self._stale)
        limit = PATIENT_TOKENS if self._patient else STRUCTURE_TOKENS
        if self._stale_tokens > limit and self._tokens > self._capacity:
            return _predictable(_numbers(stretch))
        if self._patient or len(_STRUCTURE.findall(stretch)) > 2 * len(self._stale) // 3:
            return False
        return self._prose_loops(stretch) or self._counts_on(stretch)

    def _seen(self, letters: str, *, times: int) -> bool:
        """Whether most of these letters are in the reading that often."""
        since = max(0, len(self._letters) - MEMORY)
        probes = _probes(letters)
        seen = sum(self._letters.count(probe, since) >= times for probe in probes)
        return seen >= STALE_SHARE * len(probes) > 0

    def _prose_loops(self, stretch: str) -> bool:
        lines = [len(letters) for line in stretch.splitlines() if (letters := _letters(line))]
        letters = _letters(stretch)
        if not lines or not _predictable(_numbers(stretch)):
            return False
        printed = {probe: self._printed_letters.count(probe) for probe in _probes(letters)}
        if sum(map(bool, printed.values())) >= STALE_SHARE * len(printed) > 0:
            before = len(self._letters) - len(letters) + PROBE
            spent = sum(self._letters.count(probe, 0, before) >= times for probe, times in printed.items())
            return spent >= 0.9 * len(printed)
        if statistics.mean(lines) < PROSE_LINE_LETTERS and not (self._printed and len(letters) > len(stretch) / 4):
            return False
        # Two copies on a page are common (a receipt, a ticket), so it takes a third.
        return self._seen(self._letters[-4 * PROBE :], times=3)

    def _counts_on(self, stretch: str) -> bool:
        """A count along one line, as in `[14], [15], [16]`."""
        numbers = _numbers(stretch.rpartition("\n")[2])
        if len(numbers) < LONGEST_COUNT or len(set(numbers)) < LONGEST_COUNT or not _predictable(numbers):
            return False
        return not set(numbers[-8:-1]) <= self._printed_numbers

    @functools.cached_property
    def _printed_letters(self) -> str:
        return words.letters(self._printed)

    @functools.cached_property
    def _printed_numbers(self) -> set[int]:
        return set(_numbers(self._printed))


def _letters(text: str) -> str:
    return words.letters(_MARKUP.sub("", text))


def _numbers(text: str) -> list[int]:
    return [int(number) for number in _NUMBER.findall(_MARKUP.sub(" ", text))]


def _probes(letters: str) -> list[str]:
    return [letters[start:end] for start, end in itertools.pairwise(range(0, len(letters) + 1, PROBE))]


def _tokens(text: str) -> float:
    """Roughly: the models spend a token on each digit, and one on four bytes of anything else."""
    return len(text.encode(errors="replace")) / 4 + 0.75 * len(_DIGIT.findall(text))


def _predictable(numbers: list[int]) -> bool:
    """Whether the numbers repeat or count. Those of a real statement or log do neither, whatever the words do."""
    if len(set(numbers)) <= max(8, len(numbers) // 8):
        return True
    values = np.array(numbers)
    for period in range(1, min(len(values) // 3, 64) + 1):
        steps = values[period:] - values[:-period]
        if np.mean(steps[period:] == steps[:-period]) >= 0.75:
            return True
    return False
