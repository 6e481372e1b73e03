"""The few things about a PDF that pdfium does not tell. The file is opened a second time only if one is asked for."""

import contextlib
import decimal
import functools
from typing import TYPE_CHECKING

from ocrfleet_gateway.pages.source import Source

if TYPE_CHECKING:
    import pikepdf


class Structure:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._stack = contextlib.ExitStack()
        self._was_repaired = False

    def close(self) -> None:
        self._stack.close()

    def is_portfolio(self) -> bool:
        return self._file is not None and "/Collection" in self._file.Root

    def user_unit(self, index: int) -> float:
        unit = 0 if (page := self._page(index)) is None else page.obj.get("/UserUnit", 0)
        return float(unit) if isinstance(unit, int | decimal.Decimal) and unit > 0 else 1

    def has_contents_intact(self, index: int) -> bool:
        """Whether the page's drawing instructions are all there and can be decoded."""
        import pikepdf

        if (page := self._page(index)) is None:
            return False
        # A blank page need have none. Only `as_dict` shows a key whose object is gone.
        if "/Contents" not in page.obj.as_dict():
            return True
        contents = page.obj.get("/Contents")
        streams = list(contents) if isinstance(contents, pikepdf.Array) else [contents]
        try:
            # A reference to nothing is allowed, but in a file that had to be repaired it is more likely a loss.
            return all(_decodes(s) if isinstance(s, pikepdf.Stream) else not self._was_repaired for s in streams)
        except pikepdf.PdfError:
            return False

    def _page(self, index: int) -> "pikepdf.Page | None":
        return self._file.pages[index] if self._file is not None and index < len(self._file.pages) else None

    @functools.cached_property
    def _file(self) -> "pikepdf.Pdf | None":
        import pikepdf

        try:
            file = self._stack.enter_context(pikepdf.open(self._source.path, password=self._source.password or ""))
        except (pikepdf.PdfError, pikepdf.PasswordError):
            return None
        self._was_repaired = bool(file.get_warnings())
        return file


def _decodes(stream: "pikepdf.Stream") -> bool:
    """A stream that is cut short decodes to nothing. An empty one takes a few bytes in any filter."""
    return bool(stream.read_bytes()) or len(stream.read_raw_bytes()) < 32
