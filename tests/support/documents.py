"""Documents for tests, generated on the spot. Each function returns a file's bytes, or a picture to make one from."""

import io
import itertools
import random
import textwrap
from pathlib import Path

import numpy as np
import pikepdf
import pypdfium2
from PIL import Image, ImageDraw
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

LETTER = (612, 792)
AWKWARD = Path(__file__).parent / "awkward"
"""Small files that each stand for a kind of trouble; `expected.json` says which."""

_VOCABULARY = (
    "the harbour office received twelve crates of paper and sent them by barge to a printer upriver where every "
    "ledger was checked against its manifest before winter closed that quiet route for another year"
)


def prose(words=300, seed=0):
    """Sentences of plain words, different for each seed."""
    choose = random.Random(seed).choices
    lengths = [12] * (words // 12) + [words % 12]
    return " ".join(" ".join(choose(_VOCABULARY.split(), k=n)).capitalize() + "." for n in lengths if n)


def drawn_pdf(*pages, size=LETTER, password=None):
    """One page for each function, which draws on a reportlab canvas."""
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=size, encrypt=password, invariant=True)
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def writing(text, *, font_size=11, font="Helvetica", size=LETTER):
    """A page for `drawn_pdf`: the text, wrapped, from an inch inside the top left corner."""
    columns = max(int((size[0] - 144) / (font_size * 0.5)), 10)
    lines = itertools.chain.from_iterable(textwrap.wrap(line, columns) or [""] for line in text.splitlines())

    def draw(canvas, lines=tuple(lines)):
        canvas.setFont(font, font_size)
        for number, line in enumerate(lines):
            canvas.drawString(72, size[1] - 72 - (number * 1.35 + 1) * font_size, line)

    return draw


def text_pdf(*pages, font_size=11, size=LETTER, password=None):
    """A born-digital PDF with one page for each text. An empty text makes a blank page."""
    return drawn_pdf(*(writing(text, font_size=font_size, size=size) for text in pages), size=size, password=password)


def numbered_pdf(count, words=0):
    """Pages that read `Page 0`, `Page 1` and so on, each followed by so many words of its own."""
    return text_pdf(*(f"Page {index}\n\n{prose(words, seed=index)}" for index in range(count)))


def table(rows=40, columns=5):
    """A page for `drawn_pdf`: a ruled table of numbers."""

    def draw(canvas):
        canvas.setFont("Helvetica", 9)
        canvas.grid([72 + 90 * n for n in range(columns + 1)], [720 - 15 * n for n in range(rows + 1)])
        for row, column in itertools.product(range(rows), range(columns)):
            canvas.drawString(76 + 90 * column, 709 - 15 * row, f"{(row + 3) * (column + 7) * 131 % 9973:,}")

    return draw


def picture_of(pdf, *, dpi=150, index=0):
    """A page of a PDF as a grey Pillow image: a perfectly clean scan."""
    with pypdfium2.PdfDocument(pdf) as document:
        return document[index].render(scale=dpi / 72).to_pil().convert("L")


def scan(text, *, dpi=150, **options):
    return picture_of(text_pdf(text, **options), dpi=dpi)


def image_file(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def scanned_pdf(*pictures: Image.Image, dpi=150, hidden_text=""):
    """Pages that are each one picture, with an OCR program's invisible text on top if any is given."""

    def page(picture):
        def draw(canvas):
            size = [side * 72 / dpi for side in picture.size]
            canvas.setPageSize(size)
            canvas.drawImage(ImageReader(picture), 0, 0, *size)
            layer = canvas.beginText(72, size[1] - 83)
            layer.setTextRenderMode(3)
            layer.textLines(textwrap.wrap(hidden_text, 85))
            canvas.drawText(layer)

        return draw

    return drawn_pdf(*map(page, pictures))


def edited_pdf(pdf, edit):
    """The PDF after a function has changed it as a `pikepdf.Pdf`."""
    file = io.BytesIO()
    with pikepdf.open(io.BytesIO(pdf)) as document:
        edit(document)
        document.save(file)
    return file.getvalue()


def on_paper(picture, *, paper=235, ink=30, grain=2.0):
    """A clean grey picture as a scanner would see it printed. `paper` may be an array of shades."""
    white = np.asarray(picture, np.float32) / 255
    noise = np.random.default_rng(0).standard_normal(white.shape, np.float32) * grain
    return Image.fromarray((ink + white * (paper - ink) + noise).clip(0, 255).astype(np.uint8))


def handwriting(seed=0):
    """A picture of pen strokes in wandering lines, no two alike. It spells nothing."""
    picture = Image.new("L", (850, 1100), 255)
    pen, between = ImageDraw.Draw(picture), random.Random(seed).uniform
    for line in range(120, 1000, 70):
        x = 80
        while x < 740:
            width, top, bottom = between(14, 34), line - between(12, 34), line + between(-6, 10)
            points = [(x + width * step / 5, between(top, bottom)) for step in range(1, 5)]
            pen.line([(x, top), *points, (x + width, bottom)], fill=40, width=2, joint="curve")
            x += width + between(4, 9)
    return picture
