"""Real readings for the audit's benchmark: the embedded engine's, and a vision model's where a corpus has them."""

import contextlib
import dataclasses
import hashlib
import json
from pathlib import Path

import aiohttp
from reportlab import platypus
from reportlab.lib import styles
from reportlab.pdfbase import pdfmetrics, ttfonts

from ocrfleet_crds import catalog
from ocrfleet_gateway import errors, reading
from ocrfleet_gateway.fleet import launch
from ocrfleet_gateway.grounding import parser
from ocrfleet_gateway.pages.facts import PageFacts
from ocrfleet_gateway.pages.raster import RenderSpec
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Source

SPEC = RenderSpec(catalog.Resolution.PX_1540, unit=32)
FRENCH = Path(__file__).with_name("audit_french.txt")


@dataclasses.dataclass(frozen=True)
class Sample:
    path: Path
    page: int
    reader: str
    facts: PageFacts
    segments: list[reading.Segment]

    @property
    def name(self):
        return f"{self.path.stem[:28]} p{self.page + 1} ({self.reader})"


def french_pdfs(folder):
    """Each document of audit_french.txt, in one column and in two, with the spaces and ligatures of French print."""
    pdfmetrics.registerFont(ttfonts.TTFont("Vera", "Vera.ttf"))
    body = styles.ParagraphStyle("body", fontName="Vera", fontSize=10, leading=13, spaceAfter=9, alignment=4)
    heading = styles.ParagraphStyle("heading", body, fontSize=13, leading=17, alignment=0)
    for number, document in enumerate(FRENCH.read_text().strip().split("\n\n")):
        lines = document.replace("fi", "ﬁ").replace(" €", "\xa0€").replace(" %", "\xa0%").splitlines()
        for columns in (1, 2):
            story, rows = [], []
            for line in [*lines, ""]:
                if " | " in line:
                    rows.append(line.split(" | "))
                    continue
                if rows:
                    look = [("FONT", (0, 0), (-1, -1), "Vera", 7), ("GRID", (0, 0), (-1, -1), 0.4, "grey")]
                    story.append(platypus.Table(rows, style=look, spaceAfter=10))
                    rows = []
                story.append(platypus.Paragraph(line.lstrip("# "), heading if line.startswith("#") else body))
            path = folder / f"french-{number}-{columns}.pdf"
            width = 540 / columns
            height = 680 if columns == 1 else 330
            frames = [platypus.Frame(28 + width * column, 750 - height, width, height) for column in range(columns)]
            template = platypus.PageTemplate(frames=frames)
            platypus.BaseDocTemplate(str(path), pageTemplates=[template], invariant=True).build(story)
            yield path


async def samples(paths, corpus, cache):
    """Readings of up to 20 evenly spaced pages of each file, where the page is born-digital."""
    found = []
    async with Renderer(workers=1) as renderer, contextlib.AsyncExitStack() as stack:
        engine = _Engine(stack, cache)
        for path in paths:
            source = Source(path)
            try:
                count = await renderer.count_pages(source)
            except errors.OcrError:
                continue
            for page in sorted(_spaced(count, 5) | _spaced(count, 16)):
                try:
                    facts, raster = await renderer.inspect(source, page, SPEC)
                except errors.OcrError:
                    continue
                if facts.blank or facts.scanned or len(raster.tiles) > 1:
                    continue
                text = await engine.read(path, page, raster.tiles[0])
                segments = [
                    dataclasses.replace(segment, box=segment.box and raster.tiles[0].to_page(segment.box))
                    for segment in parser.parse(reading.Completion(text, "stop"), catalog.Mode.GROUNDING)
                ]
                found.append(Sample(path, page, "embedded", facts, segments))
                for markdown in corpus.rglob(f"{path.stem}_pg{page + 1}_repeat1.md") if corpus else ():
                    completion = reading.Completion(markdown.read_text(), "stop")
                    segments = parser.parse(completion, catalog.Mode.PLAIN)
                    found.append(Sample(path, page, "olmOCR", facts, segments))
    return found


def _spaced(count, parts):
    return {count * part // parts for part in range(parts)}


class _Engine:
    """The embedded engine, started only when a page is not in the cache."""

    def __init__(self, stack, cache):
        self._stack, self._cache, self._session = stack, cache, None

    async def read(self, path, page, tile):
        kept = self._cache / f"{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}-{page}.json"
        if not kept.exists():
            if self._session is None:
                url = await self._stack.enter_async_context(launch.embedded_engine())
                self._session = await self._stack.enter_async_context(aiohttp.ClientSession(url, raise_for_status=True))
            async with self._session.get("/v1/models") as response:
                model = (await response.json())["data"][0]["id"]
            image = {"type": "image_url", "image_url": {"url": tile.data_url.decode()}}
            messages = [{"role": "user", "content": [image, {"type": "text", "text": "grounding"}]}]
            body = {"model": model, "messages": messages, "max_tokens": 12288}
            async with self._session.post("/v1/chat/completions", json=body) as response:
                kept.write_text(json.dumps((await response.json())["choices"][0]["message"]["content"]))
        return json.loads(kept.read_text())
