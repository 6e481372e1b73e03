"""`ocrfleet jobs`. Each command imports what it needs only when it runs."""

from pathlib import Path
from typing import Annotated, Literal

import pydantic
import typer

from ocrfleet_gateway.cli import console, flags
from ocrfleet_gateway.cli.options import GatewaySettings, ReadFlags
from ocrfleet_gateway.export.formats import ExportOptions, Format
from ocrfleet_gateway.jobs.status import Status
from ocrfleet_gateway.settings import Settings

app = typer.Typer(help="Read many documents in the background, through a gateway.", no_args_is_help=True)

JobId = Annotated[str, typer.Argument(metavar="JOB", help="The id that `submit` printed.")]


class Remote(GatewaySettings):
    gateway: str | None = pydantic.Field(default="http://127.0.0.1:8080", json_schema_extra={"metavar": "URL"})
    """A running ocrfleet gateway."""


class JobFlags(Settings, title="The job"):
    destination: str | None = pydantic.Field(default=None, json_schema_extra={"metavar": "URL"})
    """A folder in a bucket for the results. Without one the gateway keeps them until the job expires."""
    formats: list[Format] = pydantic.Field(default=[], json_schema_extra={"flags": ["--format", "-f"]})
    """What to write to the destination, by default json. Repeatable."""
    keep_hours: float | None = pydantic.Field(default=None, gt=0)
    """Hours to keep the job after it ends, if fewer than the gateway's setting."""
    idempotency_key: str | None = None
    """Submitting the same again with the same key gives the same job."""


@app.command()
@flags.expand
def submit(
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Files, folders and URLs, or one folder in a bucket.")
    ],
    *,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Stay until the job ends.")] = False,
    job: JobFlags,
    export: ExportOptions,
    asked: ReadFlags,
    remote: Remote,
) -> None:
    """Start a job, and print its id."""
    from ocrfleet_gateway.cli import gateway, jobs_client, jobs_display

    fields = gateway.fields_of(asked.for_api()) | export.model_dump(exclude_defaults=True)
    fields |= job.model_dump(mode="json", exclude_defaults=True)
    accepted = console.run(jobs_client.submit(remote, inputs, fields))
    print(accepted.id, flush=True)
    if watch:
        _exit_unless(console.run(jobs_display.watch(remote, accepted.id)))


@app.command("list")
@flags.expand
def list_jobs(
    *,
    status: Annotated[Status | None, typer.Option(help="Only jobs with this status.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="The most jobs to show.")] = 50,
    wanted: Annotated[Literal["table", "json"], typer.Option("--format", "-f", help="What to print.")] = "table",
    remote: Remote,
) -> None:
    """Show your jobs, newest first."""
    from ocrfleet_gateway.cli import jobs_client, jobs_display

    found = console.run(jobs_client.search(remote, status, limit))
    if wanted == "json":
        print(found.model_dump_json())
    else:
        jobs_display.table(found)


@app.command()
@flags.expand
def watch(job: JobId, *, remote: Remote) -> None:
    """Show a job's progress until it ends. The exit status is 1 unless it succeeded."""
    from ocrfleet_gateway.cli import jobs_display

    _exit_unless(console.run(jobs_display.watch(remote, job)))


@app.command()
@flags.expand
def results(
    job: JobId,
    *,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Write a file for each document here.")] = None,
    wanted: Annotated[
        Format | None, typer.Option("--format", "-f", help="For --out. By default, markdown if the job has it.")
    ] = None,
    follow: Annotated[bool, typer.Option(help="Wait for documents that are still being read.")] = True,
    failed: Annotated[bool, typer.Option("--failed", help="Only the documents that failed.")] = False,
    remote: Remote,
) -> None:
    """Print a job's results as JSON lines, or write them to a folder. The exit status is 1 if any is missing."""
    from ocrfleet_gateway.cli import jobs_results

    if wanted and not out:
        raise typer.BadParameter("it applies to files; add --out DIR", param_hint="--format")
    _exit_unless(console.run(jobs_results.fetch(remote, job, out=out, kind=wanted, follow=follow, only_failed=failed)))


def _steering(verb: str, explanation: str) -> None:
    @app.command(verb, help=explanation)
    @flags.expand
    def steer(job: JobId, *, remote: Remote) -> None:
        from ocrfleet_gateway.cli import jobs_client, jobs_display

        console.say(jobs_display.sentence(console.run(jobs_client.steer(remote, job, verb))))


_steering("pause", "Let go of the engines. Finished pages stay.")
_steering("resume", "Go on with a paused job.")
_steering("cancel", "End a job. Its results so far stay until it expires.")
_steering("retry", "Read the documents that failed or were not reached.")


@app.command()
@flags.expand
def delete(job: JobId, *, remote: Remote) -> None:
    """Stop a job and erase it, with its inputs and results. Files in a destination stay."""
    from ocrfleet_gateway.cli import jobs_client

    console.run(jobs_client.delete(remote, job))
    console.say(f"{job} is deleted.")


def _exit_unless(all_is_well: bool) -> None:
    if not all_is_well:
        raise typer.Exit(1)
