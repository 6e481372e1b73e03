"""Every way of storing one picture gives the engine that picture."""

import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin
from reportlab.lib.utils import ImageReader

from ocrfleet_gateway.pages import tasks
from ocrfleet_gateway.pages.source import Limits
from tests.support import documents

PAGE = documents.scan(documents.prose(60), dpi=100).crop((64, 64, 704, 256))
SHADES = np.asarray(PAGE)
BLACK = Image.new("L", PAGE.size)


def assert_shows(seen, expected=PAGE, tolerance=2):
    (image,) = seen.images
    assert image.size == expected.size
    assert np.abs(np.asarray(image.convert("L"), int) - np.asarray(expected)).mean() <= tolerance


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "BMP", "GIF"])
def test_pixels_reach_the_engine_unchanged(look, kind):
    assert_shows(look(documents.image_file(PAGE, kind)), tolerance=0)


def test_colour_is_kept_and_grey_takes_one_channel(look):
    coloured = ImageOps.colorize(PAGE, "navy", "ivory")

    assert look(documents.image_file(coloured)).images[0].tobytes() == coloured.tobytes()
    assert look(documents.image_file(PAGE.convert("RGB"))).images[0].mode == "L"


STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_an_exif_orientation_is_part_of_how_the_page_is_displayed(look, kind, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    seen = look(documents.image_file(PAGE.transpose(STORED_AS[orientation]), kind, exif=exif))

    assert_shows(seen, tolerance=3)
    assert (seen.raster.dimensions.width, seen.raster.dimensions.height) == PAGE.size
    assert seen.raster.tiles[0].turns == 0


def _palette_with_alpha():
    picture = Image.fromarray(SHADES).convert("P")
    picture.putpalette(bytes(768))
    return documents.image_file(picture, transparency=bytes(range(255, -1, -1)))


@pytest.mark.parametrize(
    "data",
    [
        documents.image_file(Image.merge("LA", [BLACK, ImageOps.invert(PAGE)])),
        documents.image_file(Image.merge("RGBA", [BLACK] * 3 + [ImageOps.invert(PAGE)]), "WEBP", lossless=True),
        _palette_with_alpha(),
        documents.image_file(PAGE.convert("CMYK"), "TIFF"),
        documents.image_file(Image.fromarray(SHADES.astype(np.uint16) * 257)),
        documents.image_file(Image.fromarray(SHADES.astype(np.uint16) * 16), "TIFF"),
        documents.image_file(Image.fromarray(SHADES.astype(np.int32) << 20), "TIFF"),
        documents.image_file(Image.fromarray(SHADES.astype(np.float32) / 255), "TIFF"),
        documents.image_file(Image.fromarray(~(SHADES.astype(np.uint16) * 257)), "TIFF").replace(
            b"\x06\x01\x03\0\x01\0\0\0\x01", b"\x06\x01\x03\0\x01\0\0\0\0"
        ),
    ],
    ids=["LA", "RGBA", "palette", "CMYK", "16 bits", "12 bits in 16", "32 bits", "float", "white is zero"],
)
def test_any_kind_of_pixel_comes_out_as_ink_on_paper(look, data):
    assert_shows(look(data))


def test_white_text_on_nothing_is_put_on_black(look):
    data = documents.image_file(Image.merge("LA", [Image.new("L", PAGE.size, 255), ImageOps.invert(PAGE)]))

    assert_shows(look(data), ImageOps.invert(PAGE))


def test_oblong_fax_pixels_are_made_square(look):
    seen = look(documents.image_file(PAGE.resize((640, 96)), "TIFF", dpi=(200, 100)))

    assert_shows(seen, tolerance=10)


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "PNG"])
def test_each_frame_is_a_page_in_any_order(save, kind):
    frames = [Image.new("L", (32 * 4, 32), shade) for shade in (0, 100, 200)]
    source = save(documents.image_file(frames[0], kind, save_all=True, append_images=frames[1:]))

    assert tasks.count_pages(source, Limits()) == 3
    previews = [tasks.preview(source, Limits(), index, 64) for index in (2, 0, 1, 2)]
    assert len(set(previews)) == 3
    assert previews[0] == previews[3]


def test_a_tiff_thumbnail_is_no_page(look, save, tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "scan.tif", new=True) as file:
        for picture, kind in ((PAGE.reduce(8), 1), (PAGE, 0)):
            picture.save(file, "TIFF", tiffinfo={ExifTags.Base.NewSubfileType: kind})
            file.newFrame()
    data = (tmp_path / "scan.tif").read_bytes()

    assert tasks.count_pages(save(data), Limits()) == 1
    assert_shows(look(data))


def test_the_second_picture_in_a_phone_jpeg_is_no_page(save):
    data = documents.image_file(PAGE, "MPO", save_all=True, append_images=[PAGE.reduce(4)])

    assert tasks.count_pages(save(data), Limits()) == 1


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (4000, 2)])
def test_an_image_of_any_shape_can_be_drawn(look, size):
    noise = np.random.default_rng(0).integers(0, 255, size[::-1], np.uint8)
    seen = look(documents.image_file(Image.fromarray(noise)))

    assert seen.facts.blank if size == (1, 1) else seen.images


def _fitting_jpeg(size=(1024, 768), **options):
    picture, file = (
        documents.scan(documents.prose(60)).convert("RGB").crop((0, 0, 1024, 768)).resize(size),
        io.BytesIO(),
    )
    picture.paste((200, 30, 30), (900, 700, 1000, 760))
    picture.save(file, "JPEG", **options)
    return file.getvalue()


def _in_a_pdf(jpeg, stamp=""):
    def draw(canvas):
        canvas.drawImage(ImageReader(io.BytesIO(jpeg)), 0, 0, 512, 384)
        if stamp:
            canvas.drawString(20, 20, stamp)

    return documents.drawn_pdf(draw, size=(512, 384))


@pytest.mark.parametrize("wrap", [bytes, _in_a_pdf])
def test_a_jpeg_that_fits_is_passed_on_without_its_metadata(look, wrap):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Secret"
    jpeg = _fitting_jpeg(exif=exif, comment="Secret")

    (sent,) = look(wrap(jpeg)).images

    assert sent.format == "JPEG"
    assert b"Secret" not in sent.fp.getvalue()
    assert sent.tobytes() == Image.open(io.BytesIO(jpeg)).tobytes()


def test_a_jpeg_is_not_passed_on_when_it_is_more_or_less_than_the_page_shows(look):
    mirrored = Image.Exif()
    mirrored[ExifTags.Base.Orientation] = 2
    jpeg = _fitting_jpeg()
    stamped = look(_in_a_pdf(_fitting_jpeg(size=(1536, 1152)), stamp="Void"))

    assert stamped.images[0].format == "PNG"
    assert look(_fitting_jpeg(exif=mirrored)).images[0].format == "PNG"
    assert look(jpeg + jpeg).images[0].format == "PNG"
