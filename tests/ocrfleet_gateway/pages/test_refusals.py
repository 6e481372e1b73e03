import json
import re

import pikepdf
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from reportlab.lib.utils import ImageReader

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages import tasks
from ocrfleet_gateway.pages.source import Limits, Source
from tests.support import documents

CASES = json.loads((documents.AWKWARD / "expected.json").read_bytes())


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "error" in case])
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(name):
    with pytest.raises(errors.OcrError, match="|".join(CASES[name]["error"])):
        tasks.count_pages(Source(documents.AWKWARD / name), Limits())


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "pages" in case and "or_error" not in case])
def test_an_awkward_file_has_its_pages_and_only_its_visible_text(name, look):
    case, path = CASES[name], documents.AWKWARD / name
    seen = look(path.read_bytes())

    assert tasks.count_pages(Source(path), Limits()) == len(case["pages"])
    assert seen.facts.blank == (not case["pages"][0])
    text = " ".join(seen.texts)
    assert seen.facts.scanned or all(phrase in text for phrase in case["pages"][0])
    assert not any(phrase in text for phrase in case.get("absent", ()))


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(errors.UnreadableDocumentError, match="No such file"):
        tasks.count_pages(Source(tmp_path / "gone.pdf"), Limits())


def test_a_locked_pdf_opens_with_its_password_only(look):
    locked = documents.text_pdf("Sealed bid", password="open")

    assert look(locked, password="open").texts == ["Sealed bid"]
    with pytest.raises(errors.UnreadableDocumentError) as refusal:
        look(locked, password="guess")
    assert refusal.value.code == "wrong_password"
    assert "guess" not in refusal.value.message


def test_a_password_meant_for_other_files_does_not_lock_an_open_one(look):
    assert not look((documents.AWKWARD / "owner-password.pdf").read_bytes(), password="other").facts.blank


@pytest.mark.parametrize(
    ("data", "limits", "code"),
    [
        (documents.numbered_pdf(1), {"file_bytes": 100}, "file_too_large"),
        (documents.numbered_pdf(3), {"pages": 2}, "too_many_pages"),
        ((documents.AWKWARD / "fax.tif").read_bytes(), {"pages": 1}, "too_many_pages"),
        (documents.image_file(Image.new("1", (2000, 1000))), {"source_megapixels": 1}, "too_many_pixels"),
        (documents.scanned_pdf(Image.new("L", (2000, 1000))), {"source_megapixels": 1}, "too_many_pixels"),
        (documents.image_file(Image.new("1", (10, 200_000))), {}, "page_too_long"),
    ],
    ids=["bytes", "pages", "frames", "pixels", "pixels in a PDF", "strip"],
)
def test_input_past_a_limit_is_refused(look, data, limits, code):
    with pytest.raises(errors.TooLargeError) as refusal:
        look(data, **limits)
    assert refusal.value.code == code


def test_a_page_that_is_not_there_is_refused(look):
    with pytest.raises(errors.InvalidRequestError, match="from 0 to 1"):
        look(documents.numbered_pdf(2), index=2)


def _make_xfa(pdf):
    pdf.Root.AcroForm = pikepdf.Dictionary(Fields=[], XFA=pdf.make_stream(b"<xdp/>"))
    pdf.Root.NeedsRendering = True


def _make_portfolio(pdf):
    pdf.attachments["report.pdf"] = documents.text_pdf("The real content")
    pdf.Root.Collection = pikepdf.Dictionary()


@pytest.mark.parametrize(("edit", "cause"), [(_make_xfa, "XFA"), (_make_portfolio, "portfolio")])
def test_a_placeholder_page_does_not_pass_for_the_document(look, edit, cause):
    with pytest.raises(errors.UnsupportedDocumentError, match=cause):
        look(documents.edited_pdf(documents.text_pdf("Please wait..."), edit))


def _spoil_contents(pdf):
    pdf.pages[0].Contents.write(bytes(range(200)), filter=pikepdf.Name.FlateDecode)


def _spoil_image(pdf):
    for image in pdf.pages[0].Resources.XObject.values():
        image.write(bytes(range(200)), filter=pikepdf.Name.DCTDecode)


@pytest.mark.parametrize("edit", [_spoil_contents, _spoil_image])
def test_a_page_that_damage_has_emptied_is_not_called_blank(look, edit):
    with pytest.raises(errors.UnreadableDocumentError, match="damaged"):
        look(documents.edited_pdf(documents.scanned_pdf(documents.scan("Lost", dpi=50)), edit))


def test_in_a_file_with_wrong_offsets_a_blank_page_is_told_from_a_lost_one(look):
    def empty(pdf):
        del pdf.pages[0].Contents

    def shifted(edit):
        return re.sub(rb"startxref\s+\d+", b"startxref\n9", documents.edited_pdf(documents.text_pdf("Lost"), edit))

    assert look(shifted(empty)).facts.blank
    with pytest.raises(errors.UnreadableDocumentError, match="damaged"):
        look(re.sub(rb"/Contents \d+", b"/Contents 99", shifted(lambda _: None)))


def test_a_stamp_does_not_pass_for_the_lost_scan_under_it(look):
    def page(canvas):
        canvas.drawImage(ImageReader(documents.scan("Lost", dpi=50)), 0, 0, *documents.LETTER)
        canvas.drawString(500, 20, "ACME-000123")

    with pytest.raises(errors.UnreadableDocumentError, match="damaged"):
        look(documents.edited_pdf(documents.drawn_pdf(page), _spoil_image))


SMALL = documents.scan("Harbour manifest", dpi=72).crop((60, 60, 260, 120))
FILES = [documents.image_file(SMALL, kind) for kind in ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")]


@pytest.mark.parametrize("data", FILES, ids=range(len(FILES)))
def test_half_an_image_is_refused(look, data):
    with pytest.raises(errors.UnreadableDocumentError, match="damaged or truncated"):
        look(data[: len(data) // 2])


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(FILES), st.integers(0, 160), st.binary(min_size=1, max_size=4))
def test_a_corrupted_header_gives_a_page_or_a_refusal(look, data, position, noise):
    try:
        seen = look(data[:position] + noise + data[position + len(noise) :], source_megapixels=1)
    except errors.OcrError as refusal:
        assert refusal.status in {413, 415, 422}
    else:
        assert seen.facts.blank or seen.images[0].size == (seen.raster.tiles[0].width, seen.raster.tiles[0].height)
