"""Fuzzes the parsers of model text and the exports behind them, with atheris.

python -m tests.soak.fuzz_grounding [-max_total_time=60] [libFuzzer's other options] [CORPUS_DIR]

An input is a byte of options and then text, in which each high byte stands for a piece of the models' syntax.
"""

import io
import re
import sys
import tempfile

import atheris
import lxml.html

with atheris.instrument_imports(include=["ocrfleet_gateway"]):
    from ocrfleet_crds.catalog import Mode
    from ocrfleet_gateway import result
    from ocrfleet_gateway.export import chunks, formats, markup, tables, text
    from tests.ocrfleet_gateway.grounding import samples

WITNESS = 0xFF
"""Stands for a word that occurs once and must not be lost."""
CHUNK_SIZE = 200
ACTIVE = "//script|//style|//iframe|//a|//img|//@href|//@src|//@style|//@*[starts-with(name(), 'on')]"
DEFAULTS = ["-max_total_time=60", "-max_len=400", "-timeout=10", f"-artifact_prefix={tempfile.gettempdir()}/"]


def decoded(data):
    return "".join(
        f" ¤{position}¤ "
        if byte == WITNESS
        else chr(byte)
        if byte < 0x80
        else samples.SYNTAX[byte % len(samples.SYNTAX)]
        for position, byte in enumerate(data)
    )


def witnesses(*texts):
    return set(re.findall("¤[0-9]+¤", " ".join(filter(None, texts))))


def check(data):
    flags, written = data[0] if data else 0, decoded(data[1:])
    response = samples.document(
        written,
        mode=Mode.PLAIN if flags & 1 else Mode.GROUNDING,
        table_format=[None, None, "html", "markdown"][flags >> 1 & 3],
        extract_footer=bool(flags & 8),
        include_blocks=not flags & 16,
        probabilities={},
        confidence_scores_granularity="word",
    )
    (page,) = response.pages
    assert result.OcrResponse.model_validate_json(response.model_dump_json()) == response
    assert witnesses(formats.page_markdown(page), page.footer) == witnesses(written)
    for block in page.blocks:
        assert 0 <= block.bbox.x1 < block.bbox.x2 <= 1000
        assert 0 <= block.bbox.y1 < block.bbox.y2 <= 1000
    for word in page.confidence_scores.word_confidence_scores if page.confidence_scores else ():
        assert page.markdown.startswith(word.text, word.start_index)

    assert all(0 < len(chunk.text) <= CHUNK_SIZE for chunk in chunks.chunks(response, CHUNK_SIZE, "fuzz"))
    shown = lxml.html.fromstring(f"<div>{''.join(markup.render_page(page))}</div>")
    assert not shown.xpath(ACTIVE)
    if not shown.xpath("//math"):  # Which sets each character apart.
        assert witnesses(shown.text_content()) == witnesses(written)
    for exporter in (tables, text):
        exporter.write(response, io.BytesIO(), options=formats.ExportOptions(), name="fuzz")


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], *DEFAULTS, *sys.argv[1:]], check)
    atheris.Fuzz()
