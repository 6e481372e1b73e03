"""A page's outcome becomes the page that callers get."""

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.document import Document
from ocrfleet_gateway.geometry import Box
from ocrfleet_gateway.grounding.assembler import Assembler
from ocrfleet_gateway.pages.raster import Region
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.stages.outcome import Outcome


async def page(renderer: Renderer, document: Document, assembler: Assembler, index: int, ended: Outcome) -> result.Page:
    if ended.error:
        unread = result.Page(index=index, dimensions=ended.dimensions, route=ended.route, warnings=[*ended.warnings])
        return _failed(unread, ended.error)
    if ended.route is None or ended.dimensions is None:
        return result.Page(index=index, status="blank", dimensions=ended.dimensions)
    read = assembler.assemble(index, ended.segments, ended.dimensions)
    read.route, read.warnings = ended.route, [*ended.warnings, *read.warnings]
    if document.options.include_image_base64 and read.images:
        boxes = [_box(image, ended.dimensions) for image in read.images]
        try:
            crops = await renderer.crop(document.source, index, boxes, ended.route.resolution)
        except errors.OcrError as error:
            return _failed(read, error)
        for image, crop in zip(read.images, crops, strict=True):
            image.image_base64 = crop
    return read


def _failed(so_far: result.Page, error: errors.OcrError) -> result.Page:
    return so_far.model_copy(update={"status": "failed", "error": result.Problem.of(error)})


def _box(image: result.Image, size: result.Dimensions) -> Box:
    left, right = image.top_left_x / size.width, image.bottom_right_x / size.width
    return Region(left, image.top_left_y / size.height, right, image.bottom_right_y / size.height).box()
