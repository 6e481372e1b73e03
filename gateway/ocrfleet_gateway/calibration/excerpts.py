"""One-page copies of large PDFs. Pages are timed one request each, and sending a whole book with every one would
measure the upload."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import pikepdf

from ocrfleet_gateway.calibration.subject import PageRef

LARGE_BYTES = 2_000_000
"""A smaller file crosses a local network in a hundredth of the time that its page takes to read."""


def cut(pages: Iterable[PageRef], folder: Path) -> dict[PageRef, PageRef]:
    """Where each page can be had alone. Small files, images and PDFs that qpdf cannot cut are left as they are."""
    made = {}
    for number, page in enumerate(pages):
        if page.path.stat().st_size < LARGE_BYTES:
            continue
        source, copy = page.path.resolve(), folder / f"{number}.pdf"
        with contextlib.suppress(pikepdf.PdfError, pikepdf.PasswordError):
            # Unlike copying a page into an empty file, this keeps form fields and layers.
            pikepdf.Job(
                ["qpdf", "--no-warn", str(source), "--pages", ".", str(page.position + 1), "--", str(copy)]
            ).run()
            made[page] = PageRef(copy, 0)
    return made
