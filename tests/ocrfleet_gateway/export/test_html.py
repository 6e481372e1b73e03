import base64

import lxml.html
import pytest
from hypothesis import given
from PIL import Image
from playwright.sync_api import sync_playwright

from ocrfleet_crds.catalog import Mode
from ocrfleet_gateway.export import markup
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Source
from tests.ocrfleet_gateway.export.exporting import export, exported, program
from tests.ocrfleet_gateway.grounding.samples import REPORT, document, html_table, marked, page, soup
from tests.support import documents

PICTURE = "data:image/png;base64," + base64.b64encode(documents.image_file(Image.new("L", (40, 30)))).decode()
REMOTE = "http://pictures.invalid"
HOSTILE = [
    "<script>document.title = 'ran'</script>",
    "<img src=x onerror=\"document.title = 'ran'\">",
    "<b onclick=\"document.title = 'ran'\" style='position: fixed'>b</b>",
    "[link](javascript:document.title='ran') <a href=\"javascript:document.title='ran'\">link</a>",
    f"![remote]({REMOTE}/a.png) <img src='{REMOTE}/b.png'> <{REMOTE}/c>",
    f"<style>@import '{REMOTE}/d.css';</style><iframe src='{REMOTE}'></iframe><meta http-equiv=refresh content=0>",
    rf"$\href{{{REMOTE}}}{{x}}$ $\style{{background:url({REMOTE}/e)}}{{x}}$ $\text{{</math><img src=x onerror=1>}}$",
    r"$\text{&#x3C;script&#x3E;document.title = 'ran'&#x3C;/script&#x3E;}$",
    '"><svg onload="document.title = \'ran\'">',
]
HOSTILE_PAGE = marked(
    *(f"{label}: {text}" for text in HOSTILE for label in ("title", "text", "code", "formula", "image")),
    f"table: {html_table(HOSTILE)}",
)
ACTIVE = "//script|//style|//iframe|//meta|//svg|//a|//img|//@href|//@style|//@*[starts-with(name(), 'on')]"


def rendered(block):
    return markup.render_block(page(marked(block)).blocks[0])


def tree(fragment):
    return lxml.html.fragment_fromstring(fragment, create_parent="div")


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ("section: **Costs**", "<h2><strong>Costs</strong></h2>"),
        ("text: $5 or $6, \\$7", "<p>$5 or $6, $7</p>"),
        ("text: List<String> and 10<sup>3</sup>", "<p>List&lt;String&gt; and 10<sup>3</sup></p>"),
        (
            "text: *n*th, ***a** b*, 是**重点**内",
            "<p><em>n</em>th, <em><strong>a</strong> b</em>, 是<strong>重点</strong>内</p>",
        ),
        ("text: > Said", "<blockquote>\n<p>Said</p>\n</blockquote>"),
        ("list: 1. a\n7. b", '<ol>\n<li value="1">a</li>\n<li value="7">b</li>\n</ol>'),
        ("list: - 1\n- 2", "<ul>\n<li>1</li>\n<li>2</li>\n</ul>"),
        ("footnote: * Provisional", '<div class="footnote"><p>* Provisional</p>\n</div>'),
        ("text: [1](see also)", "<p>[1](see also)</p>"),
        ("text: ```x = 1\ny\n```", "<pre><code>x = 1\ny\n</code></pre>"),
        ("code: a < b", "<pre><code>a &lt; b\n</code></pre>"),
        (r"formula: \frac{", r'<p><code class="latex">\frac{</code></p>'),
        (r"text: $\nosuch{x}$", r'<p><code class="latex">\nosuch{x}</code></p>'),
    ],
)
def test_a_block_is_rendered(block, expected):
    assert rendered(block) == expected


@pytest.mark.parametrize(
    "block",
    [
        r"text: a \$\frac{x}{y}\$ b",
        r"text: a $ \frac{x}{y} $ b",
        r"text: $5% + \frac{x}{y}$",
        "formula: a\n+ \\frac{x}{y}\n= 1",
        r"formula: \begin{aligned} a &= \frac{x}{y} \\ b &< 1 \end{aligned}",
        "table: " + html_table([r"$a<\frac{x}{y}$"]),
    ],
)
def test_maths_is_mathml(block):
    assert [fraction.text_content() for fraction in tree(rendered(block)).xpath("//math//mfrac")] == ["xy"]


@pytest.mark.parametrize(
    "text",
    [
        "10*20*30 cm", "(a+b)*c*(d)", "138****1234 or 139****5678", "12%*, 13%*, 14%", "__init__", "> 50 kg", ">= 5",
        "- 12,5 %", "- 3 -", "Total\n-", "Cost ($) and price ($)", "$5 a day (in US$)", "5$/kg, 6$/l", "5$, 6$ ou 7$",
        "- - - - - - - - - - - - Total", ">>> import this",
    ],
)  # fmt: skip
def test_printed_signs_are_not_taken_for_markup(text):
    assert tree(rendered(f"text: {text}")).text_content() == text
    assert exported(document(marked(f"text: {text}")), "text").decode() == f"{text}\n\f"


@pytest.mark.parametrize("opening", ["1. ", "> - ", "- > 1) "])
def test_text_is_kept_however_deeply_it_is_nested(opening):
    block = f"text: {opening * 30}harbour"
    assert "harbour" in rendered(block)
    assert b"harbour" in exported(document(marked(block)), "text")


@pytest.mark.parametrize("latex", ["x", "a + b", "f(x, y)", "2x", "-", "]0, 1[", "ab = cd", r"\sin x", "p < 0.05"])
def test_short_maths_is_not_taken_for_prices(latex):
    assert len(tree(rendered(f"text: $5 buys ${latex}$ at $6")).xpath("//math")) == 1


def test_a_paragraph_longer_than_any_page_is_whole():
    assert tree(rendered("text: " + "a &amp; <b>b</b> " * 4000)).text_content() == ("a & b " * 4000).strip()


def test_macros_are_not_expanded():
    assert "<math" not in rendered(r"formula: \def\a{xx}\def\b{\a\a}\b")


def test_a_page_has_a_fragment_for_each_block_and_a_table_keeps_its_spans():
    report = page(REPORT)
    fragments = markup.render_page(report)
    assert fragments == [markup.render_block(block) for block in report.blocks]
    assert tree("".join(fragments)).xpath("//th[@colspan=2]/text() | //th[@rowspan=2]/text()") == ["Port", "Tonnes"]


@pytest.mark.parametrize("mode", Mode)
def test_hostile_text_is_shown_and_nothing_in_it_is_active(mode):
    shown = tree("".join(markup.render_page(page(HOSTILE_PAGE, mode=mode))))
    assert shown.xpath(ACTIVE) == []
    assert HOSTILE[0] in shown.text_content()


@given(soup)
def test_no_text_makes_anything_active(text):
    assert tree("".join(markup.render_page(page(text + HOSTILE[1] + text)))).xpath(ACTIVE) == []


@pytest.mark.parametrize("uri", [f"{REMOTE}/a.png", "data:image/svg+xml;base64,AAAA", f'{PICTURE}" onload="1', "/a"])
def test_only_an_inline_bitmap_is_a_picture(uri):
    (block,) = page(marked("image: A van")).blocks
    assert "<img" not in markup.render_block(block, uri)
    assert tree(markup.render_block(block, PICTURE)).xpath("//img/@src | //img/@alt") == [PICTURE, "A van"]


async def test_pictures_that_the_result_lacks_are_cropped_from_the_source(tmp_path):
    (path := tmp_path / "scan.png").write_bytes(documents.image_file(Image.new("L", (400, 400), 128)))
    async with Renderer(workers=1) as renderer:
        data = await export(document(REPORT), "html", source=Source(path), renderer=renderer)
    assert [uri[:15] for uri in lxml.html.fromstring(data).xpath("//img/@src")] == ["data:image/jpeg"] * 2


def test_in_a_browser_the_file_shows_its_pictures_and_maths_and_runs_and_fetches_nothing(tmp_path):
    response = document(REPORT, HOSTILE_PAGE, None)
    response.pages[0].images[1].image_base64 = PICTURE
    response.pages[1].images[0].image_base64 = f"{REMOTE}/f.png"
    response.pages[1].warnings = HOSTILE
    response.pages[2].error.message = name = "</title>" + HOSTILE[0]
    (path := tmp_path / "report.html").write_bytes(exported(response, "html", name=name))
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program("chromium")) as browser:
        # Without the file's own policy, so that it is the sanitiser that is tested.
        tab = browser.new_context(bypass_csp=True, offline=True).new_page()
        requests = []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(path.as_uri())
        assert (tab.title(), requests) == (name, [path.as_uri()])
        assert tab.evaluate("[...document.images].map(image => image.naturalWidth)") == [40]
        above, below = (part.bounding_box() for part in tab.locator("mfrac > *").all())
        assert above["y"] < below["y"]
