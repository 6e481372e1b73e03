import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_crds.catalog import Mode
from tests.ocrfleet_gateway.export.exporting import chunks
from tests.ocrfleet_gateway.grounding.samples import REPORT, document, html_table, marked, soup

FILLER = "text: " + "Filler sentence. " * 10


def texts(*pages, size=2000, **layout):
    return [chunk["text"] for chunk in chunks(document(*pages, **layout), size)]


def test_chunks_are_cut_at_headings_and_carry_their_path():
    text = marked("title: Book", "section: ## A", "text: a", "section: ### *B*", "text: b", "section: ## C", "text: c")
    assert [(chunk["headings"], chunk["text"]) for chunk in chunks(document(text))] == [
        (["Book", "A"], "# Book\n\n## A\n\na"),
        (["Book", "A", "B"], "### *B*\n\nb"),
        (["Book", "C"], "## C\n\nc"),
    ]


def test_margins_stay_out_footnotes_stay_in_and_generated_text_is_marked():
    (chunk,) = chunks(document(REPORT))
    assert not any(margin in chunk["text"] for margin in ("Harbour Office", "Printed in Brest", "73"))
    assert "Provisional figures." in chunk["text"]
    chart, picture = (chunk["text"][each["start"] : each["end"]] for each in chunk["blocks"] if each["generated"])
    assert chunk["generated"]
    assert "estimates" in chart
    assert "| May | 4.2 |" in chart
    assert picture == "*Picture, described by the model:* A van at a loading dock"


@pytest.mark.parametrize("label", ["text+", "text"])
def test_a_paragraph_is_joined_over_a_page_break_and_cites_both_boxes(label):
    first = "![text](1,800,900,900) It runs over the\n![footnote](1,910,900,920) A note.\n![footer](1,950,9,960) 1"
    (chunk,) = chunks(document(first, f"![header](1,1,9,9) Top\n![{label}](2,50,800,90) page break."))
    assert (chunk["text"], chunk["pages"]) == ("It runs over the page break.\n\nA note.", [0, 1])
    assert [(each["page"], each["bbox"], chunk["text"][each["start"] : each["end"]]) for each in chunk["blocks"]][
        :2
    ] == [
        (0, [1, 800, 900, 900], "It runs over the"),
        (1, [2, 50, 800, 90], "page break."),
    ]


def test_a_paragraph_is_joined_past_a_page_that_is_all_figure_and_so_is_a_footnote():
    pages = marked("text: One"), marked("image: A van"), marked("text+: two.", "footnote: A")
    assert texts(*pages, marked("text: New.", "footnote+: note.")) == [
        "One two.\n\n*Picture, described by the model:* A van\n\nA note.\n\nNew."
    ]


@pytest.mark.parametrize(
    ("before", "glue", "after"),
    [
        ("港口的年度报告" * 7, "", "已经完成。"),
        ("تقرير الميناء " * 4 + "في", " ", "السنة."),
        ("港口的年度报告" * 7 + "。", "\n\n", "新的段落。"),
        ("二〇二四年五月", "\n\n", "新的段落。"),
    ],
)
def test_an_unmarked_paragraph_is_joined_in_a_script_without_capitals(before, glue, after):
    assert texts(marked(f"text: {before}"), marked(f"text: {after}")) == [before + glue + after]


def test_a_heading_that_shares_its_block_with_other_text_still_sets_the_path():
    text = marked("title: # Book\n## A\n\nFirst.", "text: End.\n\n## B\n\nSecond.", "text: # of vans: 5")
    assert [(chunk["headings"], chunk["text"]) for chunk in chunks(document(text))] == [
        (["Book", "A"], "# Book\n\n## A\n\nFirst.\n\nEnd."),
        (["Book", "B"], "## B\n\nSecond.\n\n# of vans: 5"),
    ]


@pytest.mark.parametrize("layout", [{}, {"include_blocks": False, "table_format": "markdown"}])
def test_every_part_of_a_chart_says_that_it_is_generated(layout):
    data = html_table(*["12"] * 40, header=["Parcels sent by rail (thousands)", "Parcels sent by barge (thousands)"])
    chart = marked("chart: " + data.replace("<table>", "<table><caption>Sales</caption>"))
    found = chunks(document(chart, **layout), 200)
    assert all(chunk["generated"] and len(chunk["text"]) <= 200 for chunk in found)
    assert found[0]["text"].startswith("*Chart, described by the model:* Sales")
    assert sum(chunk["text"].count("| 1 | 2 |") for chunk in found if "estimates" in chunk["text"]) == 40


def test_nothing_is_joined_over_a_page_that_failed_or_was_not_read():
    response = document(marked("text: Before the"), None, marked("text+: after."))
    assert [(chunk["text"], chunk["failed"]) for chunk in chunks(response)] == [
        ("Before the", False),
        ("[Page 2 could not be read in full. No engine answered.]", True),
        ("after.", False),
    ]
    del response.pages[1]
    assert chunks(response)[0]["text"] == "Before the\n\nafter."


@pytest.mark.parametrize(("label", "header"), [("table+", None), ("table+", "ab"), ("table", "ab"), ("table", None)])
def test_a_table_is_joined_over_a_page_break(label, header):
    pages = f"![table](0,500,900,950) {html_table('12', header='ab')}", f"![{label}](0,50,900,300) "
    assert texts(pages[0], pages[1] + html_table("34", header=header)) == [
        "| a | b |\n| --- | --- |\n| 1 | 2 |\n| 3 | 4 |"
    ]


def test_a_table_with_another_header_on_the_next_page_is_another_table():
    pages = (html_table("12", header=header) for header in ("ab", "cd"))
    assert texts(*pages, mode=Mode.PLAIN)[0].count("---") == 4


def test_a_long_table_is_split_by_rows_under_its_header_and_each_part_cites_its_own_page():
    rows = [(f"port {number}", number) for number in range(60)]
    pages = [marked(f"table+: {html_table(*part, header=['Port', 'Tonnes'])}") for part in (rows[:30], rows[30:])]
    found = chunks(document(*pages), 200)
    assert all(chunk["text"].startswith("| Port | Tonnes |\n| --- | --- |\n") for chunk in found)
    assert [line for chunk in found for line in chunk["text"].splitlines()[2:]] == [f"| {a} | {b} |" for a, b in rows]
    assert (found[0]["pages"], found[-1]["pages"]) == ([0], [1])


def test_long_code_is_fenced_in_each_chunk():
    found = texts(marked("code: ```py\n" + "if a:\n    b()\n" * 40 + "```"), size=200)
    assert len(found) > 1
    assert all(text.startswith("```py\n") and text.endswith("\n```") for text in found)
    assert sum(text.count("\n    b()") for text in found) == 40


@pytest.mark.parametrize("layout", [{}, {"include_blocks": False}])
def test_a_caption_stays_with_its_own_figure(layout):
    picture = ("image: A van at the dock", "caption: Figure 1: The van that we bought in the spring")
    table = (
        "caption: Table 1: What it carried in the first year of its work, by month",
        f"table: {html_table('12', '34')}",
    )
    found = texts(marked(FILLER, *picture, *table), size=200, **layout)
    assert [("van at" in text, "Figure 1" in text, "Table 1" in text, "| 3 |" in text) for text in found] == [
        (False, False, False, False),
        (True, True, False, False),
        (False, False, True, True),
    ]


@pytest.mark.parametrize("rows", range(14, 22))
def test_a_caption_below_a_long_table_is_never_left_alone(rows):
    last = texts(marked(f"table: {html_table(*['ab'] * rows)}", "caption: Table 2: Letters, in two columns"), size=200)[
        -1
    ]
    assert last.endswith("| a | b |\n\nTable 2: Letters, in two columns")


@st.composite
def bodies(draw):
    """Pages of blocks in which every word is different, and the body's words in order."""
    words = (f"w{number}w" for number in itertools.count())
    pages, body, previous = [], [], None
    for _ in range(draw(st.integers(1, 3))):
        blocks = ["header: Running head"]
        kinds = ["text", "text", "title", "section", "list", "code", "formula", "table", "chart", "image", "caption"]
        drawn = draw(st.lists(st.sampled_from([*kinds, "footnote", "new_kind"]), min_size=1, max_size=6))
        # A paragraph that ran on past a footnote would come before it, which has its own test.
        finished = ("text", "new_kind") if "footnote" in drawn else ("text",)
        for kind in drawn:
            own = list(itertools.islice(words, 2 * draw(st.integers(1, 50))))
            if kind in ("table", "chart"):
                text = html_table(*zip(own[::2], own[1::2], strict=True), header=["Left", "Right"])
            else:
                text = draw(st.sampled_from([" ", ". ", "\n", "\n\n"])).join(own)
            blocks.append(f"{kind}{'+' * (kind == previous and draw(st.booleans()))}: {text}{'.' * (kind in finished)}")
            body, previous = body + own, kind
        pages.append(marked(*blocks, "page_number: 7"))
    return pages, body


@given(bodies(), st.integers(200, 900), st.sampled_from([None, "html", "markdown"]), st.booleans())
def test_every_word_of_the_body_is_in_the_chunks_once_and_in_order(generated, size, table_format, include_blocks):
    pages, body = generated
    margins = {"extract_header": True, "extract_footer": True}
    found = chunks(document(*pages, table_format=table_format, include_blocks=include_blocks, **margins), size)
    assert [word for chunk in found for word in re.findall(r"w[0-9]+w", chunk["text"])] == body
    assert all(0 < len(chunk["text"]) <= size and "Running head" not in chunk["text"] for chunk in found)


@given(st.lists(soup, max_size=8), st.integers(0, 500))
def test_any_text_fits_the_size_and_is_cited(noises, length):
    for chunk in chunks(document(("x" * length).join(noises)), 200):
        assert 0 < len(chunk["text"]) <= 200
        assert (chunk["blocks"][0]["start"], chunk["blocks"][-1]["end"]) == (0, len(chunk["text"]))
