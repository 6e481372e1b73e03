"""`lines` holds what a reader sees, and only when the layer can be believed."""

import math

import pikepdf
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics, ttfonts

from ocrfleet_crds.catalog import Resolution
from ocrfleet_gateway import errors
from ocrfleet_gateway.geometry import Box
from ocrfleet_gateway.pages import tasks, text_layer
from ocrfleet_gateway.pages.source import Fingerprint, Limits, Source
from tests.support import documents

pdfmetrics.registerFont(ttfonts.TTFont("Vera", "Vera.ttf"))
PROSE = documents.prose(120)


def test_an_ordinary_page_is_trusted_with_its_lines_in_place(look):
    facts = look(documents.text_pdf(PROSE)).facts

    assert (facts.text_layer, facts.script, facts.scanned, facts.pictures) == ("trusted", "latin", False, ())
    assert " ".join(line.text for line in facts.lines) == PROSE
    assert facts.lines[0].box[:2] == pytest.approx((118, 93), abs=3)
    assert [facts.sizing[resolution].small_print_px for resolution in Resolution] == [21.3, 28.4, 35.3]
    assert 1.1 * 120 < facts.expected_tokens < 2.5 * 120


def _invisible(canvas):
    canvas.drawString(72, 600, "Secret", mode=3)


def _transparent(canvas):
    canvas.setFillAlpha(0)
    canvas.drawString(72, 600, "Secret")


def _white(canvas):
    canvas.setFillColor("white")
    canvas.drawString(300, 600, "Secret")


def _of_no_size(canvas):
    canvas.setFontSize(0)
    canvas.drawString(300, 500, "Secret keywords")


def _off_the_page(canvas):
    canvas.drawString(-300, 600, "Secret")


def _blacked_out(canvas):
    canvas.drawString(300, 600, "Secret")
    canvas.rect(299, 598, 40, 12, fill=1)


def _whited_out_and_retyped(canvas):
    canvas.drawString(72, 600, "Secret")
    canvas.setFillColor("white")
    canvas.rect(70, 595, 60, 18, stroke=0, fill=1)


def _under_a_picture(canvas):
    canvas.drawString(300, 600, "Secret")
    canvas.drawImage(ImageReader(Image.effect_noise((60, 30), 60)), 290, 590)


@pytest.mark.parametrize(
    "hide",
    [
        _invisible,
        _transparent,
        _white,
        _of_no_size,
        _off_the_page,
        _blacked_out,
        _whited_out_and_retyped,
        _under_a_picture,
    ],
)
def test_text_that_no_reader_sees_is_left_out(look, hide):
    def page(canvas):
        canvas.saveState()
        hide(canvas)
        canvas.restoreState()
        canvas.drawString(72, 600, "Public notice")

    assert look(documents.drawn_pdf(page)).texts == ["Public notice"]


def test_pale_reversed_and_highlighted_text_is_kept(look):
    def page(canvas):
        canvas.rect(60, 590, 200, 30, fill=1)
        for colour, y, text in (("white", 600, "Reversed"), ("#eeeeee", 500, "Pale"), ("black", 400, "Marked")):
            canvas.setFillColor(colour)
            canvas.drawString(72, y, text)
        canvas.setFillColor("yellow", alpha=0.4)
        canvas.rect(60, 390, 200, 30, fill=1)

    assert look(documents.drawn_pdf(page)).texts == ["Reversed", "Pale", "Marked"]


def test_form_values_and_comments_are_lines_unless_a_viewer_hides_them(look):
    def page(canvas):
        canvas.drawString(72, 700, "Order")
        canvas.acroForm.textfield(value="Walnut", x=72, y=600)
        canvas.acroForm.textfield(value="hunter2", x=72, y=500, fieldFlags="password")
        canvas.acroForm.textfield(value="Internal", x=72, y=400, annotationFlags="hidden")
        canvas.acroForm.choice(value="fr", options=[("France", "fr"), ("Spain", "es")], x=72, y=300)

    assert look(documents.drawn_pdf(page)).texts == ["Order", "Walnut", "France"]


def test_a_hyphen_at_the_end_of_a_line_stays_there(look):
    assert look(documents.text_pdf("The ware-\nhouse is café-sized")).texts == ["The ware-", "house is café-sized"]


def test_hatching_made_of_letters_is_no_text(look):
    assert look(documents.text_pdf("Zoning map\nL L L L L L L L\nXXXXXXXX")).texts == ["Zoning map", "XXXXXXXX"]


def _claiming(character_of, text=PROSE):
    """A page that shows the text in an embedded font, and whose layer says something else."""
    pairs = "".join(f"<{code:02X}> <{character_of(code):04X}>\n" for code in range(33, 123))

    def edit(pdf):
        for font in pdf.pages[0].Resources.Font.values():
            if "/ToUnicode" in font:
                font.ToUnicode.write(f"begincmap 90 beginbfchar {pairs} endbfchar endcmap".encode())

    return documents.edited_pdf(documents.drawn_pdf(documents.writing(text, font="Vera", font_size=9)), edit)


@pytest.mark.parametrize(
    ("character_of", "verdict"),
    [
        (lambda code: code, "trusted"),
        (lambda code: code - 1, "untrusted"),
        (lambda code: code + 4, "untrusted"),
        (lambda code: code - 29, "untrusted"),
        (lambda code: code + 0xF000, "untrusted"),
        (lambda code: code + 0x80, "untrusted"),
    ],
    ids=["true", "one back", "four on", "glyph numbers", "private use", "wrong code page"],
)
def test_a_layer_is_trusted_only_if_it_says_what_the_glyphs_show(look, character_of, verdict):
    facts = look(_claiming(character_of)).facts

    assert facts.text_layer == verdict
    assert bool(facts.lines) == (verdict == "trusted")


def _in_a_font_that_nobody_has(text):
    def edit(pdf):
        for font in pdf.pages[0].Resources.Font.values():
            if "/FontDescriptor" in font:
                del font.FontDescriptor.FontFile2
                font.ToUnicode.write(b"begincmap 1 beginbfchar <01> <10A0> endbfchar endcmap")

    return documents.edited_pdf(documents.drawn_pdf(documents.writing(text, font="Vera")), edit)


def test_a_page_whose_letters_cannot_be_drawn_names_the_font(look):
    with pytest.raises(errors.UnreadableDocumentError, match=r"font '.*Vera.*' is not embedded"):
        look(_in_a_font_that_nobody_has("Invoice éééé éééééé"))


def test_glyph_numbers_in_a_font_that_nobody_has_are_not_a_blank_page(look):
    def edit(pdf):
        name = pikepdf.Name
        descriptor = {"/FontName": name.Nowhere, "/Flags": 4}
        glyphs = {"/Subtype": name.CIDFontType2, "/BaseFont": name.Nowhere, "/FontDescriptor": descriptor}
        font = {"/Subtype": name.Type0, "/BaseFont": name.Nowhere, "/Encoding": name("/Identity-H")}
        pdf.pages[0].Resources.Font.F9 = {"/Type": name.Font, **font, "/DescendantFonts": [glyphs]}
        pdf.pages[0].Contents.write(b"BT /F9 20 Tf 72 600 Td <E123E456E789E9AB> Tj ET")

    with pytest.raises(errors.UnreadableDocumentError, match="font 'Nowhere'"):
        look(documents.edited_pdf(documents.text_pdf(""), edit))


def test_one_letter_that_cannot_be_drawn_is_a_warning(look):
    (warning,) = look(_in_a_font_that_nobody_has(f"Renée {PROSE}")).raster.warnings

    assert "Vera" in warning


def test_an_ocr_layer_is_never_trusted(look):
    facts = look(documents.scanned_pdf(documents.scan(PROSE, dpi=72), dpi=72, hidden_text=PROSE)).facts

    assert (facts.scanned, facts.text_layer, facts.lines) == (True, "untrusted", ())


def test_a_long_stamp_does_not_make_a_scan_born_digital(look):
    def page(canvas):
        canvas.drawImage(ImageReader(documents.scan(documents.prose(400), dpi=100)), 0, 0, 612, 792)
        for row in range(4):
            canvas.drawString(72, 70 - 14 * row, documents.prose(14, seed=row))

    facts = look(documents.drawn_pdf(page)).facts
    assert (facts.scanned, facts.text_layer) == (True, "untrusted")


def test_a_backdrop_does_not_make_a_slide_a_scan(look):
    def slide(canvas):
        canvas.drawImage(ImageReader(Image.linear_gradient("L").point(lambda shade: 160 + shade // 3)), 0, 0, 612, 792)
        canvas.drawString(72, 600, "Quarterly results")

    facts = look(documents.drawn_pdf(slide)).facts
    assert (facts.scanned, facts.text_layer, facts.pictures) == (False, "trusted", ())


def test_images_and_curves_are_pictures_and_rules_are_not(look):
    def page(canvas):
        documents.table(rows=6)(canvas)
        canvas.drawImage(ImageReader(Image.effect_noise((60, 30), 60)), 61.2, 79.2, 122.4, 79.2)
        for radius in range(10, 60, 8):
            canvas.circle(400, 300, radius)

    image, drawing = look(documents.drawn_pdf(page)).facts.pictures
    assert image.iou(Box(100, 800, 300, 900)) > 0.95
    assert drawing.iou(Box(558, 548, 748, 695)) > 0.8


@pytest.mark.parametrize(("rows", "is_long"), [(8, False), (40, True)])
def test_a_table_is_long_when_it_fills_much_of_the_page(look, rows, is_long):
    pdf = documents.drawn_pdf(documents.table(rows))
    facts = look(pdf).facts

    assert (facts.long_table, len(facts.lines)) == (is_long, rows * 5)
    assert look(documents.image_file(documents.picture_of(pdf, dpi=100))).facts.long_table == is_long


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("Société — 1 234,56 €", "latin"),
        ("where α < β", "latin"),
        ("Καλημέρα", "other"),
        ("Ship to 北京", "other"),
        ("12", "unknown"),
    ],
)
def test_the_script_is_latin_only_if_nothing_else_is_written(text, script):
    assert text_layer.script(text) == script


def test_a_typed_comment_is_drawn_and_is_a_line(look):
    def comment(pdf):
        box = [0, 0, 200, 30]
        font = pikepdf.Dictionary(Font=pdf.pages[0].Resources.Font)
        shown = pdf.make_stream(b"BT /F1 14 Tf 5 9 Td (Approved) Tj ET", BBox=box, Resources=font)
        note = {"/Subtype": pikepdf.Name.FreeText, "/Rect": box, "/Contents": "Approved", "/AP": {"/N": shown}}
        pdf.pages[0].Annots = [note]

    assert look(documents.edited_pdf(documents.text_pdf("Draft"), comment)).texts == ["Draft", "Approved"]
    assert not look(documents.edited_pdf(documents.text_pdf(""), comment)).facts.blank


def _with_bare_comment(page_text, comment, box=(72, 600, 400, 650)):
    def add(pdf):
        note = {"/Subtype": pikepdf.Name.FreeText, "/Rect": list(box), "/Contents": comment, "/DA": "/Helv 18 Tf 0 g"}
        pdf.pages[0].Annots = [note]

    return documents.edited_pdf(documents.text_pdf(page_text), add)


@pytest.mark.parametrize("comment", ["Approved (café) \\ €5", "ONE\rTWO", PROSE.upper()])
def test_a_typed_comment_with_no_saved_appearance_is_drawn_whole_inside_its_box(look, comment):
    alone = look(_with_bare_comment("", comment))

    assert not alone.facts.blank
    assert not alone.raster.warnings
    (image,) = alone.images
    left, top, right, bottom = image.convert("L").point(lambda level: 255 - level).getbbox()
    across, down = image.width / 612, image.height / 792
    assert 71 <= left / across < right / across < 398
    assert 142 < top / down < bottom / down < 191.9
    assert len(look(_with_bare_comment("Draft", comment)).texts) == 2


@pytest.mark.parametrize(("comment", "box"), [("Утверждено", (72, 600, 400, 650)), ("Approved", (72, 600, 72, 600))])
def test_a_typed_comment_that_cannot_be_drawn_is_warned_of(look, comment, box):
    found = look(_with_bare_comment("", comment, box))

    assert not found.facts.blank
    assert "typed comment" in found.raster.warnings[0]


def test_a_new_file_that_changes_within_one_tick_of_its_clock_is_read_anew(save, monkeypatch):
    source = save(b"")
    monkeypatch.setattr(Source, "fingerprint", lambda _: Fingerprint(1, 1, 1000, 0))
    monkeypatch.setattr("ocrfleet_gateway.pages.documents.SETTLED_NS", math.inf)

    for text in ("First", "Other", "Other"):
        source.path.write_bytes(documents.text_pdf(text))
        assert tasks.inspect(source, Limits(), 0, None)[0].lines[0].text == text
