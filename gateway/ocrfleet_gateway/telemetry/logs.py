"""Log lines, as JSON unless a person is watching, each with the request that it belongs to."""

import contextvars
import dataclasses
import logging
import sys
import traceback
from collections.abc import Iterator

from ocrfleet_crds import telemetry
from ocrfleet_gateway import errors


@dataclasses.dataclass
class Request:
    """Filled in as it becomes known."""

    id: str
    tenant: str = "none"
    code: str = "none"
    """Of the error that the caller got."""
    pages: int = 0


request: contextvars.ContextVar[Request | None] = contextvars.ContextVar("request", default=None)


def note(**facts: str | int) -> None:
    if current := request.get():
        vars(current).update(facts)


def set_up(level: str) -> None:
    # Below warnings, libraries log bodies, statements and URLs.
    handler = telemetry.log_as_json(max(level.upper(), "WARNING", key=logging.getLevelName))
    handler.addFilter(_add_request)
    handler.addFilter(_drop_error_messages)
    if sys.stderr.isatty():
        handler.setFormatter(logging.Formatter("%(message)s"))
    for name in ("ocrfleet_gateway", "ocrfleet_crds"):
        logging.getLogger(name).handlers = []
        logging.getLogger(name).setLevel(level.upper())


def _add_request(record: logging.LogRecord) -> bool:
    if current := request.get():
        record.request_id, record.tenant = current.id, current.tenant
    return True


def _drop_error_messages(record: logging.LogRecord) -> bool:
    """An unexpected error often quotes the value that caused it. Its type and its stack are enough to find it."""
    if record.exc_info and record.exc_info[1]:
        record.exc_text = "".join(_stack(record.exc_info[1], set())).rstrip()
        record.exc_info = None
    if record.name == "asyncio":
        # It goes on to print the task, with its exception or result.
        record.msg, record.args = record.getMessage().partition("\n")[0].partition("(")[0], None
    return True


def _stack(error: BaseException, seen: set[int]) -> Iterator[str]:
    seen.add(id(error))
    for cause in (error.__cause__ or error.__context__, *getattr(error, "exceptions", ())):
        if isinstance(cause, BaseException) and id(cause) not in seen:
            yield from _stack(cause, seen)
    yield from traceback.format_tb(error.__traceback__)
    yield from (note for note in getattr(error, "__notes__", ()) if note.startswith("In a render worker:"))
    safe = error.message if isinstance(error, errors.OcrError) else getattr(error, "strerror", None)
    yield f"{type(error).__module__}.{type(error).__qualname__}{f': {safe}' if safe else ''}\n"
