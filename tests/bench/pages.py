"""What it costs to turn a page into facts and an engine's image, beside the usual recipe.

    python -m tests.bench.pages [--corpus DIR] [--pages N]

The baseline draws each page with pypdfium2 and saves it as Pillow's default PNG. It learns nothing about the page.
"""

import argparse
import asyncio
import base64
import collections
import io
import math
import tempfile
import time
from pathlib import Path

import pypdfium2
from PIL import Image

from ocrfleet_crds.catalog import Resolution
from ocrfleet_gateway import errors
from ocrfleet_gateway.pages import layout
from ocrfleet_gateway.pages.raster import RenderSpec
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Source
from tests.support import documents

SPECS = [*(RenderSpec(resolution, 32) for resolution in Resolution), RenderSpec(Resolution.PX_1540, 28)]


def generated(folder):
    scan = documents.on_paper(documents.scan(documents.prose(500), dpi=200))
    files = [documents.numbered_pdf(4, words=500)] * 4 + [
        documents.drawn_pdf(documents.table()),
        documents.scanned_pdf(scan, dpi=200),
    ]
    for number, data in enumerate(files):
        (folder / f"{number}.pdf").write_bytes(data)
    return folder


def baseline(path, resolutions):
    """The first pages of a file as data URLs, one for each resolution given."""
    with pypdfium2.PdfDocument(path) as document:
        for index, resolution in enumerate(resolutions):
            page = document[index]
            width, height = page.get_size()
            edge = layout.LONGEST_EDGE.get(resolution)
            scale = edge / max(width, height) if edge else min(400 / 72, math.sqrt(5e6 / (width * height)))
            file = io.BytesIO()
            page.render(scale=scale).to_pil().save(file, "PNG")
            yield b"data:image/png;base64," + base64.b64encode(file.getvalue())


def decoding_seconds(data_urls):
    """As vLLM does it: base64, Pillow, then RGB."""
    start = time.process_time()
    for data_url in data_urls:
        image = Image.open(io.BytesIO(base64.b64decode(data_url.partition(b",")[2])))
        image.load()
        if image.mode != "RGB":
            image.convert("RGB")
    return time.process_time() - start


async def cpu_seconds(renderer):
    return time.process_time() + await renderer.run(time.process_time)


async def compare(paths, most_pages, spec):
    """Takes turns file by file, so that a busy machine slows both sides alike."""
    total = collections.Counter()
    async with Renderer(workers=1) as renderer:
        for name in ("sideways.png", "blank.pdf"):  # Loads what a worker loads once.
            await renderer.inspect(Source(documents.AWKWARD / name), 0, None)
        for source in map(Source, paths):
            start, ours = await cpu_seconds(renderer), []
            try:
                count = min(await renderer.count_pages(source), most_pages)
                for index in range(count):
                    _, raster = await renderer.inspect(source, index, spec)
                    ours += [tile.data_url for tile in raster.tiles] if raster else []
            except errors.OcrError:
                continue
            total.update(pages=count, our_cpu=await cpu_seconds(renderer) - start)
            start = time.process_time()
            theirs = list(baseline(source.path, [spec.resolution] * count))
            total.update(their_cpu=time.process_time() - start)
            total.update(our_decoding=decoding_seconds(ours), their_decoding=decoding_seconds(theirs))
            total.update(our_bytes=sum(map(len, ours)), their_bytes=sum(map(len, theirs)))
    return total


async def main(corpus, most_pages):
    with tempfile.TemporaryDirectory() as scratch:
        paths = sorted((corpus or generated(Path(scratch))).rglob("*.pdf"))
        print(f"Pages: per page, ours / baseline (measured; {'the corpus' if corpus else 'generated documents'})")
        print(f"{'':8}{'unit'}{'pages':>6}{'CPU ms':>22}{'engine decoding ms':>24}{'kB sent':>16}")
        for spec in SPECS:
            total = await compare(paths, most_pages, spec)
            row = f"{spec.resolution:8}{spec.unit:4}{total['pages']:6}"
            for name, scale, width in (("cpu", 1e3, 22), ("decoding", 1e3, 24), ("bytes", 1e-3, 16)):
                ours, theirs = (total[f"{side}_{name}"] * scale / total["pages"] for side in ("our", "their"))
                cell = (
                    f"{ours:.0f} / {theirs:.0f}"
                    if name == "bytes"
                    else f"{ours:.1f} / {theirs:.1f} = {ours / theirs:.2f}"
                )
                row += f"{cell:>{width}}"
            print(row)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, help="a folder of PDFs")
    parser.add_argument("--pages", type=int, default=4, help="how many pages of each file")
    arguments = parser.parse_args()
    asyncio.run(main(arguments.corpus, arguments.pages))
