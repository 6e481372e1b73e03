import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mistralai.client import models as mistral

from ocrfleet_crds.catalog import Mode
from ocrfleet_gateway import options
from ocrfleet_gateway.grounding import assembler, labels, markdown, markers, tables
from tests.ocrfleet_gateway.grounding import samples
from tests.ocrfleet_gateway.grounding.samples import REPORT, SMALL_TABLE, document, html_table, marked, page


def written(*blocks, **layout):
    return page(marked(*blocks), **layout).markdown


def test_a_block_has_its_label_mistrals_type_and_its_box_in_both_units():
    (block,) = page("![section](113,60,263,75) ## Costs").blocks
    assert (block.type, block.label, block.content, block.generated) == ("title", "section", "## Costs", False)
    assert block.bbox == (113, 60, 263, 75)
    assert (block.top_left_x, block.top_left_y, block.bottom_right_x, block.bottom_right_y) == (134, 92, 311, 115)


@pytest.mark.parametrize(
    ("blocks", "expected"),
    [
        (["text: in the middle of a", "text+: sentence."], "in the middle of a sentence."),
        (["text: well-", "paragraph+: known"], "well-known"),
        (["text: 中文的", "text+: 句子"], "中文的句子"),
        (["list: - one\n- tw", "list+: o", "list+: - three"], "- one\n- tw o\n- three"),
        (["code: ```py\nif a:", "code+: \n    b()\n```"], "```py\nif a:\n    b()\n```"),
        (["text: One", "footnote: Note", "footer: Foot", "text+: two."], "One two.\n\nNote\n\nFoot"),
        (["text: One", "section: Next", "text+: two."], "One\n\n## Next\n\ntwo."),
        (["header: Top", "text+: from the last page."], "Top\n\nfrom the last page."),
        (["text: We need:", "list+: - one\n- two"], "We need:\n- one\n- two"),
        (["text: - one\n- two", "text+: - three"], "- one\n- two\n- three"),
        (["text: on page", "text+: 12. Then"], "on page 12. Then"),
        (["formula: $$a +", "formula+: b$$"], "$$a +\n$$\n\n$$\nb$$"),
        (
            ["table: <table><tr><td>1</td></tr>", "table+: <tr><td>2</td></tr></table>"],
            "<table>\n<tr><td>1</td></tr>\n<tr><td>2</td></tr>\n</table>",
        ),
        (["title: # A long", "title+: # title"], "# A long title"),
    ],
)
def test_continuations_are_joined_and_stay_blocks_of_their_own(blocks, expected):
    result = page(marked(*blocks))
    assert result.markdown == expected
    assert [block.continues for block in result.blocks] == ["+: " in block for block in blocks]


def test_a_table_is_joined_to_its_continuation_if_their_columns_agree():
    first, second = html_table("12", header="ab"), html_table("34", header="ab")
    result = page(marked(f"table: {first}", f"table+: {second}", f"table+: {html_table('567')}"), table_format="html")
    assert [tables.read_table(table.content).rows for table in result.tables] == [
        [["a", "b"], ["1", "2"], ["3", "4"]],
        [["5", "6", "7"]],
    ]
    assert [block.table_id for block in result.blocks] == ["tbl-0.html", "tbl-0.html", "tbl-1.html"]


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ("title: Two\nlines", "# Two lines"),
        ("section: ### Deep", "### Deep"),
        ("code: a = '```'", "````\na = '```'\n````"),
        ("code: ```c\nx;", "```c\nx;\n```"),
        ("code: ```x = f(1)\ny = 2\n```", "```\nx = f(1)\ny = 2\n```"),
        ("text: See\n```\nx", "See\n```\nx\n```"),
        ("formula: E = mc^2", "$$\nE = mc^2\n$$"),
        (r"formula: \[ x \]", "$$\nx\n$$"),
        ("formula: $$x$$ (1)", "$$x$$ (1)"),
        ("formula: ```latex\nx^2\n```", "$$\nx^2\n$$"),
        (f"table: ```html\n{SMALL_TABLE}\n```", SMALL_TABLE),
        ("table: no table at all", "no table at all"),
        ("table: <table><tr><td>cut", "<table>\n<tr><td>cut</td></tr>\n</table>"),
        ("table: <table>\n\n    <tr><td>$a<b$</td></tr></table>", "<table>\n    <tr><td>$a&lt;b$</td></tr></table>"),
    ],
)
def test_markdown_gains_only_the_syntax_that_the_model_left_out(block, expected):
    assert written(block) == expected


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ("image: A [red]\nvan", r"![A \[red\] van](img-0.jpeg)"),
        ("image: ![A van](image_1.png)", "![A van](img-0.jpeg)"),
        ("chart: Sales rise in May", "![Sales rise in May](img-0.jpeg)"),
        (f"chart: Sales\n{SMALL_TABLE}", f"![Sales](img-0.jpeg)\n\n{markdown.CHART_NOTE}\n\n{SMALL_TABLE}"),
        (f"image: {SMALL_TABLE}", f"![](img-0.jpeg)\n\n{markdown.PICTURE_NOTE}\n\n{SMALL_TABLE}"),
    ],
)
def test_generated_text_is_marked_in_the_block_and_in_the_markdown(block, expected):
    result = page(marked(block))
    assert result.markdown == expected
    assert (result.blocks[0].generated, result.blocks[0].type, result.images[0].id) == (True, "image", "img-0.jpeg")
    assert result.blocks[0].rows == ([["Month", "Parcels"], ["May", "4.2"]] if "<table" in block else None)


def test_margins_move_only_on_request_and_footnotes_never():
    text = "![page_number](1,10,9,20) ii\n![header_image](1,1,9,9) A logo\n" + REPORT
    margins = ["ii", "A logo", "Harbour Office", "Printed in Brest", "73"]
    whole, headless, bare = page(text), page(text, extract_header=True), page(text, extract_footer=True)
    assert (whole.header, whole.footer) == (None, None)
    assert [[each in result.markdown for each in margins] for result in (whole, headless, bare)] == [
        [True] * 5,
        [False] * 3 + [True] * 2,
        [True] * 3 + [False] * 2,
    ]
    assert (headless.header, bare.footer) == ("ii\n![A logo](img-0.jpeg)\nHarbour Office", "Printed in Brest\n73")
    assert "Provisional figures." in bare.markdown
    assert len(bare.blocks) == len(whole.blocks)


@pytest.mark.parametrize(("table_format", "suffix", "start"), [("html", "html", "<table>"), ("markdown", "md", "| ")])
def test_tables_move_out_on_request_with_ids_that_count_across_the_document(table_format, suffix, start):
    _, second = document(REPORT, REPORT, table_format=table_format).pages
    assert [table.id for table in second.tables] == [f"tbl-2.{suffix}", f"tbl-3.{suffix}"]
    assert all(f"[{table.id}]({table.id})" in second.markdown for table in second.tables)
    assert all(table.content.startswith(start) and table.format == table_format for table in second.tables)
    assert "Tonnes" not in second.markdown


def test_a_table_in_an_extracted_margin_goes_with_the_margin():
    result = page(marked(f"header: {SMALL_TABLE}"), extract_header=True, table_format="markdown")
    assert (result.header, result.tables) == (SMALL_TABLE, [])


def test_the_picture_limit_counts_across_the_document_and_skips_small_ones():
    text = "![image](0,0,500,10) A rule\n![image](0,0,500,500) A van\n![chart](0,500,500,900) A line"
    pages = document(text, text, image_limit=3, image_min_size=100).pages
    assert [[image.id for image in each.images] for each in pages] == [["img-1.jpeg", "img-2.jpeg"], ["img-4.jpeg"]]
    assert all("A rule" in each.markdown and "A line" in each.markdown for each in pages)


def test_parts_of_a_document_share_no_id():
    layout, segments = options.LayoutOptions(table_format="html"), samples.segments(REPORT)
    ids = []
    for first in (0, 2):
        assemble = assembler.Assembler(layout, first_page_of_part=first).assemble
        for result in (assemble(index, segments, samples.SIZE) for index in (first, first + 1)):
            ids += [each.id for each in (*result.images, *result.tables)]
    assert len(set(ids)) == len(ids) == 16


def test_plain_mode_gives_the_models_markdown_and_no_blocks():
    text = "# Title\n\nText.\n\n![image](image_1.png)\n\n| a | b |\n|---|---|\n| 1 | 2 |\n\n- x\n- y"
    result = page(text, mode=Mode.PLAIN)
    assert (result.markdown, result.blocks, result.images) == (text, [], [])
    assert tables.read_table(page(text, mode=Mode.PLAIN, table_format="html").tables[0].content).rows[1] == ["1", "2"]


def test_a_grounded_reading_with_no_marker_has_blocks_that_say_so():
    (block,) = page("Only text.").blocks
    assert (block.content, block.bbox, block.warnings) == ("Only text.", (0, 0, 1000, 1000), [markers.NO_BOX])


class TestConfidence:
    TEXT = marked(r"title: Sure", r"text: A \$x^2\$ well-known", "text+: guess", f"table: {SMALL_TABLE}")
    ODDS = (("guess", 0.5), ("well", 0.125), ("title", 0.8), ("900", 0.01), ("May", 0.25))

    def scored(self, granularity, **layout):
        return page(self.TEXT, probabilities=dict(self.ODDS), confidence_scores_granularity=granularity, **layout)

    def test_there_are_no_scores_unless_they_are_asked_for_and_the_engine_gave_probabilities(self):
        assert self.scored(None).confidence_scores is None
        assert page(self.TEXT, confidence_scores_granularity="word").confidence_scores is None

    def test_a_pages_score_leaves_the_markers_out(self):
        result = self.scored("page")
        assert result.confidence_scores.minimum_page_confidence_score == pytest.approx(0.125)
        assert (result.confidence_scores.word_confidence_scores, result.blocks[0].confidence_scores) == ([], None)

    def test_a_block_is_scored_on_its_text_and_on_its_label(self):
        title, _, guess, _ = (block.confidence_scores for block in self.scored("block").blocks)
        assert (title.minimum_content_confidence_score, title.block_type_confidence_score) == (1, pytest.approx(0.8))
        assert guess.average_content_confidence_score == pytest.approx(0.5)

    def test_a_word_has_the_geometric_mean_of_its_tokens(self):
        scores = self.scored("word").confidence_scores
        words = {word.text: word.confidence for word in scores.word_confidence_scores}
        assert words == pytest.approx(
            {"Sure": 1, "A": 1, "$x^2$": 1, "well-known": 0.5, "guess": 0.5, "Month": 1, "Parcels": 1, "May": 0.25}
            | {"4.2": 1}
        )
        assert scores.average_page_confidence_score == pytest.approx(math.fsum(words.values()) / len(words))

    def test_the_words_of_an_extracted_table_are_placed_in_the_table(self):
        (table,) = self.scored("word", table_format="markdown").tables
        (may,) = (word for word in table.word_confidence_scores if word.confidence < 1)
        assert (may.text, may.start_index) == ("May", table.content.index("May"))

    def test_words_that_meet_at_a_continuation_are_both_scored(self):
        result = page(marked("text: inter-", "text+: national"), probabilities={}, confidence_scores_granularity="word")
        words = result.confidence_scores.word_confidence_scores
        assert [(word.text, word.start_index) for word in words] == [("inter-", 0), ("national", 6)]


layouts = st.fixed_dictionaries(
    {
        "table_format": st.sampled_from([None, "html", "markdown"]),
        "extract_header": st.booleans(),
        "extract_footer": st.booleans(),
        "mode": st.sampled_from(Mode),
    }
)


@given(samples.soup, layouts)
def test_each_scored_word_stands_at_its_index(text, layout):
    result = page(f"{REPORT}\n{text}", probabilities={}, confidence_scores_granularity="word", **layout)
    places = [(result.markdown, result.confidence_scores.word_confidence_scores)]
    for written_text, words in places + [(table.content, table.word_confidence_scores) for table in result.tables]:
        assert all(written_text.startswith(word.text, word.start_index) for word in words or ())


@given(st.lists(samples.soup, max_size=6), layouts)
def test_no_word_is_lost_from_the_page(noises, layout):
    result = page("".join(f"{noise} ¤{number}¤ " for number, noise in enumerate(noises)), **layout)
    everything = [result.markdown, result.header or "", result.footer or "", *(each.content for each in result.tables)]
    assert set(re.findall("¤([0-9]+)¤", " ".join(everything))) == {str(number) for number in range(len(noises))}


@pytest.mark.parametrize("layout", [{}, {"image_limit": 0, "table_format": "html"}])
def test_mistrals_sdk_knows_every_block(layout):
    every_label = marked(*(f"{label}: x" for label in [*labels.Kind, "figure", "never_seen"]))
    text = f"![image](image_1.png)\n{REPORT}\n{every_label}\n![image]() No box"
    response = document(text, probabilities={}, confidence_scores_granularity="word", **layout)
    (parsed,) = mistral.OCRResponse.model_validate_json(response.model_dump_json()).pages
    assert len(parsed.blocks) == len(response.pages[0].blocks)
    assert not [block for block in parsed.blocks if "Unknown" in type(block).__name__]
    assert len({block.type for block in parsed.blocks}) == 13
