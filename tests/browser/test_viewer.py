"""A page's image beside its text."""

import io
import re

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser import study
from tests.support import marked
from tests.support.scripted_engine import Answer


@pytest.fixture
def student(visitor, engine):
    engine.script = lambda _: Answer(study.READING)
    visitor.read(study.pdf())
    expect(visitor.image).to_be_visible()
    expect(visitor.text).to_contain_text(study.TITLE)
    return visitor


def expect_lit(tab, kind):
    expect(tab.locator(f".box.lit[data-kind={kind}], .block.lit[data-kind={kind}]")).to_have_count(2)
    expect(tab.locator(".lit")).to_have_count(2)


def test_pointing_at_a_box_or_at_its_text_lights_up_both(student):
    tab, sheet = student.tab, student.image.bounding_box()
    table = tab.locator(".block[data-kind=table]")
    unlit = table.evaluate("block => getComputedStyle(block).background")
    # Where the table is printed on the page, not where its box happens to be.
    tab.mouse.move(sheet["x"] + 0.3 * sheet["width"], sheet["y"] + 0.32 * sheet["height"])
    expect_lit(tab, "table")
    expect(table).not_to_have_css("background", unlit)

    tab.get_by_text(study.CAPTION).hover()
    expect_lit(tab, "caption")
    student.status.hover()
    expect(tab.locator(".lit")).to_have_count(0)


def test_pointing_at_a_box_brings_its_text_into_view(student):
    student.tab.set_viewport_size({"width": 1000, "height": 560})
    caption = student.tab.get_by_text(study.CAPTION)
    expect(caption).not_to_be_in_viewport()
    student.tab.locator(".box[data-kind=caption]").hover()
    expect(caption).to_be_in_viewport()


def test_tables_maths_and_chart_data_are_rendered_and_the_source_is_at_hand(student):
    expect(student.text.get_by_role("row", name="North 11.5 0.8")).to_be_visible()
    above, below = (part.bounding_box() for part in student.text.locator("mfrac > *").all())
    assert above["y"] < below["y"]
    chart = student.text.locator("[data-kind=chart]")
    expect(chart.locator(".generated").get_by_role("row", name="June 55 55")).to_be_visible()
    expect(chart).to_contain_text("may be made up")
    expect(student.route).to_contain_text("may be made up")

    student.tab.get_by_role("radio", name="Markdown").check()
    expect(student.text).to_contain_text(r"\frac{v^2}{2g}")


def test_a_page_that_was_read_twice_lists_its_attempts(visitor, engine):
    engine.script = lambda _: Answer("![text](0,0,1000,1000) This is sheet" if len(engine.calls) == 1 else None)
    visitor.read(marked.pdf([7]))
    visitor.route.get_by_text("2 attempts").click()
    expect(visitor.route.locator("tbody tr")).to_have_text([re.compile("^First.*1540px(?!.*None)"), re.compile("kept")])


def test_a_page_without_boxes_is_rendered_from_its_markdown(visitor, engine):
    engine.script = lambda call: Answer("**Sheet** " + marked.text_of(call.number))
    visitor.read(marked.pdf([8]))
    expect(visitor.text.locator("strong")).to_have_text("Sheet")
    expect(visitor.tab.locator(".box")).to_have_count(0)


def test_everything_can_be_done_with_the_keyboard(visitor, engine):
    def two_blocks(call):
        first, *rest = marked.lines_of(call.number)
        return Answer(f"![title](100,110,500,130) {first}\n![text](100,130,900,260) {' '.join(rest)}")

    def tab_to(target):
        for _ in range(30):
            keyboard.press("Tab")
            if target.evaluate("target => target === document.activeElement"):
                return
        pytest.fail("Tab never got there")

    engine.script, tab, keyboard = two_blocks, visitor.tab, visitor.tab.keyboard
    tab_to(visitor.button("Choose a file"))
    with tab.expect_file_chooser() as chooser:
        keyboard.press("Enter")
    chooser.value.set_files({"name": "a.pdf", "mimeType": "application/pdf", "buffer": marked.pdf([1, 2, 3])})
    expect(visitor.status).to_contain_text("Read 3 pages")

    tab_to(visitor.button("Download"))
    keyboard.press("Enter")
    keyboard.press("Tab")
    with tab.expect_download() as download:
        keyboard.press("Enter")
    assert download.value.suggested_filename == "a.md"

    tab_to(visitor.pages.first)
    keyboard.press("End")
    expect(visitor.text).to_contain_text("sheet 3")
    keyboard.press("ArrowLeft")
    expect(visitor.text).to_contain_text("sheet 2")
    tab_to(tab.locator(".block").first)
    expect_lit(tab, "title")
    keyboard.press("ArrowDown")
    expect_lit(tab, "text")


def test_the_page_follows_the_colour_scheme_and_fits_a_phone(student):
    def brightness():
        return Image.open(io.BytesIO(student.text.screenshot())).convert("L").resize((1, 1)).getpixel((0, 0))

    assert brightness() > 200
    student.tab.emulate_media(color_scheme="dark")
    assert brightness() < 80

    student.tab.set_viewport_size({"width": 360, "height": 700})
    assert student.tab.evaluate("Math.max(document.body.scrollWidth, read.scrollWidth)") == 360
    assert student.image.bounding_box()["y"] < student.text.bounding_box()["y"]
