"""What a visitor sees when something is wrong."""

import pytest
from playwright.sync_api import expect

from tests.support import marked, service
from tests.support.programs import Gateway
from tests.support.scripted_engine import Answer


def test_a_file_that_cannot_be_read_gets_the_reason_and_another_can_be_chosen(visitor):
    visitor.choose(b"PK\x03\x04 a letter", "letter.docx")
    expect(visitor.problem).to_contain_text("letter.docx: This file type is not supported; send a PDF")
    visitor.read(marked.pdf([1]))
    expect(visitor.problem).to_be_hidden()


def test_a_wrong_key_is_refused_and_the_right_one_is_kept_for_the_tab(stranger, gateway, tenant):
    tab, dialog = stranger.tab, stranger.tab.get_by_role("dialog")
    tab.goto(gateway.url)
    stranger.answer("API key", "not-the-key")
    expect(dialog.get_by_role("alert")).to_contain_text("The API key is not valid")
    stranger.answer("API key", "“curly”")
    expect(dialog.get_by_role("alert")).to_contain_text("only ASCII")
    tab.keyboard.press("Escape")
    expect(stranger.problem).to_contain_text("needs an API key")

    stranger.button("Enter key").click()
    stranger.answer("API key", f" {service.key_of(tenant)} ")
    expect(stranger.button("Forget key")).to_be_visible()
    stranger.arrive(gateway.url)
    assert not any(service.key_of(tenant) in url for _, url in stranger.requests)
    assert tab.context.storage_state() == {"cookies": [], "origins": []}


def test_a_failed_page_is_marked_and_the_others_are_shown(visitor, engine):
    engine.script = lambda call: Answer(status=400) if call.number == 2 else Answer()
    visitor.read(marked.pdf([1, 2, 3]))
    expect(visitor.status).to_contain_text("1 failed")
    expect(visitor.text).to_contain_text(marked.text_of(1))
    visitor.tab.get_by_label("Needs a look (1)").check()
    visitor.pages.click()
    expect(visitor.route).to_contain_text("This page failed")


def test_a_stream_that_breaks_off_is_not_taken_for_the_whole_document(visitor, gateway, tenant):
    whole = gateway.read(marked.pdf([1, 2]), key=service.key_of(tenant), stream=True).text
    visitor.tab.route("**/v1/ocr", lambda route: route.fulfill(body=whole[: whole.rindex("event: page") + 40]))
    visitor.read(marked.pdf([1, 2]))
    expect(visitor.problem).to_contain_text("The connection was lost")
    expect(visitor.status).to_have_text("Stopped after 1 of 2 pages")
    expect(visitor.pages.last).to_contain_text("Not read")


def test_a_second_reading_that_is_refused_leaves_the_first(visitor):
    visitor.read(marked.pdf([1]))
    visitor.tab.route("**/v1/ocr", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    visitor.button("Read again").click()
    expect(visitor.problem).to_contain_text("answered 502")
    assert marked.text_of(1).encode() in visitor.download("text")[1]


@pytest.mark.parametrize("tenant", ["full"])
def test_a_large_file_that_cannot_be_stored_is_shown_without_images(visitor, tmp_path):
    (path := tmp_path / "scan.png").write_bytes(marked.png(4, dpi=100) + bytes(17 * 2**20))
    visitor.tab.locator("#file").set_input_files(path)
    expect(visitor.text).to_contain_text(marked.text_of(4))
    expect(visitor.tab.locator("#no-image")).to_contain_text("quota")
    assert visitor.posts("/web/image") == 0


def test_with_no_database_and_no_keys_documents_are_still_read_and_shown(stranger, engine, tmp_path):
    (tmp_path / "in-the-way").touch()
    with Gateway("--backend", engine.url, "--data-dir", tmp_path / "in-the-way" / "data", "--no-job-worker") as gateway:
        assert service.refusal(service.upload(gateway, b"%PDF", "anyone")) == (503, "database_unavailable")
        stranger.arrive(gateway.url)
        stranger.read(marked.pdf([3]))
        expect(stranger.text).to_contain_text(marked.text_of(3))
        assert marked.number_in(stranger.sheet()) == 3
        assert stranger.download("pdf")[1].startswith(b"%PDF")

        stranger.tab.get_by_role("link", name="Fleet").click()
        expect(stranger.tab.locator("#jobs")).to_contain_text("database")
        expect(stranger.tab.locator("#models")).to_contain_text("Ready")
    expect(stranger.tab.locator("#models")).to_contain_text("out of date. The gateway cannot be reached")
