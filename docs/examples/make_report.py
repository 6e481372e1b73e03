"""Draws report.pdf, the sample document. The organisation and its figures are invented.

python docs/examples/make_report.py [OUTPUT]
"""

import sys
from pathlib import Path

from reportlab import platypus
from reportlab.graphics.charts.barcharts import VerticalBarChart
from reportlab.graphics.shapes import Drawing
from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.platypus import FrameBreak, Paragraph

WIDTH, HEIGHT = A4
MARGIN, GUTTER = 56, 24
FULL = WIDTH - 2 * MARGIN
COLUMN = (FULL - GUTTER) / 2
NAVY, TEAL, PALE = (colors.HexColor(code) for code in ("#16324f", "#2a7f8e", "#eaf1f4"))

BODY = ParagraphStyle("body", fontName="Times-Roman", fontSize=11.5, leading=15.5, spaceAfter=8)
ITEM = ParagraphStyle("item", BODY, leftIndent=14, spaceAfter=4)
TITLE = ParagraphStyle("title", fontName="Helvetica-Bold", fontSize=28, leading=34, textColor=NAVY, spaceAfter=10)
LEAD = ParagraphStyle("lead", fontName="Helvetica", fontSize=12, leading=17, textColor=NAVY)
HEADING = ParagraphStyle("heading", TITLE, fontSize=14, leading=18, spaceBefore=10, spaceAfter=6, textColor=TEAL)
CAPTION = ParagraphStyle("caption", fontName="Helvetica", fontSize=9.5, leading=13, spaceBefore=8)

ROUTES = [
    ["Route", "Crossings", "Passengers", "On time", "Revenue (EUR)"],
    ["Harbour Loop", "9,412", "812,300", "96.1%", "2,436,900"],
    ["North Island", "4,380", "498,750", "93.4%", "3,241,875"],
    ["Lighthouse Point", "2,916", "231,600", "91.8%", "1,273,800"],
    ["Saltmarsh", "1,825", "97,350", "88.5%", "438,075"],
    ["All routes", "18,533", "1,640,000", "94.0%", "7,390,650"],
]
DIESEL = {"2021": 1480, "2022": 1510, "2023": 1390, "2024": 1120, "2025": 760}


def section(title, *paragraphs):
    return [Paragraph(title, HEADING), *(Paragraph(text, BODY) for text in paragraphs)]


def table():
    style = [
        ("FONT", (0, 0), (-1, -1), "Helvetica", 10.5),
        ("FONT", (0, 0), (-1, 0), "Helvetica-Bold", 10.5),
        ("FONT", (0, -1), (-1, -1), "Helvetica-Bold", 10.5),
        ("BACKGROUND", (0, 0), (-1, 0), PALE),
        ("ALIGN", (1, 0), (-1, -1), "RIGHT"),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
        ("LINEABOVE", (0, -1), (-1, -1), 0.5, NAVY),
        ("LINEBELOW", (0, 0), (-1, 0), 0.8, NAVY),
        ("LINEBELOW", (0, -1), (-1, -1), 0.8, NAVY),
    ]
    return platypus.Table(ROUTES, colWidths=[FULL * 0.24] + [FULL * 0.19] * 4, rowHeights=24, style=style)


def chart():
    bars = VerticalBarChart()
    bars.x, bars.y, bars.width, bars.height = 36, 20, FULL - 44, 190
    bars.data = [list(DIESEL.values())]
    bars.categoryAxis.categoryNames = list(DIESEL)
    bars.valueAxis.valueMin, bars.valueAxis.valueMax, bars.valueAxis.valueStep = 0, 1600, 400
    bars.valueAxis.visibleGrid, bars.valueAxis.gridStrokeColor = True, colors.lightgrey
    bars.valueAxis.visibleAxis, bars.valueAxis.visibleTicks, bars.categoryAxis.visibleTicks = False, False, False
    bars.valueAxis.labels.dx = -10
    bars.bars[0].fillColor, bars.bars[0].strokeColor = TEAL, None
    for axis in (bars.categoryAxis, bars.valueAxis):
        axis.labels.fontName, axis.labels.fontSize = "Helvetica", 9.5
    return Drawing(FULL, 220, bars)


def first_page():
    return [
        Paragraph("Annual Service Report 2025", TITLE),
        Paragraph(
            "Kelmouth Bay Ferries carried more people than ever before, ran closer to its timetable "
            "and burned a third less diesel than in the year before.",
            LEAD,
        ),
        FrameBreak(),
        *section(
            "The year in brief",
            "Our four routes carried 1,640,000 passengers, an increase of 8.2% on 2024. Most of the growth came from "
            "the Harbour Loop, where boats now leave every twenty minutes from six in the morning until midnight.",
            "Fares were unchanged for the second year running. Revenue rose to EUR 7,390,650, which covered 81% of "
            "operating costs. The regional transport fund paid the rest.",
        ),
        *section(
            "Keeping to time",
            "A crossing counts as on time when it arrives within five minutes of the timetable. Across the network, "
            "94.0% of crossings met that standard. Fog and spring tides were the main causes of delay, and they fell "
            "hardest on the Saltmarsh route, where the channel is too shallow for our larger boats during the two "
            "hours on either side of low water. Dredging began in October and should end before the summer season.",
        ),
        *section(
            "What passengers told us",
            "We received 4,217 replies to the autumn survey. Nine in ten passengers rated the service as good or very "
            "good. The most common requests were for more room for bicycles, a covered waiting area at Lighthouse "
            "Point and a later boat from North Island on Saturdays.",
            "Complaints fell from 612 to 455. We answered all but eleven of them within five working days, and "
            "refunded the fare whenever a crossing was more than half an hour late.",
        ),
        FrameBreak(),
        table(),
        Paragraph("Table 1. Traffic, punctuality and fare revenue by route in 2025.", CAPTION),
    ]


def second_page():
    plans = [
        "Finish dredging the Saltmarsh channel.",
        "Add forty bicycle spaces to each boat.",
        "Build the shelter at Lighthouse Point.",
        "Order a third electric ferry for 2028.",
    ]
    return [
        Paragraph("Fuel and emissions", HEADING),
        chart(),
        Paragraph("Figure 1. Diesel used by the fleet each year, in thousands of litres.", CAPTION),
        FrameBreak(),
        *section(
            "A cleaner fleet",
            "Our second electric ferry entered service in March, and the Harbour Loop has run on batteries alone since "
            "then. The fleet used 760,000 litres of diesel, down from 1,120,000 in 2024 and about half as much as in "
            "2022.",
            "Each boat charges for seven minutes at the central pier while passengers board. A battery on the shore "
            "spreads that demand over the day, so the town needed no new cable.",
        ),
        *section(
            "Safety",
            "No passenger or member of the crew was seriously hurt during the year. Every boat passed its annual "
            "inspection at the first attempt, and every crew took part in at least four rescue drills with the "
            "harbour lifeboat.",
        ),
        FrameBreak(),
        *section("Plans for 2026", "The board has approved EUR 4,800,000 of investment, to be spent on four projects:"),
        *(Paragraph(text, ITEM, bulletText=f"{number}.") for number, text in enumerate(plans, 1)),
        *section(
            "Outlook",
            "We expect passenger numbers to grow by about 5% as new homes on North Island are finished. Electricity "
            "is bought at a fixed price until the end of 2027, which protects fares from most changes in the cost "
            "of energy.",
            "The largest risk is the age of the North Island pier. A survey in April will show whether it can be "
            "repaired or has to be replaced.",
        ),
    ]


def margins(canvas, document):
    canvas.setFont("Helvetica", 9)
    canvas.setFillColor(colors.dimgrey)
    canvas.drawString(MARGIN, HEIGHT - 40, "Kelmouth Bay Ferries")
    canvas.drawString(MARGIN, 32, "A sample document. The company and its figures are invented.")
    canvas.drawRightString(WIDTH - MARGIN, 32, f"Page {document.page} of 2")
    canvas.setStrokeColor(colors.lightgrey)
    canvas.line(MARGIN, 46, WIDTH - MARGIN, 46)


def frame(top, bottom, left=MARGIN, width=FULL):
    return platypus.Frame(left, HEIGHT - bottom, width, bottom - top, 0, 0, 0, 0)


def columns(top, bottom):
    return [frame(top, bottom, left, COLUMN) for left in (MARGIN, MARGIN + COLUMN + GUTTER)]


def draw(path):
    templates = [
        platypus.PageTemplate(
            "1", [frame(84, 180), *columns(192, 520), frame(548, 780)], margins, autoNextPageTemplate="2"
        ),
        platypus.PageTemplate("2", [frame(88, 380), *columns(400, 780)], margins),
    ]
    document = platypus.BaseDocTemplate(
        str(path),
        pagesize=A4,
        pageTemplates=templates,
        title="Annual Service Report 2025",
        author="ocrfleet",
        invariant=True,
    )
    document.build([*first_page(), platypus.PageBreak(), *second_page()])


if __name__ == "__main__":
    draw(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).with_name("report.pdf"))
