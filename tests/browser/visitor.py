"""Someone at the web page."""

import shutil

from playwright import sync_api
from playwright.sync_api import expect

# Conditions are waited for, so this only bounds a failure.
PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


def launch(playwright: sync_api.Playwright):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "These tests need Chromium on PATH, as from: apt-get install chromium"
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-pings", "--no-proxy-server"]
    return playwright.chromium.launch(executable_path=program, args=quiet)


class Visitor:
    def __init__(self, context: sync_api.BrowserContext):
        context.set_default_timeout(PATIENCE_MS)
        self.tab = tab = context.new_page()
        self.requests, self.faults = [], []
        tab.on("request", lambda request: self.requests.append((request.method, request.url)))
        tab.on("pageerror", lambda error: self.faults.append(error.message))
        tab.on("console", self._note)
        # Playwright intercepts the chooser only some time after its first listener, which a key press can outrun.
        tab.on("filechooser", lambda _: None)
        self.status, self.problem = tab.locator("#status"), tab.locator("#problem [role=alert]")
        self.text, self.route, self.image = tab.locator("#text"), tab.locator("#route"), tab.locator("#sheet img")
        self.pages = tab.locator("#pages button:visible")

    def _note(self, message):
        """Breaches of the content security policy are logged as errors. So are refusals, which tests provoke."""
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def button(self, name):
        return self.tab.get_by_role("button", name=name, exact=True)

    def answer(self, label, secret):
        field = self.tab.get_by_role("dialog").get_by_label(label)
        field.fill(secret)
        field.press("Enter")

    def arrive(self, url, key=None):
        self.tab.goto(url)
        if key:
            self.answer("API key", key)
        expect(self.tab.get_by_role("radio", name="balanced")).to_be_checked()

    def choose(self, content, name="report.pdf"):
        with self.tab.expect_file_chooser() as chooser:
            self.button("Choose a file").click()
        chooser.value.set_files({"name": name, "mimeType": "application/pdf", "buffer": content})

    def read(self, content, name="report.pdf"):
        self.choose(content, name)
        expect(self.button("Download")).to_be_enabled()

    def go_to(self, number):
        self.tab.get_by_label("Page number").fill(str(number))
        self.tab.keyboard.press("Enter")

    def download(self, kind):
        self.button("Download").click()
        with self.tab.expect_download() as download:
            self.tab.locator(f"#formats [value={kind}]").click()
        return download.value.suggested_filename, download.value.path().read_bytes()

    def sheet(self):
        """What the page's image looks like on the screen."""
        expect(self.image).to_be_visible()
        return self.image.screenshot()

    def posts(self, path):
        return sum(method == "POST" and url.endswith(path) for method, url in self.requests)
