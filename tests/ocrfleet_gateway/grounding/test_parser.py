import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_crds.catalog import Mode
from ocrfleet_gateway.grounding import labels, markers
from tests.ocrfleet_gateway.grounding.samples import SMALL_TABLE, segments, soup

BOX = "(1,2,30,40)"


def read(text, *arguments, **given):
    return [(segment.label, segment.text) for segment in segments(text, *arguments, **given)]


def test_a_block_starts_on_its_markers_line_or_the_next_and_runs_to_the_next_marker():
    first, second = segments("![section](112,80,390,98) ## Costs\n![text+](1, 2, 30, 40)\nOne.\n\nTwo.\n")
    assert (first.label, first.text, first.box, first.continues) == ("section", "## Costs", (112, 80, 390, 98), False)
    assert (second.label, second.text, second.box, second.continues) == ("text", "One.\n\nTwo.", (1, 2, 30, 40), True)
    assert first.warnings == second.warnings == ()


def test_text_before_the_first_marker_is_kept_without_a_box():
    first, second = segments(f"Dear Ada,\n![text]{BOX} Thanks.")
    assert (first.text, first.box, first.warnings) == ("Dear Ada,", None, (markers.NO_BOX,))
    assert second.text == "Thanks."


def test_two_markers_on_a_line_are_two_blocks():
    assert read(f"![header]{BOX} Report ![page_number]{BOX} 3") == [("header", "Report"), ("page_number", "3")]
    assert read(f"![image]{BOX}![caption]{BOX} A van") == [("image", ""), ("caption", "A van")]


@pytest.mark.parametrize(
    ("written", "box"),
    [
        ("300,400,100,200", (100, 200, 300, 400)),
        ("900,-5,1200,1001", (900, 0, 1000, 1000)),
        ("50,60,50,60", (50, 60, 51, 61)),
        ("1500,1500,99999999999999999999,2000", (999, 999, 1000, 1000)),
    ],
)
def test_a_bad_box_is_repaired_and_says_so(written, box):
    (segment,) = segments(f"![text]({written}) Kept")
    assert (segment.text, segment.box, segment.warnings) == ("Kept", box, (markers.REPAIRED_BOX,))


@pytest.mark.parametrize("written", ["", "1,2,3", "1,2,3,4,5", ",,,"])
def test_a_marker_without_four_numbers_keeps_its_label_and_text(written):
    (segment,) = segments(f"![footnote]({written}) Kept")
    assert (segment.label, segment.text, segment.box) == ("footnote", "Kept", None)


@pytest.mark.parametrize("length", range(1, len(f"![text+]{BOX}")))
def test_a_marker_cut_off_by_the_token_limit_leaves_no_trace(length):
    cut = f"![text+]{BOX}"[:length]
    assert read(f"![text]{BOX} Stop!\n{cut}", finish_reason="length") == [("text", "Stop!")]


@pytest.mark.parametrize(
    "text",
    [
        f"</think>\n\n![text]{BOX} Hello",
        f"<think>\n\n</think>\n\n![text]{BOX} Hello",
        f"</think>![text]{BOX} Hello</think>",
        f"![text]{BOX} </think> Hello\n</think>\n",
        "</think>\nHello",
    ],
)
def test_a_stray_thinking_tag_is_dropped(text):
    assert read(text) == [("text", "Hello")]


def test_a_thinking_tag_that_the_page_prints_is_kept():
    assert read(f"![text]{BOX} The model ends with </think> and answers.")[0][1].count("</think>") == 1
    assert read(f"![code]{BOX}\n<think>\nhm\n</think>\nyes") == [("code", "<think>\nhm\n</think>\nyes")]
    assert read(f"![code]{BOX}\n<think>\nhm\n</think>") == [("code", "<think>\nhm\n</think>")]


@pytest.mark.parametrize(
    "source",
    [
        f"```markdown\n![text]{BOX} quoted\n```",
        f"~~~\n![image]{BOX}\n![table]{BOX}\n~~~",
        f"````\n```\n![text]{BOX}\n```\n````",
        f"```\n![code]{BOX} x = 1\n```",
        f'print("![text]{BOX}")',
    ],
)
@pytest.mark.parametrize("gap", [" ", "\n"])
def test_what_looks_like_a_marker_in_code_is_code(source, gap):
    assert read(f"![code]{BOX}{gap}{source}\n![text]{BOX} After") == [("code", source), ("text", "After")]


def test_a_marker_in_backticks_is_text():
    assert read(f"![text]{BOX} Write `![title]{BOX}` first.") == [("text", f"Write `![title]{BOX}` first.")]


@pytest.mark.parametrize("later", ["```\nb = 2\n```", "```python\nb = 2\n```", "b = 2\n```", "b = 2"])
def test_a_fence_that_is_never_closed_hides_no_marker(later):
    found = read(f"![code]{BOX}\n```\na = 1\n![text]{BOX} Between\n![code+]{BOX}\n{later}")
    assert found == [("code", "```\na = 1"), ("text", "Between"), ("code", later)]


def test_code_keeps_the_indentation_of_its_first_line():
    assert read(f"![code]{BOX}\n    return 1\n") == [("code", "    return 1")]


@pytest.mark.parametrize(
    "maths",
    [
        "$x^2$", "$x$", "let $n$ be", "the $n$th", "$a + b = c$", "$2^n$ and $k_i$", r"$\alpha$-helix", "($f(x)$)",
        r"$5 \times 3$", r"$$\int_0^1 f$$", "$$\nE = mc^2\n$$", "$ x^2 $", r"$\text{net sales tax} + 1$", "$p < 0.05$",
        "H$_2$O", "10$^{-3}$", "设$x$为", "$2x$",
    ],
)  # fmt: skip
def test_escaped_maths_delimiters_are_repaired(maths):
    assert read(f"![text]{BOX} " + maths.replace("$", "\\$")) == [("text", maths)]


@pytest.mark.parametrize(
    "text",
    [
        r"\$5", r"US\$ 20", r"from \$5 to \$10", r"\$5-\$10", r"US\$ 20 or R\$ 100", r"5\$ and 6\$", r"\$5/\$6",
        r"\$5 a day (in US\$)", r"Cost (\$) and price (\$)", r"\$HOME/\$USER", r"\$a_b and \$c_d", r"A\$5 or A\$ 6",
        r"`\$x^2\$`", "```\necho \\$x^2\\$\n```", r"$\$5 + \$x$", r"\$\$ or \$\$\$", r"\$ 20 = \$ 25", r"\$1M-\$2M",
        r"<td>\$5</td><td>x\$</td>", r"\$5 for each x_i in US\$", r"\$5/US\$ 6", r"\$5k/\$", r"\$5 a kg or 9\$",
    ],
)  # fmt: skip
def test_prices_and_code_survive_the_repair(text):
    assert read(f"![text]{BOX} {text}") == [("text", text)]


def test_maths_is_repaired_between_prices_and_not_in_a_code_block():
    assert read(rf"![text]{BOX} \$5 buys \$x^2\$ at \$6") == [("text", r"\$5 buys $x^2$ at \$6")]
    assert read(rf"![code]{BOX} echo \$x^2\$") == [("code", r"echo \$x^2\$")]


@pytest.mark.parametrize("formula", ["$$ a + b $$", "$$\nnet profit = sales - cost\n$$ (1)", "$ab cd$"])
def test_dollars_around_a_formula_are_always_its_delimiters(formula):
    assert read(f"![formula]{BOX} " + formula.replace("$", "\\$")) == [("formula", formula)]
    assert read(rf"![formula]{BOX} \$5 \times 2 = \$10") == [("formula", r"\$5 \times 2 = \$10")]


@pytest.mark.parametrize("mode", Mode)
def test_text_without_markers_is_split_into_its_kinds(mode):
    blocks = [
        ("title", "# Report"),
        ("text", "One line\nand another."),
        ("section", "## Part"),
        ("list", "- a\n\n  more of a\n- b"),
        ("table", SMALL_TABLE.replace("<tr>", "\n\n    <tr>")),
        ("table", "| a | b |\n|---|---|\n| 1 | 2 |"),
        ("code", "```\n# no title\n\n<table><tr><td>\n```"),
        ("formula", "$$\nx\n\n# y\n$$"),
        ("image", "![image](image_1.png)"),
    ]
    text = "\n\n".join(text for _, text in blocks)
    assert read(text, mode) == read(text.replace("\n", "\r\n"), mode) == blocks
    assert all(segment.box is None for segment in segments(text, mode))


def test_plain_mode_has_no_markers():
    assert read(f"See ![text]{BOX} here", Mode.PLAIN) == [("text", f"See ![text]{BOX} here")]


@pytest.mark.parametrize("text", ["", " \n\n", "</think>"])
@pytest.mark.parametrize("mode", Mode)
def test_nothing_read_is_no_segments(text, mode):
    assert segments(text, mode) == []


@pytest.mark.parametrize(
    ("label", "generated", "margin"),
    [
        ("figure", True, False), ("chart", True, False), ("header_image", True, True), ("page_footer", False, True),
        ("Page-Header", False, True), ("page_number", False, True), ("page_footnote", False, False),
        ("figure_title", False, False), ("never_seen", False, False),
    ],
)  # fmt: skip
def test_labels_are_understood_and_stay_the_models_own(label, generated, margin):
    assert read(f"![{label}]{BOX} x") == [(label, "x")]
    assert (labels.is_generated(label), labels.is_margin(label)) == (generated, margin)


@given(st.lists(soup, max_size=6), st.sampled_from(Mode))
def test_no_word_is_lost_whatever_surrounds_it(noises, mode):
    text = "".join(f"{noise} ¤{number}¤ " for number, noise in enumerate(noises))
    kept = " ".join(segment.text for segment in segments(text, mode))
    assert re.findall("¤([0-9]+)¤", kept) == [str(number) for number in range(len(noises))]


@given(soup, st.sampled_from(Mode))
def test_boxes_are_sound_and_tokens_cover_their_text(text, mode):
    for segment in segments(text, mode, probabilities={}):
        assert segment.box is None or segment.box == markers.sound(segment.box)
        ends = [token.end for token in segment.tokens]
        assert ends == sorted(set(ends))
        assert (ends[-1] if ends else 0) == len(segment.text)
