"""olmOCR-bench check files, run by the `olmocr` package's own code and averaged as its scorer averages them."""

import collections
import dataclasses
import importlib.util
import json
import statistics
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from ocrfleet_gateway import errors
from ocrfleet_gateway.calibration.subject import PageRef

INSTALL = "run `pip install '.[olmocr]'` in ocrfleet's source folder"
_FIELDS = {"pdf", "page", "id", "type"}
_BASELINE = "baseline"


class Check(Protocol):
    def run(self, markdown: str, /) -> tuple[bool, str]: ...


@dataclasses.dataclass(frozen=True)
class Entry:
    """One line of a check file."""

    group: str
    page: PageRef
    fields: dict[str, Any]


@dataclasses.dataclass
class Suite:
    checks: list[tuple[Entry, Check]]
    notes: list[str]

    def scores(self, markdown: Mapping[PageRef, str]) -> dict[str, float]:
        """The percentage passed in each group. A page with no reading fails all its checks, those for absence too."""
        passed = collections.defaultdict(list)
        for entry, check in self.checks:
            passed[entry.group].append(entry.page in markdown and check.run(markdown[entry.page])[0])
        return {group: 100 * statistics.fmean(marks) for group, marks in passed.items()}


def beside(folder: Path) -> list[Path]:
    """The check files of a folder that is laid out as olmOCR-bench is."""
    return sorted(folder.glob("*.jsonl")) if (folder / "pdfs").is_dir() else []


def is_installed() -> bool:
    return all(map(importlib.util.find_spec, ("olmocr", "fuzzysearch", "playwright")))


def entries(files: Sequence[Path], documents: Path) -> list[Entry]:
    return [entry for file in files for entry in _entries(file, documents)]


def _entries(file: Path, documents: Path) -> Iterator[Entry]:
    data = file.read_bytes()
    for number, line in enumerate(data.decode(json.detect_encoding(data), errors="replace").split("\n"), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
            if not fields.keys() >= _FIELDS:
                raise ValueError
            yield Entry(file.stem, PageRef(documents / fields["pdf"], fields["page"] - 1), fields)
        except (ValueError, TypeError, AttributeError):
            message = (
                f"Line {number} of {file} is not an olmOCR-bench check: a JSON object with pdf, page, id and type."
            )
            raise errors.InvalidRequestError(message) from None


def build(
    listed: Sequence[Entry], pages: Collection[PageRef], load: Callable[[dict[str, Any]], Check], *, maths: bool
) -> Suite:
    """The checks on these pages, and the benchmark's baseline check for each document that has none."""
    usable = [entry for entry in listed if entry.page in pages]
    notes = []
    if missing := [entry for entry in listed if entry.page not in pages]:
        notes.append(f"Checks left out for want of their page: {len(missing)}, first {missing[0].fields['pdf']}.")
    has_baseline = {entry.page.path for entry in usable if entry.fields["type"] == _BASELINE}
    baselines = [
        Entry(_BASELINE, PageRef(path, 0), {"pdf": path.name, "page": 1, "id": path.name, "type": _BASELINE})
        for path in sorted({entry.page.path for entry in usable} - has_baseline)
        if PageRef(path, 0) in pages
    ]
    if not maths and (count := sum(entry.fields["type"] == "math" for entry in usable)):
        notes.append(f"Maths checks left out for want of a browser: {count}; run `playwright install chromium`.")
        usable = [entry for entry in usable if entry.fields["type"] != "math"]
    if not usable:
        raise errors.InvalidRequestError(f"None of the checks can be run. {' '.join(notes)}")
    return Suite([(entry, _loaded(entry, load)) for entry in usable + baselines], notes)


def _loaded(entry: Entry, load: Callable[[dict[str, Any]], Check]) -> Check:
    try:
        return load(entry.fields)
    except Exception as error:  # The package raises its own errors, TypeError, and its browser's.
        cause = str(error).partition("\n")[0].rstrip(".")
        raise errors.InvalidRequestError(f"olmocr cannot use check {entry.fields['id']}: {cause}.") from None


def with_olmocr(listed: Sequence[Entry], pages: Collection[PageRef]) -> Suite:
    """Blocks, and must not run on an event loop's thread."""
    from olmocr.bench.tests import load_single_test

    return build(listed, pages, load_single_test, maths=_has_browser())


def _has_browser() -> bool:
    from playwright import sync_api

    with sync_api.sync_playwright() as playwright:
        try:
            playwright.chromium.launch().close()
        except sync_api.Error:
            return False
    return True
