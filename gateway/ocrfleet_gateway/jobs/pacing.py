"""How much work a worker takes on. All pure.

It keeps a small stock of pages that are not yet on an engine. Engines draw on the stock, so the pages in flight follow
their number, the operator's grant and this worker's CPU, with none of those having to be known here.
"""

import collections
import math
from collections.abc import Sequence
from typing import NamedTuple

RANGE_PAGES = 16
"""As many as the pipeline prepares of one document at a time."""

# With one more range it is what the pipeline keeps drawn. Beyond that it would draw pages twice.
_STOCK_PAGES = 48
# Claimed from DBOS and waiting to join the stock: a look's worth at 250 pages a second.
_RESERVE_PAGES = 64
_JOBS_SIDE_BY_SIDE = 8
# However hungry a worker feels, no more than this is handed out for each.
_MOST_PAGES_OUT = 2048
_GUESSED_PAGES = 4


class Load(NamedTuple):
    """One job's work in one worker, in pages."""

    lane: str
    running: int
    stock: int
    reserve: int


def document_pages(average: float | None) -> int:
    """What a document adds to the stock before it has been opened."""
    return min(round(average or _GUESSED_PAGES), RANGE_PAGES)


def next_to_admit(loads: Sequence[Load]) -> int | None:
    """Every lane keeps a stock, so the engines' queue can be fair. Within a lane, the job with the least goes next."""
    stock: collections.Counter[str] = collections.Counter()
    for load in loads:
        stock[load.lane] += load.stock
    room = max(1, _STOCK_PAGES // max(len(stock), 1))
    # A job that is stuck keeps its stock, and must not keep the others from having any.
    may_go = [at for at, load in enumerate(loads) if load.reserve and (stock[load.lane] < room or not load.stock)]
    return min(may_go, key=lambda place: loads[place].running + loads[place].stock, default=None)


class Supply(NamedTuple):
    load: Load
    documents_left: int
    """Not yet handed out."""
    documents_out: int
    average_pages: float | None


def to_hand_out(supplies: Sequence[Supply], workers: int) -> list[int]:
    """How many more documents each job should give to the workers. The jobs come oldest first."""
    rivals = collections.Counter(each.load.lane for each in supplies if each.documents_left or each.load.reserve)
    wanted = dict.fromkeys(rivals, _RESERVE_PAGES)
    counts = []
    for each in supplies:
        lane, pages = each.load.lane, each.average_pages or _GUESSED_PAGES
        share = min(wanted.get(lane, 0), _RESERVE_PAGES // min(rivals[lane] or 1, _JOBS_SIDE_BY_SIDE))
        room = math.ceil(_MOST_PAGES_OUT * workers / pages) + workers - each.documents_out
        counts.append(max(0, min(math.ceil((share - each.load.reserve) / pages), each.documents_left, room)))
        if share:
            wanted[lane] -= min(share, each.load.reserve + math.ceil(counts[-1] * pages))
    return counts
