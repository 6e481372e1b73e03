"""From a file to its pages on the screen, and on to a download."""

import io
import json
import re
import threading
import zipfile

import pypdfium2
import pytest
from playwright.sync_api import expect

from ocrfleet_gateway.export.formats import Format
from tests.browser import study
from tests.support import documents, marked, service
from tests.support.programs import eventually
from tests.support.scripted_engine import Answer


def uploads(gateway, tenant):
    return gateway.http.get("/v1/files", headers=service.as_tenant(tenant)).json()["data"]


@pytest.fixture
def gate(engine):
    """Holds back every page but sheet 1."""
    opened = threading.Event()
    engine.script = lambda call: Answer(gate=None if call.number == 1 else opened)
    yield opened
    opened.set()


@pytest.mark.parametrize("tenant", ["single"])
def test_pages_are_shown_as_they_arrive_even_to_a_tenant_with_one_request_at_a_time(visitor, gate):
    visitor.choose(marked.pdf([1, 2, None]))
    expect(visitor.status).to_have_text("Reading… 1 of 3 pages")
    expect(visitor.text).to_contain_text(marked.text_of(1))
    expect(visitor.route).to_contain_text(re.compile("LightOnOCR-3-0.8B.*1540px.*born-digital"))
    expect(visitor.button("Download")).to_be_disabled()

    visitor.button("Next page").click()
    assert marked.number_in(visitor.sheet()) == 2
    expect(visitor.text).to_contain_text("Waiting for this page")
    gate.set()
    expect(visitor.text).to_contain_text(marked.text_of(2))
    expect(visitor.status).to_contain_text("Read 3 pages")
    visitor.pages.last.click()
    expect(visitor.text).to_have_text("This page is blank")


def test_a_dropped_file_is_read_under_the_chosen_policy_and_can_be_read_again_under_another(visitor):
    visitor.tab.get_by_role("radio", name="accurate").check()
    carry = """bytes => {
        const carried = new DataTransfer();
        carried.items.add(new File([new Uint8Array(bytes)], "dropped.pdf"));
        return carried;
    }"""
    carried = visitor.tab.evaluate_handle(carry, list(marked.pdf([5])))
    visitor.tab.dispatch_event("#drop", "drop", {"dataTransfer": carried})
    expect(visitor.route).to_contain_text("5mp")

    visitor.tab.get_by_label("Policy or model").select_option("balanced")
    visitor.button("Read again").click()
    expect(visitor.route).to_contain_text("1540px")
    assert visitor.posts("/v1/files") == 1


def test_the_sample_can_be_tried(visitor):
    visitor.button("Try the sample").click()
    expect(visitor.pages).to_have_count(2)
    expect(visitor.image).to_be_visible()


def test_every_format_downloads_without_a_second_reading(visitor, engine):
    engine.script = lambda _: Answer(study.READING)
    visitor.read(study.pdf(), "Étude 1.pdf")
    readings = len(engine.calls)
    files = {kind: visitor.download(kind) for kind in Format}

    assert (len(engine.calls), visitor.posts("/v1/ocr"), visitor.posts("/v1/files")) == (readings, 1, 1)
    assert [name for name, _ in files.values()] == ["Étude 1" + kind.suffix for kind in Format]
    content = {kind: data for kind, (_, data) in files.items()}
    with zipfile.ZipFile(io.BytesIO(content.pop("tables"))) as tables:
        assert b"North,11.5,0.8" in b"".join(map(tables.read, tables.namelist()))
    assert study.TITLE in pypdfium2.PdfDocument(content.pop("pdf"))[0].get_textpage().get_text_range()
    assert all(study.INTRODUCTION.encode() in data for data in content.values())
    assert b'<img src="data:image/jpeg' in content["html"]


def test_stopping_frees_the_engine_and_a_download_names_the_pages_that_were_not_read(visitor, engine, gate):
    visitor.choose(marked.pdf([1, 2]))
    expect(visitor.status).to_contain_text("1 of 2")
    eventually(lambda: 2 in engine.numbers)
    visitor.button("Stop").click()
    expect(visitor.status).to_have_text("Stopped after 1 of 2 pages")
    eventually(lambda: any(call.aborted for call in engine.calls))
    assert b"Page 2 could not be read" in visitor.download("markdown")[1]
    assert len(pypdfium2.PdfDocument(visitor.download("pdf")[1])) == 2


def test_a_locked_pdf_asks_for_its_password_until_it_is_right(visitor, engine):
    engine.script = lambda _: Answer("![text](100,80,900,120) The vault is open.")
    visitor.choose(documents.text_pdf("The vault is open.", password="{sésame} "))
    visitor.answer("Password", "guess")
    expect(visitor.tab.get_by_role("dialog")).to_contain_text("The password does not open this PDF")
    visitor.answer("Password", "{sésame} ")
    expect(visitor.text).to_contain_text("The vault is open.")
    expect(visitor.image).to_be_visible()
    assert visitor.download("pdf")[1].startswith(b"%PDF")


@pytest.mark.parametrize("way", ["Close", "Forget key", "leaving"])
def test_the_upload_is_erased_when_the_visitor_is_done(visitor, gateway, tenant, way):
    visitor.read(marked.pdf([1]))
    assert len(uploads(gateway, tenant)) == 1
    if way == "leaving":
        visitor.tab.goto("about:blank")
    else:
        visitor.button(way).click()
    eventually(lambda: not uploads(gateway, tenant))


def test_a_file_that_has_expired_is_uploaded_again(visitor, gateway, tenant):
    visitor.read(marked.pdf([1, 2, 3, 4]))
    gateway.http.delete(f"/v1/files/{uploads(gateway, tenant)[0]['id']}", headers=service.as_tenant(tenant))
    visitor.go_to(4)
    assert marked.number_in(visitor.sheet()) == 4
    assert len(uploads(gateway, tenant)) == 1


def test_500_pages_are_uploaded_once_and_only_those_looked_at_are_drawn(visitor):
    visitor.read(marked.pdf([1, *[None] * 248, 250, *[None] * 249, 500]))
    expect(visitor.status).to_contain_text("Read 500 pages")
    visitor.go_to(500)
    expect(visitor.text).to_contain_text(marked.text_of(500))
    assert marked.number_in(visitor.sheet()) == 500

    visitor.tab.get_by_label("Find in document").fill("SHEET 250")
    expect(visitor.pages).to_have_count(1)
    visitor.tab.keyboard.press("Enter")
    expect(visitor.text.locator(".match")).to_contain_text(marked.text_of(250))
    assert len(json.loads(visitor.download("json")[1])["pages"]) == 500
    assert visitor.posts("/v1/files") == 1
    assert visitor.posts("/web/image") <= 5
