"""Takes the README's picture, of the sample as the embedded engine reads it: `python -m tests.browser.picture`."""

from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.browser import visitor as visiting
from tests.support.programs import Gateway

PICTURE = Path(__file__).parents[2] / "docs" / "viewer.png"

if __name__ == "__main__":
    with Gateway() as gateway, sync_playwright() as playwright, visiting.launch(playwright) as browser:
        window = browser.new_context(viewport={"width": 1500, "height": 972})
        visitor = visiting.Visitor(window)
        visitor.arrive(gateway.url)
        visitor.button("Try the sample").click()
        expect(visitor.status).to_contain_text("Read 2 pages")
        expect(visitor.image).to_be_visible()
        for kind in ("caption", "table"):
            visitor.tab.locator(f".box[data-kind={kind}]").hover()
        visitor.tab.screenshot(path=PICTURE, animations="disabled")
