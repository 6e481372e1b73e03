"""Makes a searchable PDF in the page workers: first a plan for each page, and then the file."""

import asyncio
import shutil
from pathlib import Path
from typing import BinaryIO

from ocrfleet_gateway import errors, result, scratch
from ocrfleet_gateway.export import notes
from ocrfleet_gateway.export.pdf import compose, plan, scans
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import Source


async def write(response: result.OcrResponse, out: BinaryIO, source: Source, renderer: Renderer) -> None:
    source = Source(source.path.absolute(), source.password)
    count, is_pdf = await renderer.run(plan.describe, source, renderer.limits)
    readings = {page.index: page for page in response.pages}
    if any(not 0 <= index < count for index in readings):
        raise errors.InvalidRequestError(
            "The result has pages that the document lacks; send the document that it was read from.",
            code="source_mismatch",
            param="document",
        )
    with scratch.folder("pdf") as folder:
        planner = _Planner(source, renderer, Path(folder), is_pdf=is_pdf)
        indexes = sorted(readings) if is_pdf else list(range(count))
        plans: list[plan.Plan] = []
        # No more at once than there are workers, so that other requests' pages wait behind few.
        for start in range(0, len(indexes), renderer.workers):
            batch = (planner.make(index, readings.get(index)) for index in indexes[start : start + renderer.workers])
            plans += await asyncio.gather(*batch)
        plans = [each for each in plans if each.changes_something]

        latest = source if is_pdf else None
        while plans:
            target = Path(folder) / f"{len(plans)}.pdf"
            del plans[: await renderer.run(compose.apply, latest, plans, target, renderer.limits)]
            if latest and latest is not source:
                latest.path.unlink()
            latest = Source(target, source.password)
        # With nothing to add, this is the source, byte for byte: its signatures still hold.
        await asyncio.to_thread(_copy, (latest or source).path, out)


class _Planner:
    def __init__(self, source: Source, renderer: Renderer, folder: Path, *, is_pdf: bool):
        self._source, self._renderer, self._folder, self._is_pdf = source, renderer, folder, is_pdf

    async def make(self, index: int, reading: result.Page | None) -> plan.Plan:
        failed = reading is not None and reading.status == "failed"
        if reading and reading.images:
            reading = reading.model_copy(update={"images": []})
        try:
            made = await self._renderer.run(
                plan.make, self._source, self._renderer.limits, index, reading, self._folder
            )
        except (errors.UnreadableDocumentError, errors.TooLargeError) as error:
            if reading and not failed:
                raise
            # What kept it from being read keeps it from being drawn. The other pages are still wanted.
            reading = reading or result.Page(index=index, status="failed", error=result.Problem.of(error))
            made = plan.Plan(index, note=notes.failed_page(reading))
            made.scan = None if self._is_pdf else scans.empty(self._folder / f"{index}.image")
        return made


def _copy(path: Path, out: BinaryIO) -> None:
    with path.open("rb") as file:
        shutil.copyfileobj(file, out)
