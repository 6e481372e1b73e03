"""A reading against a trusted text layer."""

import dataclasses
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrfleet_gateway import result
from ocrfleet_gateway.audit import layout
from ocrfleet_gateway.audit.checks import audit
from ocrfleet_gateway.audit.doubt import Kind
from ocrfleet_gateway.geometry import WHOLE_PAGE, Box
from ocrfleet_gateway.pages.facts import PageFacts, TextLine
from ocrfleet_gateway.reading import Segment

PARAGRAPHS = [
    "The harbour handled 4,812 vessels in the year, and most of them were turned round within a single tide.",
    "Dredging of the northern channel began in March and should be finished before the storms of the winter.",
    "The board approved a loan of 27.5 million for two cranes, which will be delivered in 18 months.",
    "Pilots asked again for better lighting on the outer breakwater, and the matter went to the committee.",
]
INVENTED = "Researchers have long believed that migrating birds find their way by the magnetic field of the earth."
PICTURE = Box(100, 600, 900, 880)


def page(*paragraphs, extra=(), pictures=()):
    texts = [line for paragraph in paragraphs for part in paragraph.split("\n") for line in textwrap.wrap(part, 70)]
    lines = [TextLine(text, Box(100, 150 + 15 * row, 900, 162 + 15 * row)) for row, text in enumerate(texts)]
    dimensions = result.Dimensions(dpi=140, width=1190, height=1540)
    ink = (layout.paint(pictures) * 60).astype("uint8").tobytes()
    return PageFacts(dimensions, {}, text_layer="trusted", lines=(*lines, *extra), pictures=pictures, ink=ink)


def plain(*paragraphs):
    return [Segment("text", paragraph, None) for paragraph in paragraphs]


def doubts(segments, facts):
    return audit(segments, ["stop"], facts)


def kinds(segments, facts):
    return [doubt.kind for doubt in doubts(segments, facts)]


@given(st.permutations(PARAGRAPHS))
def test_reading_order_is_no_difference(paragraphs):
    assert doubts(plain(*paragraphs), page(*PARAGRAPHS)) == []


SAME = {
    "markup": (
        "Annual report of R&D see the site",
        "# **Annual** <u>report</u> of R&amp;D [see the site](https://a.b/2/long/path/to/some/other/page)",
    ),
    "ligatures": (
        "ofﬁcial ﬁnancial efﬁciency ﬂuctuates signiﬁcantly",
        "official financial efficiency fluctuates significantly",
    ),
    "hyphenation": (
        "inter-\nnationali-\nsation counter-\nrevolu-\ntionary mis-\nunderstandings",
        "internationalisation counterrevolutionary misunderstandings",
    ),
    "letter spacing": (
        "C O N S O L I D A T E D  F I N A N C I A L  S T A T E M E N T S",
        "Consolidated financial statements",
    ),
    "lost spaces": ("Thewholelineisgluedtogetherinthelayer", "The whole line is glued together in the layer"),
    "loose accents": (
        "d´ej`a r´ep´et´ee compl`etement ´el´ementaire g´en´eralit´es",
        "déjà répétée complètement élémentaire généralités",
    ),
    "a few misread letters": (
        "modern illumination burns kerosene inefficiently",
        "modem illurnination bums kerosone inefficlently",
    ),
    "French spaces": ("soit 1\u202f234,56 € et 12\xa0000\xa0000 en tout", "soit 1234,56 € et 12000000 en tout"),
    "French spaces added": ("soit 1234,56 € en tout", r"soit $1\,234{,}56$ € en tout"),
    "other spaces": ("appelez le 02 61 91 18 36 demain", "appelez le 026 191 1836 demain"),
    "another notation": ("soit 1 234,56 € ou 3,5 % en tout", "soit 1,234.56 € ou 3.5 % en tout"),
    "superscripts": (
        "about 106 cells in 25 m2 as Smith12,13 says",
        "about $10^6$ cells in 25 m² as Smith<sup>12,13</sup> says",
    ),
    "fractions": ("add 1½ cups then 3 4 more", r"add $1\frac{1}{2}$ cups then ¾ more"),
    "LaTeX": (
        "so ∑n i=1 αix21 i ≤ sin θ holds",
        r"so $\sum_{i=1}^{n} \alpha_i x_{1i}^{2} \leq \operatorname{sin} \mathbf{\theta}$ holds",
    ),
    "bare LaTeX": ("so α β γ δ ε λ ω holds", r"so \alpha \beta \gamma \delta \varepsilon \lambda \omega holds"),
    "TeX's glyphs": ("so x 6= y and a 7→ b hold", r"so $x \neq y$ and $a \mapsto b$ hold, 2 times"),
    "TeX's primes and lengths": ("so f 0 = g 0 holds", r"so $$f' \\[2pt] = \hspace{1em} g'$$ holds"),
    "many primes": ("so U 0 , V 0 and f 00 , g 00 exist", r"so $U', V'$ and $f'', g''$ exist"),
    "other digits": ("الصفحة ١٢٣ من", "الصفحة 123 من"),
    "a range": ("pages 12–15 and 3 - 4 of it", "pages 12 -15 and 3-4 of it"),
    "a table by columns": (
        "Leeds\nYork\nHull\n120\n45\n7\n0.5\n0.25\n1",
        "| Leeds | 120 | 0.5 |\n|-|-|-|\n| York | 45 | 0.25 |\n| Hull | 7 | 1 |",
    ),
    "a renumbered list": ("• apples\n• pears", "1. apples\n2. pears"),
    "Chinese": (
        "委员会审查了该提案，并要求\n在下次会议之前提供更多证据。",
        "委员会审查了该提案, 并要求在下次会议之前提供更多证据。",
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_another_spelling_of_the_same_print_is_no_difference(name):
    printed, read = SAME[name]
    assert doubts(plain(*PARAGRAPHS, read), page(*PARAGRAPHS, printed)) == []


@pytest.mark.parametrize("dropped", range(len(PARAGRAPHS)))
def test_a_skipped_paragraph_is_named(dropped):
    (doubt,) = doubts(plain(*PARAGRAPHS[:dropped], *PARAGRAPHS[dropped + 1 :]), page(*PARAGRAPHS))
    assert doubt.kind is Kind.skipped_text
    assert PARAGRAPHS[dropped][:20] in doubt.message
    assert doubt.weight == pytest.approx(1 / 4, abs=0.05)


@pytest.mark.parametrize(
    "skipped",
    [PARAGRAPHS[0], "委员会审查了该提案并要求提供更多证据", "Total 1,204.50 3,377.10 9,118.25 2,640.00 7,301.75"],
    ids=["a second copy", "Chinese", "a row of numbers"],
)
def test_other_things_can_be_skipped(skipped):
    assert kinds(plain(*PARAGRAPHS), page(*PARAGRAPHS, skipped)) == [Kind.skipped_text]


@pytest.mark.parametrize("invented", [INVENTED, PARAGRAPHS[1], f"It costs $5 or $6. {INVENTED} It costs $7."])
def test_invented_text_is_flagged_on_its_block(invented):
    (doubt,) = doubts(plain(*PARAGRAPHS, invented), page(*PARAGRAPHS))
    assert (doubt.kind, doubt.segment) == (Kind.invented_text, 4)


def test_a_replaced_paragraph_is_both_skipped_and_invented():
    assert kinds(plain(*PARAGRAPHS[:3], INVENTED), page(*PARAGRAPHS)) == [Kind.skipped_text, Kind.invented_text]


@pytest.mark.parametrize(
    ("printed", "read"),
    [
        ("pay 1,250 now", "pay 1,256 now"),
        ("soit 1 234,56 € net", "soit 1 284,56 € net"),
        ("soit 1 234,56 € net", "soit 1234,66 € net"),
        ("soit 1 234,56 € net", "soit 12 345,6 € net"),
        ("a dose of 12.5 mg", "a dose of 125 mg"),
        ("a ratio of 3.142 here", "a ratio of 3142 here"),
        ("a sum of 1,234 here", "a sum of 1.234 here"),
        ("in 19 days", "in 18 days"),
        ("fell to −40 degrees", "fell to 40 degrees"),
        ("so s = 2t3 − 15t2 holds", "so $s = 2t^3 - 16t^2$ holds"),
        ("Leeds\nYork\n120\n45", "| Leeds | 126 |\n|-|-|\n| York | 45 |"),
        (
            "we paid 40 pounds for coal and later 75 dollars for oil",
            "we paid 75 pounds for coal and later 40 dollars for oil",
        ),
        ("prices went from 40 until 75 dollars", "prices went from 75 until 40 dollars"),
        ("the total of 1,250 was paid", "the total of was paid"),
        ("the total of was paid", "the total of 1,250 was paid"),
    ],
)
def test_a_number_that_differs_is_flagged_on_its_block(printed, read):
    found = doubts(plain(*PARAGRAPHS, read), page(*PARAGRAPHS, printed))
    assert {(doubt.kind, doubt.segment) for doubt in found} == {(Kind.changed_number, 4)}


@given(st.integers(0, 10**12), st.integers(0, 99), st.sampled_from(" \xa0\u202f\u2009"), st.booleans(), st.data())
def test_an_amount_may_be_spaced_in_any_way_but_no_digit_may_change(whole, cents, space, spaced, data):
    facts = page(f"Le solde est de {whole:,}".replace(",", space) + f",{cents:02} euros.")
    read = f"{whole:,}".replace(",", " " * spaced) + f",{cents:02}"
    assert doubts(plain(f"Le solde est de {read} euros."), facts) == []
    at = data.draw(st.sampled_from([at for at, character in enumerate(read) if character.isdigit()]))
    changed = f"{read[:at]}{(int(read[at]) + data.draw(st.integers(1, 9))) % 10}{read[at + 1 :]}"
    assert kinds(plain(f"Le solde est de {changed} euros."), facts) == [Kind.changed_number]


def test_the_warning_does_not_claim_a_place_that_is_not_known():
    (doubt,) = doubts(plain("York", "126", "Hull", "Leeds"), page("Leeds\n120\nYork\nHull"))
    assert doubt.message == "The reading lacks a printed 120 and has one 126 too many."


def test_a_wrong_digit_is_seen_where_the_counts_still_balance():
    facts = page("Solution to exercise 1", "Solution to exercise 3", "See also chapter 2")
    found = doubts(plain("## Solution to exercise 2", "## Solution to exercise 3", "See also chapter 1"), facts)
    assert [(doubt.segment, doubt.message) for doubt in found] == [
        (0, "The reading has 2 where the page prints 1."),
        (2, "The reading has 1 where the page prints 2."),
    ]


def test_the_limits_of_an_integral_may_come_in_either_order():
    assert doubts(plain(r"the area is then $\int_0^1 f$"), page("the area is then ∫ 1\n0 f")) == []


def test_the_warning_gives_both_numbers():
    (doubt,) = doubts(plain(PARAGRAPHS[2].replace("27.5", "21.5")), page(PARAGRAPHS[2]))
    assert doubt.message == "The reading has 21.5 where the page prints 27.5."


@pytest.mark.parametrize("box", [Box(100, 30, 900, 45), Box(100, 950, 900, 965), Box(20, 200, 40, 800)])
def test_margins_may_be_left_out(box):
    facts = page(*PARAGRAPHS, extra=[TextLine("Journal of Harbour Engineering, volume 12, page 304", box)])
    assert doubts(plain(*PARAGRAPHS), facts) == []


def test_a_footer_that_was_left_out_may_share_its_words_with_the_body():
    facts = page(*PARAGRAPHS, extra=[TextLine(PARAGRAPHS[1], Box(100, 950, 900, 965))])
    assert doubts(plain(*PARAGRAPHS), facts) == []


def test_a_page_number_that_was_left_out_hides_no_changed_number():
    facts = page(*PARAGRAPHS, extra=[TextLine("13", Box(490, 950, 510, 965))])
    assert kinds(plain(*(each.replace("18", "13") for each in PARAGRAPHS)), facts) == [Kind.changed_number]


@pytest.mark.parametrize(
    "boxes",
    [(Box(100, 900, 900, 912), Box(100, 914, 900, 926)), (Box(72, 100, 90, 900), Box(52, 100, 70, 900))],
    ids=["upright", "sideways"],
)
def test_a_body_that_runs_into_the_margin_is_no_footer(boxes):
    body, last = TextLine(INVENTED, boxes[0]), TextLine(PARAGRAPHS[3], boxes[1])
    assert kinds(plain(*PARAGRAPHS[:3], INVENTED), page(*PARAGRAPHS[:3], extra=[body, last])) == [Kind.skipped_text]


def test_a_long_strip_has_margins_no_deeper_than_a_sheet():
    facts = page(*PARAGRAPHS, extra=[TextLine(INVENTED, Box(100, 950, 900, 951))])
    strip = dataclasses.replace(facts, dimensions=result.Dimensions(dpi=140, width=500, height=30_000))
    assert kinds(plain(*PARAGRAPHS), strip) == [Kind.skipped_text]


def test_hatching_drawn_with_a_letter_is_no_text():
    assert doubts(plain(*PARAGRAPHS), page(*PARAGRAPHS, "L " * 300)) == []


def test_many_wrong_numbers_make_one_warning_and_weigh_less_than_an_empty_reading():
    printed, read = (
        " ".join(f"the next lot fetched just {number}{last}" for number in range(100, 160)) for last in "12"
    )
    (doubt,) = doubts(plain(read), page(printed))
    assert doubt.message.endswith("and differs in 59 more.")
    assert doubt.weight < 1


def test_an_endless_entity_is_only_text():
    assert kinds(plain(*PARAGRAPHS, f"&#{'1' * 5000};"), page(*PARAGRAPHS)) == [Kind.invented_text]


def test_a_page_number_that_was_left_out_makes_no_exponent_wrong():
    numbers = [TextLine("1", Box(490, 950, 500, 965)), TextLine("2", Box(490, 30, 500, 45))]
    assert doubts(plain("by hand: $1^2$ is one"), page("by hand: 12 is one", extra=numbers)) == []


def test_a_page_number_that_was_read_is_not_taken_for_a_prime():
    facts = page("so f 0 is here", extra=[TextLine("2", Box(490, 950, 500, 965))])
    assert doubts(plain("2", "is here so $f'$"), facts) == []


def test_line_numbers_may_be_left_out():
    numbers = [TextLine(str(101 + row), Box(75, 150 + 15 * row, 95, 162 + 15 * row)) for row in range(40)]
    assert doubts(plain(*PARAGRAPHS), page(*PARAGRAPHS, extra=numbers)) == []


def test_a_short_row_that_a_table_lost_is_named():
    (doubt,) = doubts(plain("| Leeds | 120 | 0.5 |\n|-|-|-|"), page("Leeds\n120\n0.5\nYork\n45\n0.25"))
    assert doubt.message == "The reading has no number where the page prints 45 0.25."


def test_a_lost_row_is_named_beside_a_wrong_number():
    facts = page("Leeds\n120\n0.5\nYork\n45\n0.25", PARAGRAPHS[0])
    found = doubts(plain("| Leeds | 120 | 0.5 |\n|-|-|-|", PARAGRAPHS[0].replace("812", "813")), facts)
    assert [doubt.message.rpartition("prints ")[2] for doubt in found] == ["4,812.", "45 0.25."]


def test_a_table_that_was_described_as_an_image_is_skipped():
    cells = [TextLine(text, Box(200, 700, 400, 712)) for text in ("Cargo in tonnes", "January February", "Containers")]
    described = [*plain(*PARAGRAPHS), Segment("image", "A table of figures", PICTURE)]
    assert kinds(described, page(*PARAGRAPHS, extra=cells)) == [Kind.skipped_text]


def test_a_plain_reading_may_leave_out_the_ticks_beside_a_chart():
    ticks = [TextLine(str(year), Box(300, 885, 340, 897)) for year in range(2010, 2020)]
    facts = page(*PARAGRAPHS, extra=[*ticks, TextLine("Cargo", Box(300, 900, 340, 909))], pictures=(PICTURE,))
    assert doubts(plain(*PARAGRAPHS), facts) == []


def test_a_figures_labels_may_be_left_out():
    labels = [TextLine(text, Box(200, 700, 400, 712)) for text in ("Cargo in tonnes", "January February", "Containers")]
    assert doubts(plain(*PARAGRAPHS), page(*PARAGRAPHS, extra=labels, pictures=(PICTURE,))) == []
    described = [*plain(*PARAGRAPHS), Segment("chart", "Rising cargo", PICTURE)]
    assert doubts(described, page(*PARAGRAPHS, extra=labels)) == []


@pytest.mark.parametrize(
    "segment",
    [
        Segment("image", INVENTED, PICTURE),
        Segment("text", INVENTED, Box(200, 650, 800, 700)),
        Segment("text", INVENTED, None),
        Segment("text", f"![{INVENTED}](image_1.png)", None),
    ],
)
def test_what_is_read_in_a_picture_is_not_invented(segment):
    assert doubts([*plain(*PARAGRAPHS), segment], page(*PARAGRAPHS, pictures=(PICTURE,))) == []


def test_a_logo_excuses_no_paragraph():
    facts = page(*PARAGRAPHS, pictures=(Box(100, 20, 180, 80),))
    assert kinds(plain(*PARAGRAPHS, INVENTED), facts) == [Kind.invented_text]


def test_text_on_a_background_picture_is_still_checked():
    facts = page(*PARAGRAPHS, pictures=(WHOLE_PAGE,))
    segments = [Segment("text", " ".join([*PARAGRAPHS[:3], INVENTED]), Box(100, 150, 900, 270))]
    assert kinds(segments, facts) == [Kind.skipped_text, Kind.invented_text]


def test_an_untrusted_layer_checks_nothing():
    assert doubts(plain(INVENTED), dataclasses.replace(page(*PARAGRAPHS), text_layer="untrusted")) == []


def test_the_better_reading_weighs_less():
    readings = [PARAGRAPHS, [PARAGRAPHS[0].replace("812", "813"), *PARAGRAPHS[1:]], PARAGRAPHS[:2], PARAGRAPHS[:1], []]
    weights = [sum(doubt.weight for doubt in doubts(plain(*each), page(*PARAGRAPHS))) for each in readings]
    assert weights == sorted(set(weights))


PIECES = st.lists(st.sampled_from([*"$\\{}|<>[]()!-.,²½٣ \n", "12", "0", "word", "<td>", "&#"]) | st.text(max_size=5))


@given(PIECES.map("".join), PIECES.map("".join), st.sampled_from(["text", "table", "chart", "formula"]))
def test_any_reading_of_any_page_can_be_audited(printed, read, label):
    for doubt in doubts([Segment(label, read, Box(0, 990, 1000, 1000))], page(printed, pictures=(PICTURE,))):
        assert 0 < doubt.weight < float("inf")
        assert doubt.segment in (None, 0)
