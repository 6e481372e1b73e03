"""The `calibrate` command. The work is in `calibrating`, which loads only when the command runs."""

from pathlib import Path
from typing import Annotated

import typer

from ocrfleet_gateway.calibration.settings import CalibrationSettings
from ocrfleet_gateway.cli import console, flags
from ocrfleet_gateway.cli.options import GatewaySettings
from ocrfleet_gateway.settings import FleetSettings, LimitSettings


@flags.expand
def calibrate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Your documents, or an olmOCR-bench folder.")],
    *,
    settings: CalibrationSettings,
    fleet: FleetSettings,
    remote: GatewaySettings,
    limits: LimitSettings,
) -> None:
    """Measure each route's speed and accuracy on your documents, and write a profile for the router.

    It loads the engines fully, so run it while the fleet has no other work.
    """
    from ocrfleet_gateway.cli import calibrating, readers

    found = console.run(calibrating.run(readers.connect(fleet, limits, remote), folder, settings, fleet.config))
    if found.failures:
        raise typer.Exit(1)
