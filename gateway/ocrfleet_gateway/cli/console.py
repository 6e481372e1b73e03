"""Results go to stdout. Progress, notices and errors go to stderr, through here."""

import asyncio
import logging
import re
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

import rich.console
import rich.progress
import uvloop

T = TypeVar("T")

stderr = rich.console.Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """File names and model output must not steer the terminal."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


def say(text: str, style: str | None = None) -> None:
    stderr.print(printable(text), style=style)


def progress_bar() -> rich.progress.Progress:
    return rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeRemainingColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )


def show_notices() -> None:
    logger = logging.getLogger("ocrfleet_gateway")
    logger.handlers = [_Notices()]
    logger.setLevel(logging.INFO)


def run(work: Coroutine[Any, Any, T]) -> T:
    """SIGTERM, like Ctrl-C, unwinds the work, so that no engine or half-written file is left behind."""

    async def until_terminated() -> T:
        task = asyncio.ensure_future(work)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
        return await task

    try:
        return uvloop.run(until_terminated())
    except asyncio.CancelledError:
        raise SystemExit(128 + signal.SIGTERM) from None


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "dim" if record.levelno < logging.WARNING else "yellow")
