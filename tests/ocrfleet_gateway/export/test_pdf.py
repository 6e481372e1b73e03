import io
import subprocess

import lxml.html
import numpy as np
import pikepdf
import pypdfium2
import pytest
import pytest_asyncio
from PIL import ExifTags, Image, ImageOps
from reportlab.lib.utils import ImageReader

from ocrfleet_crds.catalog import Mode
from ocrfleet_gateway import errors
from ocrfleet_gateway.export.pdf import compose, direction, plan
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Limits, Source
from tests.ocrfleet_gateway.export.exporting import export, program
from tests.ocrfleet_gateway.grounding.samples import document, html_table
from tests.support import documents

pytestmark = pytest.mark.asyncio(loop_scope="module")

TEXT = documents.prose(60)
READING = f"![text](100,80,900,180) {TEXT}"
SCAN = documents.scan(TEXT, dpi=100)
SCRIPTS = {
    (100, 100, 500, 140): "Größe café naïve",
    (550, 300, 950, 340): "港口年度报告 みなと 항구",
    (200, 600, 800, 640): "تقرير الميناء السنوي",
    (100, 800, 500, 840): "Годовой отчёт",
}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def renderer():
    async with Renderer(workers=1) as started:
        yield started


@pytest.fixture
def searchable(renderer, tmp_path):
    async def run(original, *readings, password=None, **layout):
        (path := tmp_path / "original").write_bytes(original)
        return await export(document(*readings, **layout), "pdf", source=Source(path, password), renderer=renderer)

    return run


def drawn(pdf, index=0, scale=1):
    with pypdfium2.PdfDocument(pdf) as opened:
        return np.array(opened[index].render(scale=scale).to_pil().convert("L"))


def texts(pdf, password=None):
    with pypdfium2.PdfDocument(pdf, password=password) as opened:
        return [" ".join(page.get_textpage().get_text_range().split()) for page in opened]


def poppler(pdf, *options):
    return subprocess.run([program("pdftotext"), *options, "-", "-"], input=pdf, capture_output=True, check=True).stdout


def found_by_poppler(pdf):
    """Each word and its box, 0 to 1000 on the page as displayed."""
    with pypdfium2.PdfDocument(pdf) as opened:
        sides = opened[0].get_size() * 2
    words = lxml.html.fromstring(poppler(pdf, "-cropbox", "-bbox").decode()).iter("word")
    edges = ("xmin", "ymin", "xmax", "ymax")
    return {
        word.text: [1000 * float(word.get(edge)) / side for edge, side in zip(edges, sides, strict=True)]
        for word in words
    }


def found_by_pdfium(pdf, word):
    with pypdfium2.PdfDocument(pdf) as opened:
        page = opened[0]
        text = page.get_textpage()
        text.count_rects(*text.search(word).get_next())
        left, bottom, right, top = text.get_rect(0)
        to_display = pypdfium2.PdfPosConv(page, (0, 0, 1000, 1000, 0)).to_bitmap
        (x1, x2), (y1, y2) = map(sorted, zip(to_display(left, bottom), to_display(right, top), strict=True))
        return x1, y1, x2, y2


def is_inside(inner, outer):
    return all(outer[axis] - 2 <= inner[axis] < inner[axis + 2] <= outer[axis + 2] + 2 for axis in (0, 1))


def edited(pdf, **entries):
    with pikepdf.open(io.BytesIO(pdf)) as opened:
        for key, value in entries.items():
            opened.pages[0].obj[f"/{key}"] = value
        opened.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "entries",
    [
        {},
        {"Rotate": 90},
        {"Rotate": 180},
        {"CropBox": [40, 100, 560, 760]},
        {"MediaBox": [-50, 30, 600, 800]},
        {"Rotate": 270, "MediaBox": [20, -40, 612, 792], "CropBox": [50, 60, 500, 750]},
    ],
    ids=str,
)
async def test_pixels_stay_the_same_and_words_of_any_script_are_found_in_their_boxes(searchable, entries):
    picture = SCAN.rotate(entries.get("Rotate", 0), expand=True).resize(SCAN.size)
    original = edited(documents.scanned_pdf(picture, dpi=100), **entries)
    pdf = await searchable(original, "\n".join(f"![text]{box} {text}" for box, text in SCRIPTS.items()))
    assert np.array_equal(drawn(pdf), drawn(original))
    boxes, in_reading_order = found_by_poppler(pdf), poppler(pdf).decode()
    for box, text in SCRIPTS.items():
        assert text in in_reading_order
        for word in text.split():
            # With -bbox, pdftotext spells each word from left to right.
            assert is_inside(boxes.get(word) or boxes[word[::-1]], box)
            assert is_inside(found_by_pdfium(pdf, word), box)


@pytest.mark.parametrize("angle", [0, 90, 180])
async def test_words_lie_on_the_printed_ones_even_on_a_sideways_scan(searchable, angle):
    text = " ".join(f"{word}{number}" if number % 9 == 4 else word for number, word in enumerate(TEXT.split() * 2))
    born_digital = edited(documents.text_pdf(text), Rotate=angle)
    box = {0: (100, 80, 900, 300), 90: (700, 100, 920, 900), 180: (100, 700, 900, 920)}[angle]
    pdf = await searchable(documents.scanned_pdf(documents.picture_of(born_digital)), f"![text]{box} {text}")
    for word in (word for word in text.split() if word[-1].isdigit()):
        assert found_by_pdfium(pdf, word) == pytest.approx(found_by_pdfium(born_digital, word), abs=15)


async def test_a_tables_cells_lie_on_the_printed_ones(searchable):
    born_digital = documents.drawn_pdf(documents.table(rows=4, columns=3))
    cells = texts(born_digital)[0].split()
    table = html_table(*(cells[start : start + 3] for start in range(0, 12, 3)))
    pdf = await searchable(
        documents.scanned_pdf(documents.picture_of(born_digital)), f"![table](110,85,570,172){table}"
    )
    for cell in cells:
        assert found_by_pdfium(pdf, cell) == pytest.approx(found_by_pdfium(born_digital, cell), abs=10)


async def test_only_what_is_printed_goes_in(searchable):
    reading = (
        "![title](100,100,900,140) # A **bold** $x^2$\n![image](100,200,900,400) A van\n"
        f"![chart](100,500,900,700) {html_table('12')}\n![footer](100,900,900,920) Foot"
    )
    for layout in ({}, {"include_blocks": False, "extract_footer": True}):
        assert texts(await searchable(documents.scanned_pdf(SCAN), reading, **layout)) == ["A bold x2 Foot"]


async def test_a_plain_reading_is_spread_over_the_page(searchable):
    assert texts(await searchable(documents.scanned_pdf(SCAN), TEXT, mode=Mode.PLAIN)) == [TEXT]


@pytest.mark.parametrize(
    "original",
    [documents.text_pdf(TEXT), documents.scanned_pdf(SCAN, dpi=100, hidden_text=TEXT)],
    ids=["typeset", "ocr"],
)
async def test_a_document_with_good_text_is_left_byte_for_byte(searchable, original):
    assert await searchable(original, READING) == original


def wrong_text(canvas, mode):
    text = canvas.beginText(72, 700)
    text.setTextRenderMode(mode)
    text.textLines(["Tbe wr0ng w0rds", "of an 0ld pr0gram"])
    canvas.drawText(text)


def picture(canvas):
    canvas.drawImage(ImageReader(SCAN), 0, 0, *documents.LETTER)


def invisible_text_over_the_scan(canvas):
    picture(canvas)
    wrong_text(canvas, mode=3)


def painted_text_under_the_scan(canvas):
    wrong_text(canvas, mode=0)
    picture(canvas)


def invisible_text_in_a_form(canvas):
    picture(canvas)
    canvas.beginForm("layer")
    wrong_text(canvas, mode=3)
    canvas.endForm()
    canvas.doForm("layer")


def invisible_text_with_a_real_number_for_its_mode(canvas):
    picture(canvas)
    canvas.addLiteral("3.0 Tr")
    canvas.drawString(72, 700, "Tbe wr0ng w0rds")


@pytest.mark.parametrize(
    "draw",
    [
        invisible_text_over_the_scan,
        painted_text_under_the_scan,
        invisible_text_in_a_form,
        invisible_text_with_a_real_number_for_its_mode,
    ],
)
async def test_a_bad_old_layer_is_replaced_on_the_pages_that_were_read(searchable, draw):
    original = documents.drawn_pdf(draw, draw if draw is not invisible_text_in_a_form else lambda c: c.doForm("layer"))
    pdf = await searchable(original, READING)
    assert texts(pdf) == [TEXT, texts(original)[1]]
    assert np.array_equal(drawn(pdf), drawn(original))


async def test_a_page_that_was_read_only_in_part_keeps_its_old_layer(renderer, tmp_path):
    (path := tmp_path / "scan.pdf").write_bytes(documents.scanned_pdf(SCAN, dpi=100, hidden_text=TEXT))
    response = document(f"![text](100,80,900,180) {' '.join(TEXT.split()[:10])}")
    response.pages[0].status = "failed"
    assert texts(await export(response, "pdf", source=Source(path), renderer=renderer)) == [TEXT]


async def test_a_stamp_on_a_scan_stays_in_its_place_and_is_found_once(searchable):
    def draw(canvas):
        invisible_text_over_the_scan(canvas)
        stamp = canvas.beginText(72, 40)
        for mode, words in ((3, "            "), (0, "Exhibit 12")):
            stamp.setTextRenderMode(mode)
            stamp.textOut(words)
        canvas.drawText(stamp)

    original = documents.drawn_pdf(draw)
    pdf = await searchable(original, f"{READING}\n![footer](100,930,400,960) Exhibit 12")
    assert texts(pdf) == [f"{TEXT} Exhibit 12"]
    assert np.array_equal(drawn(pdf), drawn(original))


async def test_a_page_that_inherits_its_resources_and_leaves_its_state_changed_is_unharmed(searchable):
    with pikepdf.open(io.BytesIO(documents.scanned_pdf(SCAN, dpi=100))) as opened:
        page = opened.pages[0]
        opened.Root.Pages.Resources = page.Resources
        del page.obj.Resources
        page.contents_add(b"q 0.5 0 0 0.5 0 0 cm")
        opened.save(file := io.BytesIO())
    pdf = await searchable(file.getvalue(), READING)
    assert np.array_equal(drawn(pdf), drawn(file.getvalue()))
    assert is_inside(found_by_pdfium(pdf, TEXT.split()[-1]), (100, 80, 900, 180))


async def test_a_scan_pasted_among_good_text_gets_its_words(searchable):
    def draw(canvas):
        documents.writing(TEXT)(canvas)
        canvas.drawImage(ImageReader(documents.scan("Pasted receipt").crop((0, 100, 600, 250))), 72, 300, 288, 72)

    pdf = await searchable(documents.drawn_pdf(draw), f"{READING}\n![text](200,550,400,590) Pasted receipt")
    assert texts(pdf) == [f"Pasted receipt {TEXT}"]


@pytest.mark.parametrize(("kind", "mode"), [("PNG", "RGB"), ("TIFF", "1"), ("BMP", "L")])
async def test_an_image_becomes_a_page_of_its_size_with_its_own_pixels(searchable, kind, mode):
    original = ImageOps.colorize(SCAN, "navy", "white").convert(mode)
    pdf = await searchable(documents.image_file(original, kind, dpi=(100, 100)), READING)
    assert texts(pdf) == [TEXT]
    with pikepdf.open(io.BytesIO(pdf)) as opened:
        assert [float(side) for side in opened.pages[0].mediabox[2:]] == pytest.approx(documents.LETTER, abs=0.1)
        stored = pikepdf.PdfImage(opened.pages[0].Resources.XObject.Scan).as_pil_image()
    assert np.array_equal(stored.convert("RGB"), original.convert("RGB"))


@pytest.mark.parametrize("orientation", range(1, 9))
async def test_a_jpeg_goes_in_as_it_is_and_is_shown_upright(searchable, orientation):
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    corners = Image.fromarray(np.array([[0, 80], [160, 240]], np.uint8)).resize((96, 64), Image.Resampling.NEAREST)
    jpeg = documents.image_file(corners, "JPEG", exif=exif, dpi=(72, 72))
    pdf = await searchable(jpeg, "")
    assert jpeg in pdf
    assert np.allclose(drawn(pdf), ImageOps.exif_transpose(Image.open(io.BytesIO(jpeg))), atol=8)


async def test_every_frame_is_a_page_and_a_failed_one_has_a_note(searchable):
    pdf = await searchable(documents.image_file(SCAN, "TIFF", save_all=True, append_images=[SCAN] * 2), None, READING)
    assert texts(pdf) == ["", TEXT, ""]
    with pikepdf.open(io.BytesIO(pdf)) as opened:
        assert "Page 1 could not be read" in str(opened.pages[0].Annots[0].Contents)


async def test_a_locked_document_stays_locked(searchable):
    pdf = await searchable(documents.drawn_pdf(picture, password="secret"), READING, password="secret")
    assert texts(pdf, "secret") == [TEXT]
    with pytest.raises(pypdfium2.PdfiumError, match="password"):
        texts(pdf)


async def test_another_documents_result_is_refused(searchable):
    with pytest.raises(errors.InvalidRequestError, match="that it was read from"):
        await searchable(documents.scanned_pdf(SCAN), READING, READING)


async def test_a_document_too_long_for_one_call_is_finished_in_the_next(tmp_path):
    (path := tmp_path / "0.pdf").write_bytes(documents.scanned_pdf(SCAN, SCAN))
    pages = document("![text](1,1,500,30) First", "![text](1,1,500,30) 𠮷野").pages
    plans = [plan.make(Source(path), Limits(), page.index, page, tmp_path) for page in pages]
    for step in (0, 1):
        source, path = Source(path), tmp_path / f"{step + 1}.pdf"
        assert compose.apply(source, plans[step:], path, Limits(render_seconds=0)) == 1
    assert texts(path.read_bytes()) == ["First", "𠮷野"]


@pytest.mark.parametrize(
    ("typed", "seen"),
    [("אב 12.5 גד", "דג 12.5 בא"), ("אבגדה ab c וזח", "חזו ab c הדגבא"), ("some אב גד words", "some דג בא words")],
)
async def test_right_to_left_text_is_stored_as_it_is_seen(typed, seen):
    assert direction.visual(typed, direction.is_right_to_left(typed)) == seen
