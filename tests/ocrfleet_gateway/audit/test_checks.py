"""What is checked on every page, with or without a text layer."""

import dataclasses

import numpy as np
import pytest

from ocrfleet_gateway import result
from ocrfleet_gateway.audit.checks import audit
from ocrfleet_gateway.audit.doubt import Kind
from ocrfleet_gateway.geometry import Box
from ocrfleet_gateway.pages.facts import INK_GRID, PageFacts, TextLine
from ocrfleet_gateway.reading import Segment

TOP, BOTTOM = Box(100, 100, 900, 300), Box(100, 600, 900, 700)
PARAGRAPH = "Every applicant must sign below and return this sheet to the office before the end of term. " * 3


def scan(*inked, level=50, **facts):
    ink = np.zeros((INK_GRID, INK_GRID), dtype=np.uint8)
    for box in inked:
        ink[box.y1 // 10 : box.y2 // 10, box.x1 // 10 : box.x2 // 10] = level
    return PageFacts(result.Dimensions(dpi=140, width=1190, height=1540), {}, scanned=True, ink=ink.tobytes(), **facts)


def kinds(segments, facts=None, reasons=("stop",)):
    return [doubt.kind for doubt in audit(segments, reasons, facts or scan(TOP))]


def table(*rows):
    return "<table>" + "".join(f"<tr>{''.join(f'<td>{c}</td>' for c in row)}</tr>" for row in rows) + "</table>"


def chart(*columns):
    rows = [(f"Month {number}", *values) for number, values in enumerate(zip(*columns, strict=True))]
    head = "<tr><th>Month</th>" + "<th>2020</th>" * len(columns) + "</tr>"
    return table(*rows).replace("<table>", f"<table>{head}")


@pytest.mark.parametrize(
    ("reason", "kind"),
    [("loop", Kind.loop), ("repetition", Kind.loop), ("length", Kind.truncated), ("abort", Kind.truncated)],
)
def test_a_reading_is_incomplete_when_any_tile_did_not_stop_by_itself(reason, kind):
    (doubt,) = audit([Segment("text", "Hello", TOP)], ["stop", reason], scan(TOP))
    assert (doubt.kind, doubt.incomplete, doubt.worth_rereading) == (kind, True, True)


@pytest.mark.parametrize("segments", [[], [Segment("text", " \n", None)], [Segment("text", "", TOP)]])
def test_an_empty_reading_of_an_inked_page_is_doubted(segments):
    assert kinds(segments) == [Kind.empty]


def test_a_blank_page_may_be_empty_and_a_picture_needs_no_description():
    assert kinds([], scan(blank=True)) == []
    assert kinds([Segment("image", "", TOP)]) == []


def test_ink_that_no_box_covers_is_doubted_by_its_share():
    (doubt,) = audit([Segment("text", "Hello", TOP)], ["stop"], scan(TOP, BOTTOM))
    assert doubt.kind is Kind.uncovered_ink
    assert doubt.weight == pytest.approx(1 / 3, abs=0.05)


def test_with_a_text_layer_only_ink_on_its_lines_is_print():
    ruled = dataclasses.replace(scan(TOP, BOTTOM), scanned=False, text_layer="trusted", lines=(TextLine("Hello", TOP),))
    with_a_formula = dataclasses.replace(ruled, lines=(*ruled.lines, TextLine("x = y", BOTTOM)))
    assert kinds([Segment("text", "Hello", TOP)], ruled) == []
    assert kinds([Segment("text", "Hello", TOP)], with_a_formula) == [Kind.uncovered_ink]


@pytest.mark.parametrize(
    "extra",
    [
        Box(100, 500, 900, 520),
        Box(500, 320, 520, 900),
        Box(0, 0, 60, 1000),
        Box(100, 930, 900, 980),
        Box(400, 500, 440, 540),
    ],
    ids=["a rule", "an upright rule", "a scanner's edge", "a footer", "a blot"],
)
def test_ink_that_is_no_body_text_needs_no_box(extra):
    assert kinds([Segment("text", "Hello", TOP)], scan(TOP, extra)) == []


def test_a_plain_reading_has_no_boxes_to_check():
    assert kinds([Segment("text", "Hello", None)], scan(TOP, BOTTOM)) == []


def test_a_block_read_twice_in_one_place_is_flagged_on_the_copy():
    segments = [Segment("text", PARAGRAPH, TOP), Segment("text", PARAGRAPH, TOP._replace(y2=305))]
    assert [(doubt.kind, doubt.segment) for doubt in audit(segments, ["stop"], scan(TOP))] == [(Kind.duplicated, 1)]


def test_a_block_may_be_printed_in_two_places():
    assert kinds([Segment("text", PARAGRAPH, TOP), Segment("text", PARAGRAPH, BOTTOM)], scan(TOP, BOTTOM)) == []


def test_a_plain_reading_may_repeat_a_label_but_not_a_paragraph():
    assert kinds([Segment("text", "Signature of applicant", None)] * 2) == []
    assert kinds([Segment("text", PARAGRAPH, None)] * 2) == [Kind.duplicated]


@pytest.mark.parametrize(
    "text",
    [
        table("abc", "de", "fgh"),
        table("ab", "cd").removesuffix("</table>"),
        "| a | b |\n|---|---|\n| 1 | 2 | 3 |",
        table("ab", "cd") + "\n" + table("abc", "de"),
    ],
)
def test_a_broken_table_is_doubted(text):
    assert kinds([Segment("table", text, TOP)]) == [Kind.broken_table]


def test_spanning_cells_and_quoted_markup_break_no_table():
    spans = '<table><tr><td colspan="2">a</td><td rowspan="2">b</td></tr><tr><td>c</td><td>d</td></tr></table>'
    assert kinds([Segment("table", spans, TOP), Segment("code", "<table><tr><td>a", BOTTOM)]) == []


@pytest.mark.parametrize(
    "columns",
    [
        (["1", "2.5", "3"], ["1.0", "2,5", "3 %"]),
        ([7, 7, 7, 8], [1, 2, 3, 4]),
        ([5, 5], [5, 1], [2, 5]),
    ],
    ids=["identical columns", "one value three times", "one value in most cells"],
)
def test_a_fabricated_chart_is_flagged_and_not_read_again(columns):
    (doubt,) = audit([Segment("title", "Sales", BOTTOM), Segment("chart", chart(*columns), TOP)], ["stop"], scan(TOP))
    assert (doubt.kind, doubt.segment, doubt.worth_rereading) == (Kind.fabricated_chart, 1, False)


@pytest.mark.parametrize("columns", [([1, 2, 2], [4, 5, 6]), ([3],), (["", "", ""], ["", "", ""]), (["n/a"] * 4,)])
def test_an_ordinary_chart_stands(columns):
    assert kinds([Segment("chart", chart(*columns), TOP)]) == []


def test_a_printed_table_may_repeat_its_values():
    assert kinds([Segment("table", chart([0, 0, 0], [0, 0, 0]), TOP)]) == []
