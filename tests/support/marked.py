"""Documents whose pages carry their number as a bar code, so that the scripted engine can "read" them.

A page's text follows from its number. The engine gets the number from the pixels that it is sent, so a test that finds
the right text on a page has shown that the right pixels reached the engine.
"""

import io
import random

import pypdfium2
from PIL import Image
from reportlab.pdfgen import canvas

WIDTH, HEIGHT = 612, 792
_BITS, _LEFT, _CELL, _TOP = 24, 100, 16, 30
_WORDS = [
    "harbour",
    "ferry",
    "cargo",
    "ledger",
    "season",
    "timber",
    "signal",
    "lantern",
    "orchard",
    "granite",
    "meadow",
    "copper",
    "willow",
    "anchor",
    "compass",
    "saffron",
    "marble",
    "quarry",
    "canal",
    "bridge",
    "market",
    "tariff",
    "voyage",
    "pilot",
    "engine",
    "crane",
    "depot",
    "parcel",
    "route",
    "winter",
    "summer",
    "northern",
    "southern",
    "steady",
    "narrow",
    "early",
    "late",
    "busy",
    "quiet",
    "carried",
    "loaded",
    "counted",
    "repaired",
    "opened",
    "closed",
    "rose",
    "fell",
]


def lines_of(number):
    words = random.Random(number)
    return [f"This is sheet {number} of the record."] + [" ".join(words.choices(_WORDS, k=10)) + "." for _ in range(6)]


def text_of(number):
    return " ".join(lines_of(number))


def pdf(numbers, font_size=11):
    """A born-digital page for each number, from 1 up. None makes a blank page."""
    file = io.BytesIO()
    pen = canvas.Canvas(file, (WIDTH, HEIGHT), invariant=True)
    for number in numbers:
        if number is not None:
            for bit in range(_BITS):
                if number >> bit & 1:
                    pen.rect(_LEFT + bit * _CELL, HEIGHT - _TOP - _CELL / 2, _CELL, _CELL, stroke=0, fill=1)
            pen.setFont("Helvetica", font_size)
            for row, line in enumerate(lines_of(number)):
                pen.drawString(72, HEIGHT - 100 - row * 1.4 * font_size, line)
        pen.showPage()
    pen.save()
    return file.getvalue()


def png(number, dpi=300):
    """The same page as a clean scan."""
    file = io.BytesIO()
    pypdfium2.PdfDocument(pdf([number]))[0].render(dpi / 72, grayscale=True).to_pil().save(file, "PNG", dpi=(dpi, dpi))
    return file.getvalue()


def number_in(image_bytes):
    """0 for an image with no bar code."""
    image = Image.open(io.BytesIO(image_bytes)).convert("L")
    y = image.height * _TOP // HEIGHT
    cells = (int(image.width * (_LEFT + (bit + 0.5) * _CELL) / WIDTH) for bit in range(_BITS))
    return sum(1 << bit for bit, x in enumerate(cells) if image.getpixel((x, y)) < 128)
