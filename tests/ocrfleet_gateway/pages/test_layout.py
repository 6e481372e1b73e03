"""Sizes, turns and tiles, and the way back from them."""

import base64
import io
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from ocrfleet_crds.catalog import Resolution
from ocrfleet_gateway.geometry import WHOLE_PAGE, Box
from ocrfleet_gateway.pages import cuts, layout, tasks
from ocrfleet_gateway.pages.raster import WHOLE, RenderSpec
from ocrfleet_gateway.pages.source import Limits
from tests.support import documents

LETTER = documents.text_pdf(documents.prose(200))
SPLIT = RenderSpec(Resolution.PX_1540, 32, split=True)
inches = st.floats(0.05, 200)


def inked_box(image):
    """Where an engine would say that the ink is."""
    edges = image.convert("L").point(lambda shade: shade < 128).getbbox()
    return Box(*(round(1000 * edge / side) for edge, side in zip(edges, image.size * 2, strict=True)))


@pytest.mark.parametrize(
    ("resolution", "unit", "size"),
    [
        ("1540px", 32, (1184, 1536)),
        ("1540px", 28, (1176, 1540)),
        ("2048px", 32, (1568, 2048)),
        ("5mp", 32, (1952, 2528)),
    ],
)
def test_a_letter_page_fills_the_resolution(look, resolution, unit, size):
    seen = look(LETTER, RenderSpec(Resolution(resolution), unit))

    assert seen.images[0].size == size
    assert seen.raster.dimensions.width / seen.raster.dimensions.height == pytest.approx(8.5 / 11, abs=0.001)
    assert seen.facts == look(LETTER, None).facts


@given(inches, st.floats(0.4, 2.5), st.floats(10, 1200) | st.just(np.inf), st.sampled_from([28, 32]))
def test_sizes_are_whole_units_within_each_cap_and_grow_with_the_resolution(width, aspect, native_dpi, unit):
    plan = layout.Layout(layout.Sheet(width, width * aspect, native_dpi))
    small, medium, large = (plan.sizes(RenderSpec(resolution, unit))[0] for resolution in Resolution)

    assert all(side > 0 and side % unit == 0 for side in (*small, *medium, *large))
    assert max(small) <= 1540 and max(medium) <= 2048 and large[0] * large[1] <= 5_000_000
    assert small[0] <= medium[0] <= large[0] <= width * native_dpi + unit


@pytest.mark.parametrize("wrap", [documents.image_file, documents.scanned_pdf])
def test_a_scan_is_not_blown_up(look, wrap):
    seen = look(wrap(documents.scan(documents.prose(50), dpi=64)), RenderSpec(Resolution.MP_5, 32))

    assert seen.images[0].size == (544, 704)
    assert {sizing.pixels for sizing in seen.facts.sizing.values()} == {544 * 704}


def test_a_page_in_larger_units_has_its_true_dpi(look):
    assert look((documents.AWKWARD / "userunit.pdf").read_bytes()).raster.dimensions.dpi == 140


def test_the_digest_follows_the_pixels(look):
    same, other = documents.text_pdf("", documents.prose(200)), documents.text_pdf(documents.prose(200, seed=1))

    assert look(LETTER).raster.digest == look(same, index=1).raster.digest != look(other).raster.digest


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_text_that_is_displayed_on_its_side_is_read_upright_and_boxed_as_displayed(look, degrees):
    seen = look(documents.edited_pdf(LETTER, lambda pdf: pdf.pages[0].rotate(degrees, relative=True)))
    upright = look(LETTER).images[0]

    assert inked_box(seen.images[0]).iou(inked_box(upright)) > 0.98
    on_page = seen.raster.tiles[0].to_page(inked_box(seen.images[0]))
    assert on_page.iou(inked_box(upright.rotate(-degrees, expand=True))) > 0.98
    assert all(line.box.shared_area(on_page) > 0.7 * line.box.area for line in seen.facts.lines)


SCAN = documents.scan(documents.prose(120), dpi=100).crop((0, 0, 832, 512))


@pytest.mark.parametrize(
    ("degrees", "wrap"),
    [
        (0, documents.image_file),
        (90, documents.image_file),
        (180, documents.scanned_pdf),
        (270, lambda picture: documents.image_file(ImageOps.invert(picture))),
    ],
    ids=["upright", "sideways", "upside down in a PDF", "sideways and white on black"],
)
def test_a_scan_is_turned_upright(look, degrees, wrap):
    assert look(wrap(SCAN.rotate(degrees, expand=True))).raster.tiles[0].turns == degrees // 90


def test_a_scan_that_is_both_sideways_and_skewed_is_turned(look):
    picture = SCAN.rotate(93, Image.Resampling.BICUBIC, expand=True, fillcolor=255)

    assert look(documents.image_file(picture)).raster.tiles[0].turns == 1


def test_marks_that_read_no_way_up_are_left_as_they_lie(look):
    assert look(documents.image_file(documents.handwriting().rotate(90, expand=True))).raster.tiles[0].turns == 0


def test_a_sideways_stamp_does_not_turn_the_page(look):
    def stamped(canvas):
        documents.writing(documents.prose(40))(canvas)
        canvas.rotate(90)
        canvas.drawString(200, -30, "Downloaded from the harbour office on Monday morning")

    pdf = documents.drawn_pdf(stamped)
    assert look(pdf).raster.tiles[0].turns == 0
    assert look(documents.image_file(documents.picture_of(pdf, dpi=100))).raster.tiles[0].turns == 0


def assert_cut_at_white_space(images):
    for image in images:
        shades = np.asarray(image.convert("L"))
        assert min(shades[[0, -1]].min(), shades[:, [0, -1]].min()) > 200


STRIP = documents.text_pdf("\n".join(f"Item {number} of the receipt" for number in range(200)), size=(300, 3200))


@pytest.mark.parametrize(
    "data", [STRIP, documents.image_file(documents.picture_of(STRIP, dpi=100))], ids=["PDF", "PNG"]
)
def test_a_long_strip_is_read_in_legible_tiles(look, data):
    seen = look(data)
    boxes = [tile.to_page(WHOLE_PAGE) for tile in seen.raster.tiles]

    assert len(boxes) == seen.facts.sizing[Resolution.PX_1540].tiles > 2
    assert seen.facts.sizing[Resolution.PX_1540].small_print_px > 13
    assert_cut_at_white_space(seen.images)
    assert (boxes[0].y1, boxes[-1].y2) == (0, 1000)
    assert all(0 <= upper.y2 - lower.y1 <= 1 for upper, lower in itertools.pairwise(boxes))


def test_a_wide_strip_is_read_from_left_to_right_without_its_empty_stretches(look):
    def panels(canvas):
        for x in (50, 900, 5000):
            canvas.drawString(x, 100, f"Panel at {x}")

    seen = look(documents.drawn_pdf(panels, size=(6000, 200)))

    places = [tile.to_page(inked_box(image)) for tile, image in zip(seen.raster.tiles, seen.images, strict=True)]
    assert [place.x1 for place in places] == pytest.approx([8, 150, 833], abs=2)


def test_a_split_page_is_cut_between_lines_and_drawn_larger(look):
    seen = look(documents.text_pdf(documents.prose(600)), SPLIT)

    assert [image.width for image in seen.images] == [1536, 1536]
    assert_cut_at_white_space(seen.images)


def test_a_split_keeps_two_columns_in_reading_order(look):
    def article(canvas):
        canvas.drawCentredString(306, 740, "A title that spans both of the columns below it")
        for column, row in itertools.product(range(2), range(40)):
            canvas.drawString(60 + 250 * column, 700 - 15 * row, documents.prose(12, seed=row + 40 * column)[:41])

    seen = look(documents.drawn_pdf(article), SPLIT)
    title, left, right = (tile.to_page(WHOLE_PAGE) for tile in seen.raster.tiles)

    assert title.y2 <= left.y1 + 1 and left.x2 <= right.x1 + 1
    assert_cut_at_white_space(seen.images)


def test_a_split_keeps_the_rows_of_a_table_whole(look):
    def ledger(canvas):
        for column, row in itertools.product(range(4), range(40)):
            canvas.drawString(80 + 125 * column, 700 - 15 * row, f"{row * 7919 + column:012,}")

    assert [tile.region.width for tile in look(documents.drawn_pdf(ledger), SPLIT).raster.tiles] == [1, 1]


@given(st.integers(0, 99), st.integers(1, 120), st.integers(1, 120), st.floats(0, 1), st.floats(0.05, 1))
def test_cuts_cover_the_page_exactly_once(seed, rows, columns, density, longest):
    mask = (np.random.default_rng(seed).random((rows, columns)) < density**4).astype(np.uint8)

    for parts in (
        cuts.split(mask, WHOLE),
        cuts.bands(mask, WHOLE, longest),
        cuts.bands(mask, WHOLE, longest, across=True),
    ):
        assert all(part.width > 0 and part.height > 0 for part in parts)
        assert sum(part.width * part.height for part in parts) == pytest.approx(1)


def test_crops_and_previews_show_the_page_as_displayed(save):
    def red_corner(canvas):
        canvas.setFillColor("red")
        canvas.rect(0, 396, 306, 396, stroke=0, fill=1)

    source = save(
        documents.edited_pdf(documents.drawn_pdf(red_corner), lambda pdf: pdf.pages[0].rotate(90, relative=True))
    )
    boxes = [Box(520, 20, 980, 480), Box(20, 20, 20, 20)]
    crops = tasks.crop(source, Limits(), 0, boxes, Resolution.PX_1540, None)
    red, point = (
        Image.open(io.BytesIO(base64.b64decode(uri.removeprefix("data:image/jpeg;base64,")))) for uri in crops
    )
    preview = Image.open(io.BytesIO(tasks.preview(source, Limits(), 0, 400)))

    assert red.size == (708, 547) and red.getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=3)
    assert point.getpixel((0, 0)) == 255
    assert preview.size == (400, 309) and preview.getpixel((300, 50)) == pytest.approx((255, 0, 0), abs=3)
