"""What `ocrfleet plan` does."""

import json
from pathlib import Path

import rich.console
import rich.table

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.cli import console, inputs
from ocrfleet_gateway.cli.reading import Connection
from ocrfleet_gateway.options import ReadOptions


async def show(connection: Connection, options: ReadOptions, paths: list[Path], *, as_json: bool) -> bool:
    """Returns whether every page has a plan. JSON is one line a file."""
    files, complete, gpu_seconds = inputs.find(paths), True, 0.0
    stdout = rich.console.Console(markup=False, highlight=False, emoji=False)
    async with connection as reader:
        for file in files:
            try:
                plan = await reader.plan(file, options)
            except errors.OcrError as error:
                console.say(f"{file}: {error.message}", "red")
                complete = False
                continue
            complete &= not any(page.error for page in plan.pages)
            gpu_seconds += plan.estimated_gpu_seconds
            if as_json:
                print(json.dumps({"document": str(file), **plan.model_dump(mode="json")}))
            else:
                stdout.print(_table(file, plan))
    if len(files) > 1 and not as_json:
        stdout.print(f"About {gpu_seconds:,.1f} GPU-seconds in all, before any escalation.")
    return complete


def _table(file: Path, plan: result.Plan) -> rich.table.Table:
    sources = sorted({page.route.speed_source for page in plan.pages if page.route})
    basis = f", from {' and '.join(sources)} speeds" if sources else ""
    table = rich.table.Table(
        title=console.printable(str(file)),
        caption=f"About {plan.estimated_gpu_seconds:,.1f} GPU-seconds under {plan.model}{basis}.\n",
        title_justify="left",
        caption_justify="left",
        box=None,
    )
    for heading in ("Page", "Model", "Resolution", "GPU s"):
        table.add_column(heading, no_wrap=True)
    table.add_column("Reason")
    for page in plan.pages:
        if route := page.route:
            cost = f"{route.estimated_gpu_seconds:.2f}"
            table.add_row(str(page.index + 1), route.model, route.resolution.value, cost, route.reason)
        else:
            table.add_row(str(page.index + 1), "-", "-", "-", page.error.message if page.error else "blank")
    return table
