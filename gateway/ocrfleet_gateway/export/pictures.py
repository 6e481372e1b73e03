"""Crops the pictures that a result was read without."""

from typing import TYPE_CHECKING

from ocrfleet_crds import catalog
from ocrfleet_gateway import result
from ocrfleet_gateway.grounding import markers

if TYPE_CHECKING:
    from ocrfleet_gateway.pages.renderer import Renderer
    from ocrfleet_gateway.pages.source import Source


async def filled_in(response: result.OcrResponse, source: "Source", renderer: "Renderer") -> result.OcrResponse:
    return response.model_copy(update={"pages": [await _filled_in(page, source, renderer) for page in response.pages]})


async def _filled_in(page: result.Page, source: "Source", renderer: "Renderer") -> result.Page:
    boxes = {block.image_id: markers.sound(block.bbox) for block in page.blocks}
    missing = {image.id: boxes[image.id] for image in page.images if not image.image_base64 and image.id in boxes}
    if not missing:
        return page
    crops = await renderer.crop(source, page.index, list(missing.values()), catalog.Resolution.PX_1540)
    by_id = dict(zip(missing, crops, strict=True))
    images = [
        image.model_copy(update={"image_base64": by_id.get(image.id, image.image_base64)}) for image in page.images
    ]
    return page.model_copy(update={"images": images})
