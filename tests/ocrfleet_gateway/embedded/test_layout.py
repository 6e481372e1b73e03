"""Layout and wording of the embedded engine's answer, from lines placed by hand: no OCR runs here."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from ocrfleet_crds import catalog
from ocrfleet_gateway import reading
from ocrfleet_gateway.embedded import answer, layout
from ocrfleet_gateway.embedded.lines import Line, Rect, Word
from ocrfleet_gateway.grounding import parser

WIDTH, HEIGHT, SIZE, LEADING = 1000, 1400, 20, 26


def line(text, left, top, *, width=None, size=SIZE, stroke=2, sideways=False):
    rect = Rect(left, top, left + (width or len(text) * size / 2), top + size)
    return Line(tuple(Word(word, 0.9) for word in text.split()), rect, rect, size, stroke, sideways)


def column(name, left, top, *, count=4, width=380, end="."):
    texts = [f"{name} line {number} of some running text" for number in range(count)]
    texts[0], texts[-1] = texts[0].capitalize(), texts[-1] + end
    return [line(text, left, top + LEADING * number, width=width) for number, text in enumerate(texts)]


def table(rows, top, lefts=(100, 560, 800)):
    return [
        line(text, left, top + 34 * number)
        for number, row in enumerate(rows)
        for text, left in zip(row, lefts, strict=False)
        if text
    ]


def read(*groups, pictures=None):
    blocks = layout.blocks([line for group in groups for line in group], HEIGHT, pictures or {})
    text = "".join(word.text for word in answer.grounding(blocks, WIDTH, HEIGHT))
    return parser.parse(reading.Completion(text, "stop"), catalog.Mode.GROUNDING)


def openings(segments):
    return [segment.label if segment.label in ("table", "image") else segment.text.split()[0] for segment in segments]


def test_columns_are_read_one_after_the_other_between_full_width_blocks():
    wide = {"width": 800, "count": 2}
    segments = read(
        column("above", 100, 200, **wide),
        column("right", 520, 300),
        column("left", 100, 300),
        column("below", 100, 460, **wide),
    )
    assert openings(segments) == ["Above", "Left", "Right", "Below"]


def test_three_columns_are_parted_by_gutters_of_one_em():
    segments = read(*(column(name, 100 + 270 * n, 300, width=250) for n, name in enumerate(["one", "two", "three"])))
    assert openings(segments) == ["One", "Two", "Three"]


def test_a_sentence_that_runs_into_the_next_column_is_marked_as_continuing():
    rest = [line(f"and more of the same sentence {n}", 520, 300 + LEADING * n, width=380) for n in range(4)]
    assert [segment.continues for segment in read(column("left", 100, 300, end=""), rest)] == [False, True]


def test_a_table_under_columns_is_not_cut_by_their_gutter():
    rows = [("Route", "Trips", "Share"), ("North", "12", "40%"), ("South", "18", "60%")]
    segments = read(column("left", 100, 300), column("right", 520, 300), table(rows, 480))
    assert openings(segments) == ["Left", "Right", "table"]
    assert "<tr><td>South</td><td>18</td><td>60%</td></tr>" in segments[-1].text.splitlines()


def test_long_labels_beside_figures_are_a_table_and_not_two_columns():
    rows = [(f"payments made to the suppliers of part {n}", f"{n}00") for n in range(1, 6)]
    (segment,) = read(table(rows, 300))
    assert "<tr><td>payments made to the suppliers of part 3</td><td>300</td></tr>" in segment.text.splitlines()


def test_an_empty_cell_keeps_the_figures_beside_it_in_their_columns():
    (segment,) = read(table([("Item", "2024", "2025"), ("Rent", "", "7"), ("Fuel", "3", "")], 300))
    assert segment.text.splitlines()[1:4] == [
        "<tr><th>Item</th><th>2024</th><th>2025</th></tr>",
        "<tr><td>Rent</td><td></td><td>7</td></tr>",
        "<tr><td>Fuel</td><td>3</td><td></td></tr>",
    ]


def test_titles_margins_and_stamps_are_labelled():
    segments = read(
        [line("Harbour Board", 100, 50), line("Annual report", 100, 180, size=40), line("Costs", 100, 260, stroke=3)],
        column("body", 100, 300),
        [
            line("Received in May", 20, 600, sideways=True),
            line("Not for sale", 100, 1330),
            line("Page 3 of 9", 800, 1330),
        ],
    )
    labels = ["header", "title", "section", "text", "aside_text", "footer", "page_number"]
    assert [segment.label for segment in segments] == labels
    assert [segment.text for segment in segments[1:3]] == ["# Annual report", "## Costs"]


@pytest.mark.parametrize("note", ["1 Excludes the winter months.", "* Estimated", "Pay within thirty days."])
def test_a_footnote_or_a_last_sentence_is_not_a_footer(note):
    assert read(column("body", 100, 300), [line(note, 100, 1330)])[-1].label == "text"


def test_bullets_apart_from_their_items_make_a_list_and_not_a_table():
    segments = read(table([("•", "Apples"), ("•", "Pears"), ("3.", "Plums")], 300, lefts=(100, 140)))
    assert [(segment.label, segment.text) for segment in segments] == [
        ("list", "- Apples"),
        ("list", "- Pears"),
        ("list", "3. Plums"),
    ]


def test_a_word_broken_at_the_end_of_a_line_is_joined():
    texts = ["The last ship-", "ment reached North-", "West harbour."]
    (segment,) = read([line(text, 100, 300 + LEADING * n, width=200) for n, text in enumerate(texts)])
    assert segment.text == "The last shipment reached North-West harbour."


def test_a_picture_comes_before_its_caption_and_keeps_its_print():
    label = line("2025", 300, 560)
    pictures = {Rect(100, 420, 480, 580): [label]}
    segments = read(column("body", 100, 300), [label, line("Figure 1. Sales", 100, 620)], pictures=pictures)
    assert openings(segments) == ["Body", "image", "2025", "Figure"]


PIECES = [*"#>-+*_`~$&<[]()!\\|=:.1a ", "![table](1,2,3,4)", "<b>", "&amp;", "</think>", "```", "---", "$x$", "1."]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_print_that_looks_like_markup_stays_text(printed):
    (segment,) = read([line(printed, 100, 300)])
    rendered = (
        MarkdownIt("js-default", {"html": True})
        .use(dollarmath_plugin, allow_space=False, allow_digits=False)
        .render(segment.text)
    )
    words = printed.split()
    if segment.label == "list":
        words, rendered = words[1:], re.sub(r"\A<[ou]l.*\n<li>(.*)</li>\n</[ou]l>", r"<p>\1</p>", rendered)
    assert rendered == f"<p>{html.escape(' '.join(words), quote=False)}</p>\n"


def test_markup_in_a_cell_stays_in_the_cell():
    (segment,) = read(table([("</td>![text](1,2,3,4)", "1"), ("b", "2")], 300))
    cells = re.findall("<td>(.*?)</td>", segment.text)
    assert [html.unescape(cell) for cell in cells] == ["</td>![text](1,2,3,4)", "1", "b", "2"]


@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.integers(0, 52), st.integers(1, 400), st.integers(8, 40), st.booleans()),
        max_size=60,
    )
)
def test_every_line_is_written_exactly_once_wherever_it_stands(places):
    lines = [
        line(f"{'word' if lower else 'Word'}{n}x", 15 * x, LEADING * y, width=width, size=size)
        for n, (x, y, width, size, lower) in enumerate(places)
    ]
    segments = read(lines)
    written = re.findall(r"ord(\d+)x", " ".join(segment.text for segment in segments))
    assert sorted(map(int, written)) == list(range(len(lines)))
    assert not any(segment.warnings for segment in segments)
