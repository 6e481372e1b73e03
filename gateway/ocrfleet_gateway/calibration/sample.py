"""Chooses the pages to measure on."""

import collections
import dataclasses
import itertools
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.calibration.subject import PageRef, Subject
from ocrfleet_gateway.options import ReadOptions


@dataclasses.dataclass
class Sample:
    inked: list[PageRef] = dataclasses.field(default_factory=list)
    """Shuffled, so that any first few are a fair sample too."""
    blank: list[PageRef] = dataclasses.field(default_factory=list)
    """They reach no engine, so they are scored and not timed."""
    notes: list[str] = dataclasses.field(default_factory=list)

    def add(self, path: Path, plan: result.Plan) -> None:
        for page in plan.pages:
            if page.error:
                self.notes.append(f"Page {page.index + 1} of {path} is left out. {page.error.message}")
            else:
                (self.blank if page.status == "blank" else self.inked).append(PageRef(path, page.index))


async def take(subject: Subject, paths: Sequence[Path], model: str, size: int | None) -> Sample:
    """So many printed pages, or with no size every page. What cannot be opened is left out, with a note."""
    found, other_files = Sample(), 0
    documents: set[Path] = set()
    for path in random.Random(0).sample(paths, len(paths)):
        if len(documents) == size:
            break
        try:
            plan = await subject.plan(path, ReadOptions(model=model))
        except errors.UnsupportedDocumentError:
            other_files += 1
            continue
        except (errors.UnreadableDocumentError, errors.TooLargeError) as error:
            found.notes.append(f"{path} is left out. {error.message}")
            continue
        found.add(path, plan)
        documents.update(page.path for page in found.inked[-1:])
    if other_files:
        found.notes.append(f"Files left out as neither PDFs nor images: {other_files}.")
    if not found.inked:
        cause = f" {found.notes[0]}" if found.notes else ""
        raise errors.InvalidRequestError(f"There is no printed page to measure on; give some PDFs or images.{cause}")
    return dataclasses.replace(found, inked=choose(found.inked, size), blank=[] if size else found.blank)


def choose(pages: Sequence[PageRef], most: int | None) -> list[PageRef]:
    """A page of every document before a second of any, so that one long book is not the whole sample."""
    shuffled = random.Random(0).sample(sorted(pages), len(pages))
    turns: dict[Path, Iterator[int]] = collections.defaultdict(itertools.count)
    return sorted(shuffled, key=lambda page: next(turns[page.path]))[:most]
