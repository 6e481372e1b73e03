"""Text from a model or a file's name stays text, and the page asks nothing of any other server."""

import pytest
from playwright.sync_api import expect

from tests.support import marked, service
from tests.support.scripted_engine import Answer

RUN = "window.ran=1"
SCRIPT = f"<script>{RUN}</script>"
ACTIVE = "script, style, iframe, svg, img, a, form, [href], [src], [style], [onerror], [onload], [onmouseover]"


def hostile(remote):
    return [
        SCRIPT,
        f"<img src=x onerror={RUN}>",
        f"<b onmouseover={RUN} style='background: url({remote}/a)'>bold</b>",
        f"[link](javascript:{RUN}) <a href='javascript:{RUN}'>link</a>",
        f"![remote]({remote}/b.png) <img src='{remote}/c.png'> <iframe src='{remote}/d'></iframe>",
        rf"$\href{{javascript:{RUN}}}{{x}}$ $\text{{</math><svg onload={RUN}>}}$",
    ]


@pytest.fixture
def remote():
    with service.Site() as site:
        yield site


@pytest.mark.parametrize("context_options", [{}, {"bypass_csp": True}], ids=["as served", "without its policy"])
def test_hostile_text_runs_nothing_and_fetches_nothing(visitor, engine, gateway, remote):
    texts = hostile(remote.url)
    blocks = [(label, text) for label in ("title", "text", "image", "formula", "code") for text in texts]
    blocks.append(("table", f"<table><tr>{''.join(f'<td>{text}</td>' for text in texts)}</tr></table>"))
    reading = "\n".join(f"![{label}](9,{30 * at},900,{30 * at + 25}) {text}" for at, (label, text) in enumerate(blocks))
    engine.script = lambda _: Answer(reading)
    tab = visitor.tab

    visitor.read(marked.png(1, dpi=100), name := f"<img src=x onerror={RUN}>.png")
    expect(visitor.text).to_contain_text(SCRIPT)
    expect(tab.locator("#name")).to_have_text(name)
    expect(tab.locator("#text, #route, #pages, #name").locator(ACTIVE)).to_have_count(0)
    visitor.text.get_by_text("bold").first.hover()
    visitor.text.get_by_text("link").first.click()
    for view in ("Markdown", "JSON"):
        tab.get_by_role("radio", name=view).check()
        expect(visitor.text).to_contain_text(RUN)
        expect(visitor.text.locator(ACTIVE)).to_have_count(0)

    assert tab.evaluate("window.ran") is None
    assert remote.requests == []
    assert [url for _, url in visitor.requests if not url.removeprefix("blob:").startswith(gateway.url)] == []


def test_markup_that_got_past_the_sanitiser_would_be_stopped_by_the_policy(visitor, remote):
    html = f"<p>slipped</p><img src='{remote.url}/a.png' onerror={RUN}>"
    fragment = {"kind": "text", "label": "text", "box": None, "doubts": [], "html": html}
    visitor.tab.route("**/web/text", lambda route: route.fulfill(json=[fragment]))
    with visitor.tab.expect_console_message(lambda message: "inline event handler" in message.text):
        visitor.read(marked.pdf([1]))
    expect(visitor.text.locator(ACTIVE)).to_have_count(1)
    assert (visitor.tab.evaluate("window.ran"), remote.requests) == (None, [])
    assert all("Content Security Policy" in fault for fault in visitor.faults)
    visitor.faults.clear()
