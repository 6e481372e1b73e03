"""Runs an export as its callers do."""

import asyncio
import csv
import io
import json
import os
import shutil
import zipfile

import pytest

from ocrfleet_gateway.export import formats

WITHOUT_SOURCE = [each for each in formats.Format if not each.needs_source]


async def export(response, kind, **given):
    out = io.BytesIO()
    await formats.export(response, formats.Format(kind), out, **given)
    return out.getvalue()


def exported(response, kind, **given):
    return asyncio.run(export(response, kind, **given))


def chunks(response, size=2000):
    lines = exported(response, "chunks", options=formats.ExportOptions(chunk_size=size)).splitlines()
    return [json.loads(line) for line in lines]


def csv_files(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        texts = {name: archive.read(name).decode("utf-8-sig") for name in archive.namelist()}
    return {name: list(csv.reader(io.StringIO(text, newline=""))) for name, text in texts.items()}


def program(name):
    """A program's path. Without it a test is skipped, but fails in CI."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
