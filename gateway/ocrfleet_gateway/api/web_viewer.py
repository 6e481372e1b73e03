"""What the web page needs beyond the API: a page's image, and its text as safe HTML. Any replica can answer."""

import asyncio
import collections
import io
from collections.abc import AsyncIterator

import fastapi
import pydantic
from PIL import Image

from ocrfleet_gateway import geometry, result
from ocrfleet_gateway.api import documents, requests, responses, web_copies
from ocrfleet_gateway.api.access import Tenant
from ocrfleet_gateway.api.inbox import Incoming
from ocrfleet_gateway.api.services import Cleanup, Running
from ocrfleet_gateway.export import content, markup, passages
from ocrfleet_gateway.grounding.labels import Kind
from ocrfleet_gateway.options import Unlocking
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import MEGABYTE, Source

AT_ONCE = 3
"""Requests of one tenant that are served together. The rest wait, so that browsing leaves the renderer to readings."""
IMAGE_EDGE = 2000
"""Pixels. Small print stays legible when the page is enlarged."""
# A receipt or a captured web page is drawn again by its width, up to what every browser decodes.
_STRIP_WIDTH, _STRIP_LENGTH = 800, 16_000
# A page that fills a model's whole context is a tenth of this.
_PAGE_BYTES = 4 * MEGABYTE

_turns: dict[str, asyncio.Semaphore] = collections.defaultdict(lambda: asyncio.Semaphore(AT_ONCE))
_copies = web_copies.Copies()


async def _turn(tenant: Tenant) -> AsyncIterator[None]:
    """Not one of the tenant's `concurrentRequests`: the reading that is being watched may hold the only one."""
    async with _turns[tenant]:
        yield


router = fastapi.APIRouter(prefix="/web", dependencies=[fastapi.Depends(_turn, scope="function")])


class ImageRequest(requests.Body, Unlocking):
    document: requests.DocumentReference
    index: pydantic.NonNegativeInt


class TextRequest(requests.Body):
    page: result.Page


class Fragment(pydantic.BaseModel):
    """A block, or a paragraph of a page that has no blocks."""

    kind: Kind
    label: str
    box: geometry.Box | None
    doubts: tuple[str, ...]
    html: str


@router.post("/image")
async def page_image(
    request: fastapi.Request, tenant: Tenant, inbox: Incoming, services: Running, cleanup: Cleanup
) -> fastapi.Response:
    body = await inbox.parse(ImageRequest)
    with responses.while_connected(request):
        if isinstance(body.document, requests.StoredFile):
            store = services.storage.files
            path = await cleanup.enter_async_context(_copies.of(await store.get(tenant, body.document.file_id), store))
        else:
            path = (await documents.locate(body.document, tenant, inbox, services)).path
        image = await _legible(services.pipeline.renderer, body.source(path), body.index)
    return fastapi.Response(image, media_type="image/jpeg", headers={"Cache-Control": "no-store"})


@router.post("/text")
async def page_text(inbox: Incoming) -> list[Fragment]:
    body = await inbox.parse(TextRequest, fields_bytes=_PAGE_BYTES)
    return await asyncio.to_thread(_fragments, body.page)


async def _legible(renderer: Renderer, source: Source, index: int) -> bytes:
    image = await renderer.preview(source, index, IMAGE_EDGE)
    shorter = min(Image.open(io.BytesIO(image)).size)
    if shorter >= _STRIP_WIDTH:
        return image
    return await renderer.preview(source, index, min(IMAGE_EDGE * _STRIP_WIDTH // shorter, _STRIP_LENGTH))


def _fragments(page: result.Page) -> list[Fragment]:
    return [
        Fragment(
            kind=piece.kind,
            label=piece.label,
            box=piece.box,
            doubts=piece.doubts,
            html=markup.render_passage(passages.Passage([piece])),
        )
        for piece in content.of_page(page)
    ]
