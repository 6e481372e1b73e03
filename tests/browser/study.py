"""A page with a bit of everything, and what the scripted engine says about it."""

from tests.support import documents

TITLE = "Tidal drift in the outer harbour"
INTRODUCTION = "Drift grows with the square of the current, so the pilots log its speed on every crossing."
CAPTION = "Figure 1: Crossings by month."
# Two equal columns are what the audit takes for invented chart data.
_CHART = [("Month", "Planned", "Sailed"), ("May", 42, 42), ("June", 55, 55), ("July", 71, 71), ("August", 64, 64)]
_TABLE = [("Berth", "Depth (m)", "Drift (m)"), ("North", "11.5", "0.8"), ("South", "9.2", "1.4")]


def _html(rows):
    head, *body = rows
    cells = ["".join(f"<th>{cell}</th>" for cell in head), *("".join(f"<td>{c}</td>" for c in row) for row in body)]
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


READING = "\n".join(
    [
        f"![title](112,85,640,120) # {TITLE}",
        f"![text](112,145,850,168) {INTRODUCTION}",
        r"![formula](400,195,600,240) $$d = \frac{v^2}{2g} \sqrt{1 + k}$$",
        f"![table](112,275,600,358) {_html(_TABLE)}",
        f"![chart](112,410,740,690) {_html(_CHART)}",
        f"![caption](112,705,380,725) {CAPTION}",
        "![page_number](485,935,520,955) 1",
    ]
)


def _draw(pen):
    pen.setFont("Helvetica-Bold", 20)
    pen.drawString(72, 703, TITLE)
    pen.setFont("Helvetica", 11)
    pen.drawString(72, 664, INTRODUCTION)
    pen.drawString(256, 616, "d = v² / 2g √(1 + k)")
    for row, cells in enumerate(_TABLE):
        for column, cell in enumerate(cells):
            pen.drawString(72 + 110 * column, 558 - 21 * row, cell)
    pen.drawString(72, 222, CAPTION)
    pen.drawString(304, 40, "1")
    for place, (_, height, _) in enumerate(_CHART[1:]):
        for offset, grey in ((0, 0.3), (32, 0.65)):
            pen.setFillGray(grey)
            pen.rect(90 + 92 * place + offset, 252, 30, 2.9 * height, stroke=0, fill=1)


def pdf():
    return documents.drawn_pdf(_draw)
