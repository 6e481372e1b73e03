"""A run's Markdown in the files that public benchmarks' scorers read."""

import collections
import datetime
import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.calibration import agreement
from ocrfleet_gateway.calibration.settings import Layout
from ocrfleet_gateway.calibration.subject import PageRef


def files(layout: Layout, run: str, pages: Mapping[PageRef, result.Page], root: Path) -> dict[Path, str]:
    """Contents by path within the run's folder. A failed page is empty, so that a scorer counts it."""
    documents = collections.defaultdict(list)
    for page in sorted(pages):
        documents[page.path].append(pages[page])
    stems = collections.Counter(path.with_suffix("") for path in documents)
    made: dict[Path, str] = {}
    for path, read in documents.items():
        name = path.relative_to(root)
        # scan.pdf and scan.png side by side must not share a file.
        is_twin = path.suffix != ".pdf" and stems[path.with_suffix("")] > 1
        for file, content in _files(layout, run, path, name if is_twin else name.with_suffix(""), read):
            if file in made:
                raise errors.InvalidRequestError(
                    f"Two documents would both be {file} in {layout}'s layout; rename {path}."
                )
            made[file] = content
    return made


def _files(layout: Layout, run: str, path: Path, name: Path, pages: list[result.Page]) -> Iterator[tuple[Path, str]]:
    whole = "\n\n".join(map(agreement.with_margins, pages))
    match layout:
        case Layout.OLMOCR:
            for page in pages:
                yield Path(f"{name}_pg{page.index + 1}_repeat1.md"), page.markdown
        case Layout.FR_BENCH:
            # Its documents are pdfs/CATEGORY/TEST/NAME.pdf.
            yield Path("md", path.resolve().parent.parent.name, f"{name.name}.md"), whole
        case Layout.PARSEBENCH:
            example = f"{path.resolve().parent.name}/{name.name}"
            yield Path(f"{example}.result.json"), _inference_result(run, example, path, pages, whole)


def _inference_result(run: str, example: str, path: Path, pages: list[result.Page], whole: str) -> str:
    now = datetime.datetime.now(datetime.UTC).isoformat()
    output = {
        "task_type": "parse",
        "example_id": example,
        "pipeline_name": run,
        "pages": [{"page_index": page.index, "markdown": agreement.with_margins(page)} for page in pages],
        "markdown": whole,
    }
    request = {"example_id": example, "source_file_path": str(path), "product_type": "parse"}
    timing = {"started_at": now, "completed_at": now, "latency_in_ms": 0}
    fields = {"request": request, "pipeline_name": run, "product_type": "parse", "raw_output": {}, "output": output}
    return json.dumps(fields | timing, ensure_ascii=False)
