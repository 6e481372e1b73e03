"""Transactions on the one database. It may be away at any time, the start included: that is an UnavailableError.

await database.write(lambda connection: connection.execute(...))
"""

import asyncio
import concurrent.futures
import contextlib
import functools
import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite

from ocrfleet_gateway import errors
from ocrfleet_gateway.settings import StorageSettings

logger = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

# Few, since every replica has as many and PostgreSQL allows 100 by default.
_CONNECTIONS = 4
_RETRY_SECONDS = 5
_SQLITE_BUSY_SECONDS = 30
# Writers wait while a checkpoint does, and a backup may read for minutes.
_CHECKPOINT_BUSY_SECONDS, _CHECKPOINT_PAUSE_SECONDS, _CHECKPOINT_TRIES = 0.5, 0.1, 4
# Every transaction is small. This is for a server that keeps its connections open and does nothing.
_FROZEN_SECONDS = 60
_ABANDONED_SECONDS = 20
# InternalError is PostgreSQL having become a read-only standby, or having ended an abandoned transaction.
_OUTAGES = (sql.exc.OperationalError, sql.exc.InterfaceError, sql.exc.InternalError, sql.exc.TimeoutError)
# A server that has vanished is noticed in seconds, not after TCP's quarter of an hour.
_POSTGRES_DEFAULTS = {
    "application_name": "ocrfleet",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}


class Database:
    def __init__(self, settings: StorageSettings) -> None:
        self.url = _url(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.reachable = False
        """Whether the last transaction got through."""
        self.scrub_due = self.is_sqlite
        """Deleted content may be in SQLite's log: `scrub` was kept out, or an earlier process never got to it."""
        self._engine = _engine(self.url)
        # Threads of its own, so that a database that hangs holds up nothing else.
        self._threads = concurrent.futures.ThreadPoolExecutor(_CONNECTIONS, "database")
        self._scrubbing = threading.Lock()
        self._prepared = False
        self._last_refused_at = -math.inf
        self._complaint = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._engine.dispose()

    async def read(self, work: Callable[Concatenate[sql.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._in_thread(lambda connection: work(connection, *args, **kwargs), writing=False)

    async def write(self, work: Callable[Concatenate[sql.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._in_thread(lambda connection: work(connection, *args, **kwargs), writing=True)

    @contextlib.contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[sql.Connection]:
        """For code that has a thread of its own. Keep it short: SQLite has one writer at a time."""
        with self._outages():
            self._prepare()
            with self._begin(writing) as connection:
                yield connection

    async def scrub(self, tries: int = _CHECKPOINT_TRIES) -> None:
        """Call it after deleting content: SQLite keeps earlier versions of its pages in the write-ahead log.

        A long reader or another checkpoint keeps it out, and it is then still due.
        """

        def checkpoint() -> None:
            with self._scrubbing, self._outages(), self._engine.connect() as connection:
                self.scrub_due = True
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_CHECKPOINT_BUSY_SECONDS * 1000:.0f}")
                try:
                    self.scrub_due = bool(connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar())
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {_SQLITE_BUSY_SECONDS * 1000}")

        for _ in range(tries if self.is_sqlite else 0):
            await asyncio.get_running_loop().run_in_executor(self._threads, checkpoint)
            if not self.scrub_due:
                return
            await asyncio.sleep(_CHECKPOINT_PAUSE_SECONDS)

    async def _in_thread(self, work: Callable[[sql.Connection], T], *, writing: bool) -> T:
        asked_at = time.monotonic()

        def run() -> T:
            # Otherwise everyone in the queue would wait out the same time-out, one after another.
            if self._last_refused_at > asked_at:
                raise _outage()
            with self.transaction(writing=writing) as connection:
                return work(connection)

        try:
            async with asyncio.timeout(_FROZEN_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._threads, run)
        except TimeoutError:
            raise self._unavailable(TimeoutError(f"no answer in {_FROZEN_SECONDS} s")) from None

    @contextlib.contextmanager
    def _begin(self, writing: bool) -> Iterator[sql.Connection]:
        with self._engine.begin() as connection:
            if self.is_sqlite:
                # A transaction that reads first and asks for the lock later fails, where this one waits.
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
            elif writing:
                # Otherwise a process that loses its node here keeps its locks for hours, and its tenant waits.
                connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{_ABANDONED_SECONDS}s'")
            yield connection

    def _prepare(self) -> None:
        if self._prepared:
            return
        # Alembic is slow to import, and nothing at the start waits for it.
        from ocrfleet_gateway.storage import schema

        try:
            if self.is_sqlite:
                file = Path(str(self.url.database))
                file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with contextlib.suppress(FileExistsError):
                    file.touch(mode=0o600, exist_ok=False)
            with self._begin(writing=True) as connection:
                schema.upgrade(connection)
        except (OSError, sql.exc.DatabaseError) as error:
            self._last_refused_at = time.monotonic()
            raise self._unavailable(error) from None
        self._prepared = True

    @contextlib.contextmanager
    def _outages(self) -> Iterator[None]:
        try:
            yield
        except _OUTAGES as error:
            # The server may come back empty, or restored from an earlier release's backup.
            self._prepared = False
            raise self._unavailable(error) from None
        if self._complaint:
            logger.info("The database is available again.")
        self.reachable, self._complaint = True, ""

    def _unavailable(self, error: Exception) -> errors.UnavailableError:
        # Later lines can quote a statement's values.
        complaint = str(getattr(error, "orig", error)).partition("\n")[0]
        if complaint != self._complaint:
            where = self.url.database if self.is_sqlite else f"{self.url.host}/{self.url.database}"
            logger.error("The database at %s is unavailable, and so are files and jobs: %s", where, complaint)
        self.reachable, self._complaint = False, complaint
        return _outage()


def _outage() -> errors.UnavailableError:
    return errors.UnavailableError(
        "The database is unavailable; try again shortly, or send the document in the request to /v1/ocr.",
        code="database_unavailable",
        retry_after=_RETRY_SECONDS,
    )


def insert(connection: sql.Connection, table: sql.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`, on either database."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def _url(settings: StorageSettings) -> sql.URL:
    if not settings.database_url:
        return sql.URL.create("sqlite", database=str(settings.data_folder / "ocrfleet.db"))
    with contextlib.suppress(sql.exc.ArgumentError, ValueError):
        url = sql.make_url(settings.database_url.get_secret_value().strip())
        if url.get_backend_name() in ("postgresql", "postgres") and "@" not in (url.host or ""):
            return url.set(drivername="postgresql+psycopg", query={**_POSTGRES_DEFAULTS, **url.query})
    raise errors.InvalidOptionsError(
        "--database-url is not a PostgreSQL URL; write postgresql://USER:PASSWORD@HOST/NAME, with any @ or / in the "
        "password percent-encoded."
    )


def _engine(url: sql.URL) -> sql.Engine:
    create = functools.partial(sql.create_engine, url, hide_parameters=True, pool_size=_CONNECTIONS)
    if url.get_backend_name() != "sqlite":
        # Prepared statements would rule out a pooler such as PgBouncer.
        return create(pool_pre_ping=True, connect_args={"prepare_threshold": None})
    engine = create(connect_args={"timeout": _SQLITE_BUSY_SECONDS, "isolation_level": None})
    sql.event.listen(engine, "connect", _set_up_sqlite)
    return engine


def _set_up_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    # When two processes create the file together one is refused at once, and the other has then set the mode.
    with contextlib.suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA secure_delete = ON")
