"""The options of `ocrfleet calibrate`. Each docstring is an option's help."""

import enum
from pathlib import Path

import pydantic

from ocrfleet_gateway.settings import Settings


class Layout(enum.StrEnum):
    OLMOCR = "olmocr-bench"
    PARSEBENCH = "parsebench"
    FR_BENCH = "fr-bench"


class CalibrationSettings(Settings, title="Calibration"):
    out: Path = pydantic.Field(default=Path("calibration"), json_schema_extra={"flags": ["--out", "-o"]})
    """The folder for the report, the plot, the profile and the Markdown."""
    checks: list[Path] = pydantic.Field(default=[])
    """An olmOCR-bench check file. By default, those beside DIR/pdfs. Repeatable."""
    sample: int = pydantic.Field(default=64, ge=1)
    """Pages to measure on. With checks or --export, all pages are read."""
    export: list[Layout] = pydantic.Field(default=[])
    """Read every page, and write it as this benchmark's scorer expects. Repeatable."""
    only: list[str] = pydantic.Field(default=[], json_schema_extra={"metavar": "NAME"})
    """Measure only this model, OCRModel or policy. Repeatable."""
