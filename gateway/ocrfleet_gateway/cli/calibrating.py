"""The shell around a calibration: finds its documents and checks, connects to the fleet and writes the files."""

import asyncio
import contextlib
import dataclasses
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ocrfleet_crds import catalog, manifests
from ocrfleet_gateway import errors, result
from ocrfleet_gateway.calibration import checks, excerpts, findings, layouts, measure, plot, profile, report, sample
from ocrfleet_gateway.calibration.settings import CalibrationSettings, Layout
from ocrfleet_gateway.calibration.subject import PageRef, Pool
from ocrfleet_gateway.cli import console, inputs
from ocrfleet_gateway.cli.readers import Reader
from ocrfleet_gateway.fleet import listing
from ocrfleet_gateway.options import ReadOptions

_RESULTS = "calibration.json"


async def run(
    connection: contextlib.AbstractAsyncContextManager[Reader],
    folder: Path,
    settings: CalibrationSettings,
    config: Sequence[Path],
) -> findings.Findings:
    work = _find_work(folder, settings)

    def export(name: str, read: measure.Pages) -> None:
        for layout in {Layout.OLMOCR, *settings.export}:
            _replace(settings.out / layout / name, layouts.files(layout, name, read, work.root))

    async with connection as reader:
        configured = manifests.load(config)
        subject = _Subject(reader)
        pools, policies = _selected(await subject.pools(), await subject.policies(), settings.only)
        console.say(f"Looking through {len(work.documents)} documents.", "dim")
        size = None if work.checks or settings.export else settings.sample
        pages = await sample.take(subject, work.documents, pools[0].name, size)
        pages.notes += work.notes
        suite = None
        if work.checks:
            suite = await asyncio.to_thread(checks.with_olmocr, work.checks, {*pages.inked, *pages.blank})
        with tempfile.TemporaryDirectory() as scratch:
            subject.excerpts = await asyncio.to_thread(excerpts.cut, pages.inked, Path(scratch))
            calibration = measure.Calibration(subject, pages, suite, lambda step: console.say(step, "dim"), export)
            found = await calibration.run(pools, policies)
    text = report.markdown(found)
    files = {
        "report.md": text,
        "plot.svg": plot.svg(found),
        "profile.yaml": profile.document(found, configured),
        _RESULTS: found.model_dump_json(indent=2),
    }
    _write(settings.out, {Path(name): content for name, content in files.items()})
    print("\n".join(map(console.printable, text.splitlines())))
    console.say(f"Wrote {', '.join(files)} and the readings to {settings.out}.")
    return found


@dataclasses.dataclass
class _Work:
    root: Path
    documents: list[Path]
    checks: list[checks.Entry]
    notes: list[str]


def _find_work(given: Path, settings: CalibrationSettings) -> _Work:
    """Everything that can be wrong before an engine is started."""
    folder = given.parent if given.is_file() else given
    is_check_file = given.suffix == ".jsonl"
    named = [*settings.checks, *[given] * is_check_file]
    files = named or checks.beside(given)
    root = folder / "pdfs" if files and (folder / "pdfs").is_dir() else folder
    documents = [
        root / place
        for place in inputs.find([root if given.is_dir() or is_check_file else given], skip=settings.out).values()
    ]
    listed, notes = checks.entries(files, root), []
    if listed and not checks.is_installed():
        if named:
            raise errors.InvalidRequestError(f"Check files are scored by the olmocr package; {checks.INSTALL}.")
        listed, notes = [], [f"The check files in {given} were not used; to score with them, {checks.INSTALL}."]
        console.say(notes[0], "yellow")
    if listed and not settings.export:
        checked = {entry.page.path for entry in listed}
        documents = [path for path in documents if path in checked]
        if not documents:
            raise errors.NotFoundError(f"None of the checks' documents is in {root}; name the folder that holds them.")
    _claim(settings.out)
    return _Work(root, documents, listed, notes)


def _claim(out: Path) -> None:
    """Earlier readings are replaced, so the folder must be one of ours."""
    if out.is_dir() and any(out.iterdir()) and not (out / _RESULTS).exists():
        raise errors.ConflictError(f"{out} holds other files; give --out a new folder.")
    out.mkdir(parents=True, exist_ok=True)
    (out / _RESULTS).touch()


def _selected(pools: list[Pool], policies: list[str], only: Sequence[str]) -> tuple[list[Pool], list[str]]:
    if not pools:
        raise errors.UnavailableError("The fleet has no model to measure; apply an OCRModel.")

    def is_named(pool: Pool, name: str) -> bool:
        return name == pool.name or catalog.find(name) is pool.model

    for name in only:
        if name not in policies and not any(is_named(pool, name) for pool in pools):
            known = ", ".join([*(pool.name for pool in pools), *policies])
            raise errors.NotFoundError(f"There is no model or policy named {name!r}; --only takes {known}.")
    chosen = [pool for pool in pools if any(is_named(pool, name) for name in only)]
    return chosen or pools, [policy for policy in policies if not only or policy in only]


def _replace(folder: Path, files: dict[Path, str]) -> None:
    with contextlib.suppress(FileNotFoundError):
        shutil.rmtree(folder)
    _write(folder, files)


def _write(folder: Path, files: dict[Path, str]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8", errors="replace")


@dataclasses.dataclass
class _Subject:
    reader: Reader
    excerpts: dict[PageRef, PageRef] = dataclasses.field(default_factory=dict)

    async def pools(self) -> list[Pool]:
        return [
            Pool(pool.name, catalog.MODELS[model.id], pool.ready_replicas, pool.max_in_flight)
            for model in (await self.reader.models()).data
            if isinstance(model, listing.ListedModel) and model.id in catalog.MODELS
            for pool in model.pools
        ]

    async def policies(self) -> list[str]:
        return [entry.id for entry in (await self.reader.models()).data if isinstance(entry, listing.ListedPolicy)]

    async def plan(self, path: Path, options: ReadOptions) -> result.Plan:
        return await self.reader.plan(path, options)

    async def read(self, page: PageRef, options: ReadOptions) -> result.Page:
        path, position = self.excerpts.get(page, page)
        async with self.reader.read(path, options.model_copy(update={"pages": [position]})) as reading:
            (answer,) = [answer async for answer in reading.pages]
        return answer.model_copy(update={"index": page.position})
