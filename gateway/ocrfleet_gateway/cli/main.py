"""The commands. Each imports what it needs only when it runs, so that `--help` is quick."""

import contextlib
import os
import resource
import sys
from importlib import metadata
from pathlib import Path
from typing import Annotated, Literal

import typer

from ocrfleet_crds import catalog
from ocrfleet_gateway import errors
from ocrfleet_gateway.cli import calibrate, console, flags, inputs, jobs, worker
from ocrfleet_gateway.cli.options import GatewaySettings, ReadFlags
from ocrfleet_gateway.export.formats import ExportOptions, Format
from ocrfleet_gateway.settings import ClusterSettings, FleetSettings, LimitSettings, ServerSettings

_OPEN_FILES = 65_536

app = typer.Typer(
    help="Read PDFs and images with the LightOnOCR models.",
    epilog="Every option has a variable: --max-pages is OCRFLEET_MAX_PAGES.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)

Paths = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", help="PDFs, images, or folders of them.", allow_dash=True, readable=False),
]


def _print_version(asked: bool) -> None:
    if asked:
        print("ocrfleet", metadata.version("ocrfleet"))
        raise typer.Exit


@app.callback()
def _before_any(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    console.show_notices()


@app.command()
@flags.expand
def read(
    paths: Paths,
    *,
    wanted: Annotated[
        Format, typer.Option("--format", "-f", envvar="OCRFLEET_FORMAT", show_envvar=False, help="What to write.")
    ] = Format.MARKDOWN,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            envvar="OCRFLEET_OUT",
            show_envvar=False,
            help="Write results into this folder, mirroring the input. Files already done are skipped.",
        ),
    ] = None,
    export: ExportOptions,
    asked: ReadFlags,
    fleet: FleetSettings,
    remote: GatewaySettings,
    limits: LimitSettings,
) -> None:
    """Read documents. The exit status is 1 if any could not be read."""
    from ocrfleet_gateway import spool
    from ocrfleet_gateway.cli import readers, reading

    options = asked.for_api()
    spool.ask_for_enough(options, wanted)
    order, connection = reading.Order(options, wanted, export), readers.connect(fleet, limits, remote)
    if out:
        embedded = not fleet.backend and not remote.gateway and set(fleet.launch) <= {catalog.EMBEDDED}
        with inputs.as_files(paths) as files:
            if not console.run(reading.to_folder(connection, order, files, out, embedded=embedded)):
                raise typer.Exit(1)
    elif len(paths) > 1 or paths[0].is_dir():
        raise errors.InvalidRequestError("Several documents need a folder for their results; add --out DIR.")
    elif wanted in (Format.PDF, Format.TABLES) and sys.stdout.isatty():
        raise errors.InvalidRequestError(f"The {wanted} format is not text; add --out DIR, or redirect it to a file.")
    else:
        with inputs.as_files(paths) as [file]:
            console.run(reading.to_stdout(connection, order, file))


@app.command()
@flags.expand
def plan(
    paths: Paths,
    *,
    wanted: Annotated[
        Literal["table", "json"], typer.Option("--format", "-f", envvar="OCRFLEET_PLAN_FORMAT", help="What to print.")
    ] = "table",
    asked: ReadFlags,
    fleet: FleetSettings,
    remote: GatewaySettings,
    limits: LimitSettings,
) -> None:
    """Show each page's route and the GPU time expected, without reading anything.

    With no engines named, it assumes the three LightOnOCR-3 models.
    """
    from ocrfleet_gateway.cli import planning, readers

    connection = readers.connect(fleet, limits, remote, "plan")
    with inputs.as_files(paths) as files:
        if not console.run(planning.show(connection, asked.for_api(), files, as_json=wanted == "json")):
            raise typer.Exit(1)


@app.command()
@flags.expand
def serve(*, server: ServerSettings, fleet: FleetSettings, limits: LimitSettings, cluster: ClusterSettings) -> None:
    """Serve the HTTP API and the web page."""
    from ocrfleet_gateway.api import server as api

    console.run(api.serve(server, fleet, limits, cluster))


app.command()(calibrate.calibrate)
app.add_typer(jobs.app, name="jobs")
app.command()(worker.worker)


@app.command()
def engine(
    host: Annotated[str, typer.Option(envvar="OCRFLEET_HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(envvar="OCRFLEET_PORT", help="The port.")] = 8000,
) -> None:
    """Run the embedded engine (RapidOCR on the CPU) as an OpenAI-compatible server."""
    from ocrfleet_gateway.embedded import server

    server.serve(host, port)


def main() -> None:
    # Each page in flight is a socket, and many systems start a process with room for 1,024 or fewer.
    with contextlib.suppress(ValueError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    try:
        app()
    except errors.OcrError as error:
        console.say(error.message, "red")
        sys.exit(1)
    except OSError as error:
        console.say(f"{error.strerror}: {os.fspath(error.filename)}." if error.filename else f"{error}.", "red")
        sys.exit(1)
