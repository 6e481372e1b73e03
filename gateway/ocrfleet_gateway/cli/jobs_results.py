"""Fetches a job's results, to stdout or to a folder. A broken stream is taken up where it broke."""

import contextlib
import itertools
import sys
from pathlib import Path

import pydantic

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.cli import console, gateway, jobs_client
from ocrfleet_gateway.cli.options import GatewaySettings
from ocrfleet_gateway.cli.output_folder import OutputFolder
from ocrfleet_gateway.export.formats import Format
from ocrfleet_gateway.jobs import prefixes, status


class _Line(status.Entry):
    error: result.Problem | None = None


async def fetch(
    remote: GatewaySettings, job_id: str, *, out: Path | None, kind: Format | None, follow: bool, only_failed: bool
) -> bool:
    """Whether the job succeeded, and every result could be had."""
    async with gateway.Gateway(remote) as client:
        job = await jobs_client.describe(client, job_id)
        files = out and _Files(client, job, out, kind)
        asked = {"follow": follow, "only_failed": only_failed, "include_pages": not out and not only_failed}
        after, failures, outage = -1, 0, jobs_client.Outage()
        while True:
            try:
                query = {name: str(value).lower() for name, value in (asked | {"after": after}).items()}
                async with (
                    client.call("GET", jobs_client.route(job_id, "results"), params=query) as response,
                    contextlib.aclosing(gateway.lines(response)) as lines,  # type: ignore[type-var]
                ):
                    async for text in lines:
                        line = _parse(text)
                        await (files.write(line) if files else _print(text))
                        after, failures = line.index, failures + bool(line.error)
                        outage.over()
                break
            except errors.UnavailableError as error:
                await outage.wait(error)
        job = await jobs_client.describe(client, job_id) if follow else job
    if job.error:
        console.say(job.error.message, "red")
    if job.status in status.UNFINISHED:
        console.say(f"The job is {job.status}, so these are not all of its results.", "yellow")
    return not failures and job.status == "succeeded"


class _Files:
    def __init__(self, client: gateway.Gateway, job: status.Job, out: Path, kind: Format | None) -> None:
        has_markdown = not job.destination or Format.MARKDOWN in job.formats
        self._kind = kind or (Format.MARKDOWN if has_markdown else job.formats[0])
        self._client, self._job, self._folder = client, job, OutputFolder(out, job.id)
        self._taken: set[str] = set()

    async def write(self, line: _Line) -> None:
        if line.error:
            console.say(f"{line.document}: {line.error.message}", "red")
            return
        name, suffix = line.document.removeprefix(self._job.source or ""), self._kind.suffix
        choices = itertools.chain.from_iterable(
            prefixes.result_names(name, str(number), suffix) for number in itertools.count(line.index)
        )
        free = next(each for each in choices if each.casefold() not in self._taken)
        route = jobs_client.route(self._job.id, "results", line.index)
        async with self._client.call("GET", route, params={"format": self._kind.value}) as response:
            with self._folder.write(Path(free), stamp=None) as file:
                async for chunk in response.content.iter_any():
                    file.write(chunk)
        self._taken.add(free.casefold())


def _parse(text: bytes) -> _Line:
    try:
        return _Line.model_validate_json(text)
    except pydantic.ValidationError:
        raise errors.UnreadableDocumentError(
            "A result is not valid JSON; was its file in the destination edited?"
        ) from None


async def _print(text: bytes) -> None:
    sys.stdout.buffer.write(text.lstrip() + b"\n")
    sys.stdout.buffer.flush()
