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
CHUNK = 96
# Letters in a probe: about three words, which seldom come back by chance.
PROBE = 16
# A chunk says nothing new when this share of its probes was seen before.
STALE_SHARE = 0.6
# How many letters back a probe is looked for. It bounds the cost of a chunk.
MEMORY = 8000
# Leaves room under 400 real tokens for a chunk at each end and for the error of `_tokens`.
PROSE_TOKENS = 200
# The end of the stream that a verdict rests on: about PROSE_TOKENS of prose.
JUDGED_CHUNKS = 8
# A full page of empty cells (40 rows of 20) takes nearly 5,000 tokens, however little text it has.
STRUCTURE_TOKENS = 5000
PATIENT_TOKENS = 7000
# `expected_tokens` is rough, so a reading may be this many times as long.
OVERRUN = 2
# Repeated lines with fewer letters than this are the labels of a list or form, not prose.
PROSE_LINE_LETTERS = 32
# Words make up more of prose than this, and less of formulas, leaders and lines to write on.
PROSE_SHARE = 0.35
# The layer has run out of copies when this share of the probes has.
SPENT_SHARE = 0.9
# Rulers and axes count along one line too, but not this far.
LONGEST_COUNT = 48
# So few different numbers are part of what is repeated.
FEW_NUMBERS = 8

_MARKER = re.compile(r"!\[[\w+ ]{1,24}\]\([\d, ]{1,24}\)")
_MARKUP = re.compile(rf"{_MARKER.pattern}|</?[a-z]{{1,8}}(?: [^<>]{{0,60}})?>|&\w{{2,6}};")
_OPEN_MARKUP = re.compile(r"(?:(?:<|!\[)[^<>)]{0,60}|!)\Z")
_TABLE = re.compile(r"</?t[dhr]\b|\n\||\|\n")
_WORD = re.compile(r"(?<![\\\w])[^\W_]{2,}")
_NUMBER = re.compile(r"[0-9]{1,15}")
_OWN_TOKEN = re.compile(r"\d|[^\w\s]+")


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
        self._letters = self._digits = ""
        self._tokens = 0.0
        self._stale_tokens = 0.0
        self._stale: collections.deque[str] = collections.deque(maxlen=4 * JUDGED_CHUNKS)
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
        text = _MARKUP.sub(" ", chunk)
        letters, tokens = words.letters(text), _tokens(chunk)
        self._digits += "".join(_NUMBER.findall(text))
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
        overrun = self._tokens > self._capacity
        if overrun and self._stale_tokens > (PATIENT_TOKENS if self._patient else STRUCTURE_TOKENS):
            return self._numbers_follow("".join(self._stale))
        if self._patient:
            return False
        stretch = "".join(list(self._stale)[-JUDGED_CHUNKS:])
        if _TABLE.search(stretch):
            return overrun and self._repeats(stretch, by_default=False)
        return self._counts_on(stretch) or self._repeats(stretch, by_default=self._is_prose(stretch))

    def _seen(self, letters: str, *, times: int) -> bool:
        """Whether most of these letters are in the reading that often."""
        since = max(0, len(self._letters) - MEMORY)
        probes = _probes(letters)
        possible = len(probes)
        for probe in probes:
            possible -= self._letters.count(probe, since) < times
            if possible < STALE_SHARE * len(probes):
                return False
        return bool(probes)

    def _repeats(self, stretch: str, *, by_default: bool) -> bool:
        """Whether the stretch came more often than the layer prints it. Where it does not, `by_default` rules."""
        letters = _letters(stretch)
        printed = {probe: self._printed_letters.count(probe) for probe in _probes(letters)} if self._printed else {}
        if sum(map(bool, printed.values())) >= STALE_SHARE * len(printed) > 0:
            spent = sum(
                self._letters.count(probe) - times >= letters.count(probe) / 2 for probe, times in printed.items()
            )
            looping = spent >= SPENT_SHARE * len(printed)
        else:
            # Two copies on a page are common (a receipt, a ticket), so it takes a third.
            looping = by_default and self._seen(self._letters[-4 * PROBE :], times=3)
        return looping and self._numbers_follow(stretch)

    def _is_prose(self, stretch: str) -> bool:
        text = _MARKUP.sub("", stretch)
        lines = [sum(map(len, _WORD.findall(line))) for line in text.splitlines() if line.strip()]
        if sum(lines) <= PROSE_SHARE * len(text):
            return False
        # Short lines may be a list, unless there is a layer and it has no such list.
        return bool(self._printed) or statistics.mean(lines) >= PROSE_LINE_LETTERS

    def _counts_on(self, stretch: str) -> bool:
        """Numbers that count or repeat along one line, as in `[14], [15], [16]`, outside a matrix."""
        line = stretch.rpartition("\n")[2]
        numbers = _NUMBER.findall(_MARKUP.sub(" ", line))
        if len(numbers) < LONGEST_COUNT or "&" in line or not _in_steps(numbers):
            return False
        return "".join(numbers[-LONGEST_COUNT:]) not in self._printed_digits

    def _numbers_follow(self, stretch: str) -> bool:
        """Whether the numbers repeat or count. Those of a real statement or log do neither, whatever its words do."""
        numbers = _NUMBER.findall(_MARKUP.sub(" ", stretch))
        if len(set(numbers)) <= FEW_NUMBERS or _in_steps(numbers):
            return True
        return self._digits[-MEMORY:].count(self._digits[-2 * PROBE :]) > 1

    @functools.cached_property
    def _printed_letters(self) -> str:
        return words.letters(self._printed)

    @functools.cached_property
    def _printed_digits(self) -> str:
        return "".join(_NUMBER.findall(self._printed))


def _letters(text: str) -> str:
    return words.letters(_MARKUP.sub("", text))


def _probes(letters: str) -> list[str]:
    return [letters[start:end] for start, end in itertools.pairwise(range(0, len(letters) + 1, PROBE))]


def _tokens(text: str) -> float:
    """Roughly: a token for each digit and each run of punctuation, and one for four bytes of anything else."""
    return len(text.encode(errors="replace")) / 4 + 0.75 * len(_OWN_TOKEN.findall(text))


def _in_steps(numbers: list[str]) -> bool:
    """Whether each number is a fixed step (or none) from the one a fixed distance before it."""
    values = np.array(numbers, dtype=np.int64)
    for period in range(1, min(len(values) // 3, 64) + 1):
        steps = values[period:] - values[:-period]
        if np.count_nonzero(steps[period:] == steps[:-period]) >= 0.75 * (len(steps) - period):
            return True
    return False
