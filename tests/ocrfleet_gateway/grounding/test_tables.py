import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_gateway.grounding import table_writer, tables
from tests.ocrfleet_gateway.grounding.samples import REPORT, SMALL_TABLE, html_table, soup


def test_spans_are_resolved():
    grid = tables.read_table(REPORT[REPORT.index("![table]") :])
    assert grid.rows == [["Port", "Tonnes", "Tonnes"], ["Port", "In", "Out"], ["Brest", "-12.5", "=1+1"]]
    assert (grid.header_rows, grid.broken) == (2, False)
    assert [(row, column) for row, column, _ in grid.placed()][:4] == [(0, 0), (0, 1), (1, 1), (1, 2)]


def test_a_span_in_the_last_column_and_one_past_the_last_row_are_whole():
    grid = tables.read_table("<table><tr><td>a</td><td rowspan='9'>b</td></tr><tr><td>c</td></tr></table>")
    assert (grid.rows, grid.header_rows, grid.broken) == ([["a", "b"], ["c", "b"]], 0, False)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<b>Net</b>\n   sales", "Net sales"),
        ("one<br/>two", "one\ntwo"),
        ("10<sup>3</sup> m<sup>-2</sup> CO<sub>2</sub> 5<sup>a,b</sup> 1<sup>st</sup>", "10³ m⁻² CO₂ 5^(a,b) 1st"),
        ("p<0.05, $a<b$ and c>d, List<String>", "p<0.05, $a<b$ and c>d, List<String>"),
        ("R&amp;D &lt;b&gt; a&copy=1", "R&D <b> a&copy=1"),
        (r"\$5", "$5"),
        ("out <table><tr><td>in</td><td>side</td></tr></table> after", "out\nin side\nafter"),
    ],
)
def test_a_cell_is_the_text_that_a_person_reads(markup, text):
    assert tables.read_table(html_table([markup, "next"])).rows == [[text, "next"]]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup><b>3</b></sup>", "10³"), ('10<sup class="a">3</sup>', "10³"), ("2<sup>ème</sup>", "2ème"),
        ("$-12.5$", "-12.5"), (r"$12\%$", "12%"), (r"12\%", "12%"), (r"$x\%$", r"$x\%$"),
    ],
)  # fmt: skip
def test_a_number_in_a_cell_keeps_its_value(markup, text):
    assert tables.read_table(f"<table><tr><td>{markup}</td></tr></table>").rows == [[text]]


def test_end_tags_may_be_left_out_and_tags_may_be_capitals():
    grid = tables.read_table("<TABLE border=1><TR><TD></TD><TH>b<TR><TH>c<TD>d</TABLE>")
    assert (grid.rows, grid.header_rows, grid.broken) == ([["", "b"], ["c", "d"]], 1, False)


@pytest.mark.parametrize("end", ["<", "</t", "</td><td ", "</td><td cols", '</td><td rowspan=2 style="text-align: le'])
def test_a_table_that_was_cut_off_is_unclosed_and_keeps_its_cells(end):
    grid = tables.read_table(f"<table><tr><td>a</td><td>b</td></tr><tr><td>c</td><td>d{end}")
    assert (grid.rows, grid.unclosed, grid.ragged) == ([["a", "b"], ["c", "d"]], True, False)


@pytest.mark.parametrize("text", ["$s<t + 1$ for all s", "dose <tmax in adults", "see <table 4 of the annex"])
def test_the_last_cell_of_an_unclosed_table_is_not_taken_for_a_cut_tag(text):
    assert tables.read_table(f"<table><tr><td>{text}").rows == [[text]]


def test_a_caption_in_angle_brackets_is_no_tag():
    caption, table = tables.split('<Table 1>\n<table border><tr><td colspan=2">As in <table 2></td></tr></table>')
    assert (caption, table.grid.rows, table.grid.broken) == ("<Table 1>", [["As in <table 2>"] * 2], False)
    assert tables.read_table("<Table 1> | b\n--|--\nc | d").rows == [["<Table 1>", "b"], ["c", "d"]]


def test_an_unclosed_table_does_not_swallow_the_next():
    first, prose, second = tables.split(f"<table><tr><td>a</td></tr>\n\nBetween\n\n{SMALL_TABLE}")
    assert (first.grid.rows, first.grid.unclosed, prose, second.source) == ([["a"]], True, "Between", SMALL_TABLE)


def test_short_rows_are_filled_and_make_the_table_ragged():
    grid = tables.read_table(html_table("abc", "d"))
    assert (grid.rows, grid.ragged) == ([["a", "b", "c"], ["d", "", ""]], True)


def test_text_in_and_around_a_table_is_kept():
    before, table, after = tables.split("Costs\n<table><caption>By year</caption><tr><td>1</td></tr></table>\nSource")
    assert (before, table.grid.caption, after) == ("Costs", "By year", "Source")


@pytest.mark.parametrize(
    "source",
    [
        "| Set | Size |\n|:--|--:|\n| a\\|b | $|x|$ |\n| **c** | |",
        "Set | Size\n--- | ---\na\\|b | $|x|$\n**c** | |",
    ],
)
def test_markdown_tables_are_read(source):
    grid = tables.read_table(f"Either a | b\n{source}\nAfter")
    assert (grid.rows, grid.header_rows, grid.broken) == ([["Set", "Size"], ["a|b", "$|x|$"], ["c", ""]], 1, False)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "prose",
        "Use the <table> tag.",
        "|x| = 1\n|y| = 2",
        f"`{SMALL_TABLE}`",
        f"```\n{SMALL_TABLE}\n```",
        "a|b\n---",
    ],
)
def test_other_text_is_no_table(text):
    assert tables.read_table(text) is None


@pytest.mark.parametrize(
    "source",
    [
        "<table><tr><td colspan=1000000000 rowspan=1000000000>x</td></tr><tr><td>y</td></tr></table>",
        "<table>" + "<tr><td colspan=250 rowspan=9999>x</td></tr>" * 2000 + "</table>",
        f"<table><tr><td colspan=250>{'x' * 100_000}</td></tr></table>",
        "<table><tr>" + "<td>x</td>" * 3000 + "</tr>" + "<tr><td>y</td></tr>" * 3000 + "</table>",
    ],
    ids=["a billion", "many wide spans", "a long text repeated", "one wide row"],
)
def test_impossible_spans_lose_no_text_and_take_no_room(source):
    grid = tables.read_table(source)
    texts = [text for row in grid.rows for text in row]
    assert grid.ragged
    assert sum(len(text) + 1 for text in texts) < len(source)
    assert "".join(texts).count("x") >= source.count("x")


def test_a_long_label_may_span_many_short_rows():
    label = "Provisions that apply to every one of the rows beside this cell. " * 4
    source = f"<table><tr><td rowspan=80>{label}</td><td>0</td></tr>{'<tr><td>1</td></tr>' * 79}</table>"
    assert tables.read_table(source).rows[-1] == [label.strip(), "1"]


def test_markdown_repeats_spans_and_merges_stacked_headers():
    grid = tables.read_table(REPORT[REPORT.index("![table]") :].replace("Brest", "a|b<br>&lt;i&gt;"))
    assert table_writer.to_markdown(grid).splitlines() == [
        "| Port | Tonnes / In | Tonnes / Out |",
        "| --- | --- | --- |",
        "| a\\|b<br>&lt;i> | -12.5 | =1+1 |",
    ]


cell_texts = st.text("ab1 |<>&;$*é", max_size=6).map(lambda text: " ".join(text.split()))


@given(st.integers(1, 4).flatmap(lambda n: st.lists(st.lists(cell_texts, min_size=n, max_size=n), min_size=1)))
def test_cells_come_back_from_both_notations_as_they_went_in(rows):
    escaped = [[text.replace("&", "&amp;").replace("<", "&lt;") for text in row] for row in rows]
    grid = tables.read_table(html_table(*escaped[1:], header=escaped[0]))
    assert grid.rows == rows
    assert tables.read_table(table_writer.to_html(grid)).rows == rows
    assert tables.read_table(table_writer.to_markdown(grid)).rows == rows


@given(soup)
def test_any_table_has_rows_of_one_length_and_each_cell_in_its_place(text):
    if grid := tables.read_table(f"<table><tr><td>{text}"):
        assert {len(row) for row in grid.rows} == {grid.width}
        assert all(row + cell.rowspan <= len(grid.rows) for row, _, cell in grid.placed())
        assert all(column + cell.colspan <= grid.width for _, column, cell in grid.placed())
