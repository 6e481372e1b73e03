import asyncio
import io
import types
from pathlib import Path

import pytest
from PIL import Image

import ocrfleet_gateway
from ocrfleet_gateway import errors
from ocrfleet_gateway.api import web_copies
from tests.support import documents, marked, service
from tests.support.programs import Gateway, inline, soon
from tests.support.scripted_engine import ScriptedEngine

WEB = Path(ocrfleet_gateway.__file__).parent / "web"
MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    keys = service.keys_file(tmp_path_factory.mktemp("keys"), "ours", "theirs")
    with ScriptedEngine() as engine, Gateway("--backend", engine.url, "--api-keys", keys, "--no-job-worker") as running:
        yield running
        assert "Traceback" not in running.log


def post(gateway, what, tenant="ours", **fields):
    return gateway.http.post(f"/web/{what}", json=fields, headers=service.as_tenant(tenant))


def test_every_file_is_served_without_a_key_under_a_strict_policy(gateway):
    assets = {f"/web/{path.relative_to(WEB)}": MEDIA_TYPES.get(path.suffix, "") for path in WEB.rglob("*.*")}
    for url, kind in (
        assets | {"/": "text/html", "/docs": "text/html", "/web/styles/document.css": "text/css"}
    ).items():
        answer = gateway.http.get(url)
        assert answer.status_code == 200 and answer.headers["content-type"].startswith(kind), url
        policy = answer.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert (answer.headers["x-content-type-options"], answer.headers["cache-control"]) == ("nosniff", "no-cache")


def test_an_unchanged_file_is_not_sent_again(gateway):
    assert gateway.http.get("/", headers={"If-None-Match": gateway.http.get("/").headers["etag"]}).status_code == 304


@pytest.mark.parametrize("path", ["nothing.js", "scripts", "%2e%2e/settings.py", "%2fetc/passwd", "a%00", "a" * 300])
def test_nothing_else_is_served(gateway, path):
    assert service.refusal(gateway.http.get(f"/web/{path}")) == (404, "not_found")


def test_the_sample_is_the_one_in_the_docs():
    assert (WEB / "sample.pdf").read_bytes() == (Path(__file__).parents[3] / "docs/examples/report.pdf").read_bytes()


@pytest.mark.parametrize("what", ["image", "text"])
def test_the_viewers_routes_need_a_key(gateway, what):
    assert service.refusal(gateway.http.post(f"/web/{what}", json={})) == (401, "unauthorized")


def test_a_stored_files_pages_are_for_its_tenant_alone_and_only_until_it_is_deleted(gateway):
    stored = {"file_id": service.upload(gateway, marked.pdf([5, 6]), "ours").json()["id"]}
    answer = post(gateway, "image", document=stored, index=1)
    assert (marked.number_in(answer.content), answer.headers["cache-control"]) == (6, "no-store")
    assert service.refusal(post(gateway, "image", document=stored, index=2)) == (400, "page_out_of_range")
    assert service.refusal(post(gateway, "image", "theirs", document=stored, index=1)) == (404, "file_not_found")
    gateway.http.delete(f"/v1/files/{stored['file_id']}", headers=service.as_tenant("ours"))
    assert service.refusal(post(gateway, "image", document=stored, index=1)) == (404, "file_not_found")


def test_a_locked_page_needs_the_password_every_time(gateway):
    stored = {"file_id": service.upload(gateway, documents.text_pdf("Secret", password="open"), "ours").json()["id"]}
    assert (
        Image.open(io.BytesIO(post(gateway, "image", document=stored, index=0, password="open").content)).height == 2000
    )
    assert service.refusal(post(gateway, "image", document=stored, index=0)) == (422, "password_required")


def test_a_document_can_come_with_the_request(gateway):
    assert marked.number_in(post(gateway, "image", document=inline(marked.pdf([9])), index=0).content) == 9


def test_a_long_strip_is_drawn_wide_enough_to_read(gateway):
    strip = inline(documents.text_pdf("Receipt", size=(200, 2000)))
    assert Image.open(io.BytesIO(post(gateway, "image", document=strip, index=0).content)).size == (800, 8000)


def test_a_pages_text_comes_as_safe_html_with_each_blocks_box(gateway):
    page = service.read(gateway, inline(marked.pdf([3])), "ours").json()["pages"][0]
    page["blocks"][0] |= {"label": "figure_title", "content": "**A** <script>b</script>", "bbox": [1, 2, 30, 40]}
    (fragment,) = post(gateway, "text", page=page).json()
    assert (fragment["kind"], fragment["label"], fragment["box"]) == ("caption", "figure_title", [1, 2, 30, 40])
    assert "<strong>A</strong> &lt;script&gt;" in fragment["html"]


def test_more_text_than_a_page_can_hold_is_refused(gateway):
    assert post(gateway, "text", page={"index": 0, "markdown": "word " * 2**20}).status_code == 413


class Store:
    def __init__(self):
        self.downloads, self.away = [], False

    async def download(self, file, path):
        path.write_text(file.id[:1])
        await asyncio.sleep(0)
        if self.away:
            raise errors.UnavailableError("Away.")
        path.write_text(file.id)
        self.downloads.append(file.id)


async def look(copies, store, file_id):
    async with copies.of(types.SimpleNamespace(id=file_id), store) as path:
        assert path.read_text() == file_id
        return path


async def test_a_file_is_fetched_once_for_many_pages_and_half_a_copy_is_never_used():
    copies, store = web_copies.Copies(), Store()
    store.away = True
    with pytest.raises(errors.UnavailableError):
        await look(copies, store, "report")
    store.away = False
    await asyncio.gather(*(look(copies, store, "report") for _ in range(3)))
    await look(copies, store, "report")
    assert store.downloads == ["report"]


async def test_only_the_latest_idle_copies_are_kept_and_one_in_use_is_never_dropped():
    copies, store = web_copies.Copies(), Store()
    async with copies.of(types.SimpleNamespace(id="open"), store) as in_use:
        paths = [await look(copies, store, name) for name in ("open", "one", "two", "three", "four")]
        assert [path for path in paths if path.exists()] == [in_use, *paths[-web_copies.MOST_IDLE :]]


async def test_an_idle_copy_leaves_the_disk():
    path = await look(web_copies.Copies(kept_seconds=0.01), Store(), "report")
    await soon(lambda: not path.exists())
