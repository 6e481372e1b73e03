"""What a page costs to parse and to export, and whether that stays the same as documents and oddities grow.

python -m tests.bench.exports
"""

import argparse
import asyncio
import gc
import tempfile
import time
from pathlib import Path

import psutil
from markdown_it import MarkdownIt

from ocrfleet_gateway.export import formats
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Source
from tests.ocrfleet_gateway.grounding import samples
from tests.support import documents

PAGES = (100, 1000)
CHARACTERS = (250_000, 1_000_000)
PROSE = samples.marked(*(f"text: {documents.prose(60, seed)}" for seed in range(10)))
REPORT = f"{samples.REPORT}\n{samples.marked(*(f'text: {documents.prose(60, seed)}' for seed in range(6)))}"
TABLE = samples.marked("table: " + samples.html_table(*[[f"{row * 37},{n}00" for n in range(6)] for row in range(40)]))
ODDITIES = {
    "no newline": ("", "word "),
    "no space": ("", "x"),
    "unclosed markers": ("", "![a]("),
    "escaped dollars": ("", "\\$x "),
    "unclosed tags": ("", "<b>a &b "),
    "colspans of a billion": ("<table>", "<tr><td colspan=1000000000 rowspan=1000000000>x"),
}


def cpu_seconds():
    """Of this process and its page workers."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def milliseconds(work, repeats=200):
    start = time.process_time()
    for _ in range(repeats):
        work()
    return 1000 * (time.process_time() - start) / repeats


async def export_seconds(response, kind, **given):
    gc.collect()  # Or this run would pay for the garbage of the one before.
    start = cpu_seconds()
    with tempfile.TemporaryFile() as out:
        await formats.export(response, kind, out, **given)
    return cpu_seconds() - start


def parsing():
    print("Parsing and assembling a page, measured: CPU ms, beside markdown-it-py only parsing the same text")
    print(f"{'page':24}{'characters':>11}{'ocrfleet':>10}{'baseline':>10}{'ratio':>7}")
    baseline = MarkdownIt()
    for name, text in {"prose": PROSE, "report": REPORT, "240 cells": TABLE}.items():
        ours, theirs = (
            milliseconds(lambda parse=parse, text=text: parse(text)) for parse in (samples.page, baseline.parse)
        )
        print(f"{name:24}{len(text):11,}{ours:10.2f}{theirs:10.2f}{ours / theirs:7.2f}")


async def exporting(folder):
    print("\nExporting, measured: CPU ms a page, workers included. Linear time is a ratio of 1")
    print(f"{'format':24}{PAGES[0]:>11,}{PAGES[1]:>10,}{'ratio':>7}")
    scan = documents.scan(documents.prose(400), dpi=100).convert("1")
    sources = {count: Source(folder / f"{count}.pdf") for count in (1, *PAGES)}
    for count, source in sources.items():
        source.path.write_bytes(documents.scanned_pdf(*[scan] * count, dpi=100, hidden_text="an 0ld lay3r"))
    responses = {count: samples.document(*[REPORT] * count) for count in sources}
    async with Renderer(workers=1) as renderer:
        for kind in formats.Format:
            costs = {}
            for count, response in responses.items():  # The single page loads the exporter.
                given = {"source": sources[count], "renderer": renderer} if kind.needs_source else {}
                costs[count] = 1000 * await export_seconds(response, kind, **given) / count
            few, many = (costs[count] for count in PAGES)
            print(f"{kind:24}{few:11.2f}{many:10.2f}{many / few:7.2f}", flush=True)


async def oddities():
    print(
        "\nOne odd page, measured: CPU s to parse it, and to export it as chunks and HTML. Linear time is a ratio of 4"
    )
    print(f"{'characters':24}{CHARACTERS[0]:>11,}{CHARACTERS[1]:>10,}{'ratio':>7}{'of which parsing':>18}")
    for name, (opening, repeated) in ODDITIES.items():
        costs = []
        for length in CHARACTERS:
            gc.collect()
            start = cpu_seconds()
            response = samples.document(opening + repeated * (length // len(repeated)))
            parsed = cpu_seconds() - start
            kinds = (formats.Format.CHUNKS, formats.Format.HTML)
            costs.append(parsed + sum([await export_seconds(response, kind) for kind in kinds]))
        print(f"{name:24}{costs[0]:11.2f}{costs[1]:10.2f}{costs[1] / costs[0]:7.1f}{parsed:18.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--corpus", type=Path, help="not used: an export's cost follows the reading, which is generated"
    )
    parser.parse_args()
    parsing()
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(exporting(Path(folder)))
    asyncio.run(oddities())


if __name__ == "__main__":
    main()
