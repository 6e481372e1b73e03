import itertools
import random
import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_gateway.audit.loops import LoopWatch
from tests.bench.audit_faults import tokens

MAX_TOKENS = 12288
SENTENCE = "The committee reviewed the proposal and asked for further evidence before its next meeting."


def prose(words, seed=0):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices("etaoinshrdlucmfwyp", k=chance.randint(2, 7))) for _ in range(words)) + ".\n"


def repeated(unit, times=None):
    return (unit(count) for count in itertools.islice(itertools.count(1), times))


def layer_of(page):
    return re.sub(r"<[^<>]*>|!\[\w+\]\([\d,]+\)|\\\w+", " ", page)


def cut_after(pieces, *, before="", expected=1000, **options):
    """How many tokens of `pieces` go by until the cut; None if there is none."""
    watch = LoopWatch(expected, **options)
    assert not watch.feed(before)
    stream = itertools.islice((token for piece in pieces for token in tokens(piece)), MAX_TOKENS)
    return next((count for count, token in enumerate(stream) if watch.feed(token)), None)


PROSE_LOOPS = {
    "a sentence": lambda _: f" {SENTENCE}",
    "a word": lambda _: " the",
    "a paragraph": lambda _: prose(120, seed=1),
    "a count": lambda n: f" In {1900 + n} the company opened {3 * n} new offices.",
    "numbered sentences": lambda n: f"{n}. {SENTENCE}\n",
    "citations": lambda n: f"[{n}], ",
    "a bare count": lambda n: f"{n}, ",
    "drifting boxes": lambda n: f"![text](100,{n * n % 900},900,{n * n % 900 + 20}) {SENTENCE}\n",
    "two sentences in any order": lambda n: random.Random(n).choice([f"{SENTENCE} ", prose(20)]),
    "Chinese": lambda _: "委员会审查了该提案，并要求在下次会议之前提供更多证据。",
    "French": lambda n: f"Le conseil a voté {n} 000,50 € de crédits pour l’année écoulée. ",
    "a sentence with maths": lambda _: (
        r"We conclude that the eigenvalue $\lambda_g$ belongs to the ring $\mathbb{Z}$. "
    ),
}

# What pages really repeat, and about as often as a page can.
STRUCTURES = {
    "dot leaders": (lambda n: f"Chapter {n} " + ". " * 45 + f"{7 * n}\n", 45),
    "solid dot leaders": (lambda n: f"Section {n} " + "." * 110 + f" {n}\n", 60),
    "empty cells": (lambda _: "<tr>\n" + "  <td></td>\n" * 16 + "</tr>\n", 40),
    "empty pipe cells": (lambda _: "|   " * 12 + "|\n", 60),
    "table rows": (
        lambda n: f"<tr><td>{n}</td><td>Not applicable to this kind of product</td><td>0.00</td></tr>\n",
        70,
    ),
    "wordy table rows": (lambda _: f"<tr><td>{SENTENCE} {SENTENCE} {SENTENCE}</td><td>Yes</td></tr>\n", 20),
    "pipe rows": (lambda n: f"| {n} | {SENTENCE} | yes |\n", 50),
    "a numbered list": (lambda n: f"{n}. Spare part number {n}\n", 100),
    "lines to write on": (lambda n: f"{n}. Name and address " + "_" * 80 + "\n", 40),
    "a matrix": (lambda _: r"\frac{\partial f}{\partial x} & 0 & 0 & \cdots & 0 \\ ", 30),
    "labelled boxes": (lambda n: f"![text]({n},100,{n + 9},120) Lot {n}\n", 150),
}


@pytest.mark.parametrize("layer", [True, False])
@pytest.mark.parametrize("name", PROSE_LOOPS)
def test_a_loop_in_prose_is_cut_within_400_tokens(name, layer):
    page = prose(300) + PROSE_LOOPS[name](0)
    assert cut_after(repeated(PROSE_LOOPS[name]), before=page, printed=layer_of(page) * layer) <= 400


@pytest.mark.parametrize("layer", [True, False])
@pytest.mark.parametrize("name", STRUCTURES)
def test_what_pages_really_repeat_is_not_cut(name, layer):
    page = "".join(repeated(*STRUCTURES[name]))
    assert cut_after([page], expected=300, printed=layer_of(page) * layer) is None


@pytest.mark.parametrize("patient", [False, True])
@pytest.mark.parametrize(
    "unit", [*(unit for unit, _ in STRUCTURES.values()), lambda _: "\n \n", PROSE_LOOPS["a count"]]
)
def test_anything_that_runs_far_past_the_page_is_cut(unit, patient):
    assert cut_after(repeated(unit), patient=patient) is not None


def test_short_lines_that_the_layer_does_not_have_are_a_loop_and_not_a_list():
    assert cut_after(itertools.repeat("and the\n"), printed=prose(300)) <= 400


def test_a_dense_page_may_hold_more():
    rows = STRUCTURES["table rows"][0]
    assert cut_after(repeated(rows), expected=4000) > 1.5 * cut_after(repeated(rows), expected=500)


def test_a_paragraph_may_come_as_often_as_it_is_printed_and_no_more():
    paragraph = prose(90)
    printed = textwrap.fill(paragraph * 7, 70)
    assert cut_after([paragraph * 7], printed=printed) is None
    assert cut_after(itertools.repeat(paragraph), before=paragraph * 7, printed=printed) <= 400


def test_a_scan_that_repeats_a_paragraph_is_read_whole_with_patience():
    assert cut_after([prose(90) * 7], patient=True) is None


def test_a_scan_of_two_copies_of_a_receipt_is_not_cut():
    assert cut_after([prose(400) * 2]) is None


def test_a_statement_whose_lines_differ_only_in_their_amounts_is_never_cut():
    chance = random.Random(0)
    lines = repeated(lambda n: f"Card payment received with thanks from the customer {chance.randrange(10**5)}\n")
    assert cut_after(lines, expected=100) is None


def test_a_printed_count_is_not_cut():
    page = ", ".join(map(str, range(300)))
    assert cut_after([page], printed=page) is None


@given(st.integers(1, 700))
def test_the_verdict_does_not_depend_on_how_the_stream_is_cut_up(size):
    good = f"![text](1,2,3,4) {prose(200)}"
    for text, loops in [(good, False), (good + f"![text](1,2,3,4) {SENTENCE}\n" * 16, True)]:
        watch = LoopWatch(1000)
        assert any(watch.feed(text[start : start + size]) for start in range(0, len(text), size)) is loops


@given(st.text(min_size=1, max_size=40))
def test_any_text_repeated_without_end_is_cut(unit):
    assert LoopWatch(500).feed(unit * (60_000 // len(unit)))
