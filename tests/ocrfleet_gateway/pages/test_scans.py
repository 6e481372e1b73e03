"""What the pixels alone tell: blank or not, how the page was written, and how well it was scanned."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from ocrfleet_crds.catalog import Resolution
from ocrfleet_gateway.pages.facts import INK_GRID
from tests.support import documents

PRINT = documents.scan(documents.prose(300), dpi=100)
WORD = documents.scan("Appendix", dpi=100)
EMPTY = Image.new("L", PRINT.size, 255)
SHADOW = np.linspace(150, 245, PRINT.width)


def as_file(picture):
    return documents.image_file(picture, "BMP")


def _dusty():
    picture = documents.on_paper(EMPTY)
    pen = ImageDraw.Draw(picture)
    pen.point([(100, 200), (400, 650), (700, 90), (701, 90)], fill=0)
    pen.rectangle((0, 0, 8, 1100), fill=20)
    return picture


@pytest.mark.parametrize(
    "picture",
    [
        EMPTY,
        ImageOps.colorize(documents.on_paper(EMPTY, paper=SHADOW), "black", "wheat"),
        documents.on_paper(ImageOps.mirror(PRINT).filter(ImageFilter.GaussianBlur(2)), ink=215),
        _dusty(),
    ],
    ids=["white", "tan", "print showing through", "dust and an edge"],
)
def test_bare_paper_is_blank(look, picture):
    seen = look(as_file(picture))

    assert seen.facts.blank and seen.raster is None


def test_a_blank_scan_in_a_pdf_is_blank(look):
    assert look(documents.scanned_pdf(documents.on_paper(EMPTY.reduce(2), paper=200))).facts.blank


def _with_a_folio_at_the_edge():
    picture = EMPTY.copy()
    ImageDraw.Draw(picture).text((835, 1085), "7", fill=0)
    return documents.on_paper(picture)


@pytest.mark.parametrize(
    "picture",
    [
        documents.on_paper(documents.scan("1", dpi=100, font_size=8)),
        documents.on_paper(WORD, ink=195),
        documents.on_paper(WORD, grain=12),
        documents.on_paper(WORD, paper=255, ink=243, grain=0),
        documents.on_paper(PRINT, grain=40),
        ImageOps.colorize(WORD, "yellow", "white"),
        ImageOps.invert(WORD),
        WORD.crop((98, 102, 170, 120)),
        _with_a_folio_at_the_edge(),
    ],
    ids=["a digit", "pencil", "a word in noise", "pale", "a page in noise", "yellow", "on black", "tight", "folio"],
)
def test_the_least_writing_is_not_blank(look, picture):
    assert not look(as_file(picture)).facts.blank


@pytest.mark.parametrize(
    "draw", [documents.writing(".", font_size=4), lambda canvas: canvas.line(72, 72, 80, 72)], ids=["a dot", "a stroke"]
)
def test_anything_drawn_on_a_born_digital_page_is_content(look, draw):
    assert not look(documents.drawn_pdf(draw)).facts.blank


def test_small_print_on_a_huge_sheet_is_not_blank(look):
    assert not look(documents.text_pdf("Scale 1:100", font_size=8, size=(14400, 14400))).facts.blank


@pytest.mark.parametrize(
    ("picture", "defects"),
    [
        (PRINT, ()),
        (PRINT.convert("1", dither=Image.Dither.NONE), ()),
        (documents.on_paper(PRINT.rotate(0.7, Image.Resampling.BICUBIC, fillcolor=255), paper=215), ()),
        (documents.on_paper(PRINT, paper=SHADOW), ("stained",)),
        (documents.on_paper(PRINT, paper=210, grain=14), ("noisy",)),
        (PRINT.rotate(4, Image.Resampling.BICUBIC, fillcolor=255), ("skewed",)),
        (documents.on_paper(PRINT, ink=170), ("faint",)),
    ],
    ids=["perfect", "bitonal", "ordinary", "stained", "noisy", "skewed", "faint"],
)
def test_a_scan_of_print_has_only_its_own_defects(look, picture, defects):
    facts = look(as_file(picture)).facts

    assert (facts.scanned, facts.defects, facts.handwritten, facts.long_table) == (True, defects, False, False)


@pytest.mark.parametrize("wrap", [as_file, documents.scanned_pdf])
def test_strokes_that_never_repeat_are_handwriting(look, wrap):
    assert look(wrap(documents.handwriting())).facts.handwritten


def test_a_scan_has_about_the_print_size_and_length_of_its_original(look):
    scanned, original = look(as_file(PRINT)).facts, look(documents.text_pdf(documents.prose(300))).facts

    assert scanned.sizing[Resolution.PX_1540].small_print_px == pytest.approx(11 * 100 / 72, rel=0.2)
    assert scanned.expected_tokens == pytest.approx(original.expected_tokens, rel=0.25)


@pytest.mark.parametrize(
    "picture", [documents.on_paper(WORD, paper=SHADOW), ImageOps.invert(WORD)], ids=["tint", "black"]
)
def test_ink_is_where_the_writing_is_whatever_the_paper(look, picture):
    rows, columns = np.nonzero(np.frombuffer(look(as_file(picture)).facts.ink, np.uint8).reshape(INK_GRID, INK_GRID))

    assert (rows.min(), rows.max(), columns.min(), columns.max()) == pytest.approx((9, 10, 11, 19), abs=1)
