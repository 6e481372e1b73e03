"""The audit of one reading of one page."""

from collections.abc import Iterator, Sequence

from ocrfleet_gateway import reading
from ocrfleet_gateway.audit import charts, duplicates, ink, text_layer
from ocrfleet_gateway.audit.doubt import Doubt, Kind
from ocrfleet_gateway.geometry import Box
from ocrfleet_gateway.grounding import labels, tables
from ocrfleet_gateway.pages.facts import PageFacts

# A broken table has its text, in the wrong places: it counts for this much of its length.
BROKEN_TABLE_LOSS = 0.25
# Enough to prefer a reading without the doubt, and no more.
CHART_WEIGHT = 0.001
# A tile with less of the ink may hold only a rule. With much more, the page has not been read.
UNREAD_SHARE, MOSTLY_UNREAD = 0.02, 0.4


def audit(
    segments: Sequence[reading.Segment],
    finish_reasons: Sequence[str],
    facts: PageFacts,
    empty_tiles: Sequence[Box] = (),
) -> list[Doubt]:
    """What is doubtful about a reading; nothing, for one that can stand.

    `segments` are the whole page, with boxes in the page's coordinates. There is a finish reason for each tile, and
    `empty_tiles` are the places of those on which nothing was read.
    """
    doubts = list(_endings(finish_reasons))
    if not any(segment.text.strip() or labels.is_generated(segment.label) for segment in segments):
        return doubts if facts.blank else [*doubts, Doubt(Kind.empty, "The page has ink, but nothing was read.", 1)]

    doubts += _unread(empty_tiles, facts)
    length = max(sum(len(segment.text) for segment in segments), 1)
    copies = duplicates.find(segments, facts)
    for index in copies:
        doubts.append(Doubt(Kind.duplicated, "A block was read twice.", len(segments[index].text) / length, index))
    for index, segment in enumerate(segments):
        doubts += _tables(segment, index, length)
    if facts.text_layer == "trusted" and facts.lines:
        doubts += text_layer.doubts(segments, facts, ignoring=set(copies))
    if not any(doubt.kind is Kind.skipped_text for doubt in doubts):
        doubts += _uncovered(segments, facts)
    return doubts


def _endings(finish_reasons: Sequence[str]) -> Iterator[Doubt]:
    for reason in finish_reasons:
        if reason in ("loop", "repetition"):
            yield Doubt(Kind.loop, "The model began to repeat itself and was stopped.", 1 / len(finish_reasons))
        elif reason != "stop":
            yield Doubt(Kind.truncated, "The reading stopped before the end of the page.", 1 / len(finish_reasons))


def _unread(tiles: Sequence[Box], facts: PageFacts) -> Iterator[Doubt]:
    if tiles and (share := ink.share_within(tiles, facts)) >= UNREAD_SHARE:
        kind = Kind.empty if share >= MOSTLY_UNREAD else Kind.uncovered_ink
        yield Doubt(kind, f"Nothing was read on parts of the page that hold {share:.0%} of its ink.", share)


def _tables(segment: reading.Segment, index: int, length: int) -> Iterator[Doubt]:
    kind = labels.kind(segment.label)
    if kind in (labels.Kind.CODE, labels.Kind.FORMULA):
        return
    for table in tables.split(segment.text):
        if not isinstance(table, tables.Table):
            continue
        if table.grid.broken:
            fault = "is not closed" if table.grid.unclosed else "has rows of different lengths"
            yield Doubt(Kind.broken_table, f"A table {fault}.", BROKEN_TABLE_LOSS * len(table.source) / length, index)
        if kind in labels.PICTURES and (sign := charts.sign_of_fabrication(table.grid)):
            yield Doubt(Kind.fabricated_chart, f"A chart's data may be made up: {sign}.", CHART_WEIGHT, index)


def _uncovered(segments: Sequence[reading.Segment], facts: PageFacts) -> Iterator[Doubt]:
    boxes = [segment.box for segment in segments if segment.box]
    # Text with no box may be the very text that the ink shows.
    if len(boxes) == len(segments) and (share := ink.uncovered_share(boxes, facts)):
        yield Doubt(Kind.uncovered_ink, f"About {share:.0%} of the page's print lies outside every block.", share)
