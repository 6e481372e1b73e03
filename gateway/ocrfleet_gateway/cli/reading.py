"""What `ocrfleet read` does: one file to stdout, or many into a folder."""

import contextlib
import dataclasses
import shutil
import sys
import tempfile
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from pathlib import Path
from typing import BinaryIO, cast

from ocrfleet_gateway import errors, result, spool, window
from ocrfleet_gateway.cli import console, inputs
from ocrfleet_gateway.cli.output_folder import OutputFolder
from ocrfleet_gateway.cli.readers import Reader
from ocrfleet_gateway.export import formats
from ocrfleet_gateway.options import ReadOptions

Connection = contextlib.AbstractAsyncContextManager[Reader]

# Each document at work holds a file or two open.
_MOST_DOCUMENTS_AT_ONCE = 200
_NOTHING_WILL_WORK = ("engine_unreachable", "gateway_unreachable", "invalid_key", "unauthorized", "model_not_found")


@dataclasses.dataclass(frozen=True)
class Order:
    options: ReadOptions
    format: formats.Format
    export: formats.ExportOptions


async def to_stdout(connection: Connection, order: Order, path: Path) -> None:
    async with contextlib.AsyncExitStack() as stack:
        inputs.find([path])
        reader = await stack.enter_async_context(connection)
        with console.progress_bar() as bar:
            task = bar.add_task(console.printable(path.name), total=None)
            collected = await stack.enter_async_context(
                _collect(reader, order, path, lambda total: bar.update(task, total=total, advance=1))
            )
        if error := _refusal(order, collected):
            if order.format is formats.Format.JSON:
                sys.stdout.buffer.writelines(collected.json(result.ErrorResponse.of(error)))
            raise error
        # Exporters may seek, and a pipe cannot.
        out = cast(BinaryIO, stack.enter_context(tempfile.SpooledTemporaryFile(spool.IN_MEMORY_BYTES)))  # noqa: SIM115
        await _export(reader, order, path, collected, out)
        out.seek(0)
        shutil.copyfileobj(out, sys.stdout.buffer)


async def to_folder(connection: Connection, order: Order, paths: list[Path], out: Path, *, embedded: bool) -> bool:
    """Returns whether every file was read. Results of the `embedded` engine do not count as done for a real one."""
    places = inputs.find(paths, skip=out)
    shaping = order.options.model_dump_json(exclude={"allow_partial", "cache", "password", "priority"})
    folder = OutputFolder(out, f"{shaping} {order.format} {order.export.model_dump_json()} {embedded}")
    sources = {file: place for file, place in places.items() if not folder.wrote(file)}
    names = inputs.result_names(sources, order.format.suffix)
    to_do = {file: name for file, name in names.items() if not (file.exists() and folder.has(name, folder.stamp(file)))}
    counts = {"read": 0, "already done": len(names) - len(to_do), "failed": 0, "not tried": len(to_do)}
    if to_do:
        async with connection as reader, contextlib.aclosing(_read_all(reader, order, folder, to_do)) as ends:
            async for error in ends:
                counts["failed" if error else "read"] += 1
                counts["not tried"] -= 1
                if error and error.code in _NOTHING_WILL_WORK:
                    break
    console.say(", ".join(f"{count} {what}" for what, count in counts.items() if count) + f". Results are in {out}.")
    return counts["read"] == len(to_do)


async def _read_all(
    reader: Reader, order: Order, folder: OutputFolder, names: dict[Path, Path]
) -> AsyncGenerator[errors.OcrError | None]:
    with console.progress_bar() as bar:
        files_done, pages_done = bar.add_task("files", total=len(names)), bar.add_task("pages", total=None)

        async def read_one(file: Path, _: window.StepAside) -> errors.OcrError | None:
            try:
                await _read_into(folder, names[file], reader, order, file, lambda _: bar.advance(pages_done))
            except errors.OcrError as error:
                console.say(f"{file}: {error.message}", "red")
                return error
            finally:
                bar.advance(files_done)
            return None

        at_once = min(reader.capacity, _MOST_DOCUMENTS_AT_ONCE)
        ends = window.results(list(names), read_one, starting=at_once, ahead=at_once, as_finished=True)
        async with contextlib.aclosing(ends):
            async for end in ends:
                yield end


async def _read_into(
    folder: OutputFolder, name: Path, reader: Reader, order: Order, file: Path, on_page: Callable[[int], None]
) -> None:
    stamp = folder.stamp(file)
    folder.check_spares(file, name)
    async with _collect(reader, order, file, on_page) as collected:
        if error := _refusal(order, collected):
            raise error
        with folder.write(name, None if collected.error else stamp) as out:
            await _export(reader, order, file, collected, out)


@contextlib.asynccontextmanager
async def _collect(
    reader: Reader, order: Order, path: Path, on_page: Callable[[int], None]
) -> AsyncIterator[spool.Spool]:
    async with reader.read(path, order.options) as reading:
        with spool.Spool(reading.summary) as collected:
            async for page in reading.pages:
                collected.add(page)
                on_page(reading.summary.usage_info.pages_processed)
                failure = [page.error.message] if page.error and order.options.allow_partial else []
                for warning in (*page.warnings, *failure):
                    console.say(f"{path}, page {page.index + 1}: {warning}", "yellow")
            yield collected


def _refusal(order: Order, collected: spool.Spool) -> errors.OcrError | None:
    """Why no result is written. One with no page read is not partial: it is nothing."""
    error = collected.error
    if error is None or collected.all_failed:
        return error
    error.message += " To keep the other pages, add --allow-partial."
    return None if order.options.allow_partial else error


async def _export(reader: Reader, order: Order, path: Path, collected: spool.Spool, out: BinaryIO) -> None:
    source = order.options.source(path)
    await collected.export(
        order.format, out, options=order.export, name=path.name, source=source, renderer=reader.renderer
    )
