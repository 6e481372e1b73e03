"""One HTML file that holds all it needs. Its own policy forbids scripts and requests, should the sanitiser fail."""

import html
from importlib import resources
from typing import BinaryIO

from ocrfleet_gateway import result
from ocrfleet_gateway.export import content, formats, markup, notes, passages

_HEAD = """<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="generator" content="ocrfleet">
<title>{title}</title>
<style>
{style}</style>
</head>
<body>
<main>
"""


def write(response: result.OcrResponse, out: BinaryIO, *, options: formats.ExportOptions, name: str) -> None:
    style = resources.files(__package__).joinpath("document.css").read_text(encoding="utf-8")
    out.write(_HEAD.format(title=html.escape(name), style=style).encode(errors="replace"))
    for page in response.pages:
        out.write(_page(page).encode())
    out.write(b"</main>\n</body>\n</html>\n")


def _page(page: result.Page) -> str:
    number = page.index + 1
    lines = [f'<section class="page" id="page-{number}" aria-label="Page {number}">']
    if page.status == "failed":
        lines.append(f'<p class="failed">{html.escape(notes.failed_page(page))}</p>')
    lines += [f'<p class="warning">{html.escape(warning)}</p>' for warning in page.warnings]
    for passage in passages.of_pieces(content.shown(page)):
        lines.append(f'<div dir="auto">{markup.render_passage(passage)}</div>')
    return "\n".join([*lines, "</section>\n"])
