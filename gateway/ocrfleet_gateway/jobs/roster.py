"""Workers report that they are alive, and take over the tasks of one that has stopped.

No two clocks are compared: a worker is silent when its row has not changed while this one watched it. Time when the
database was away does not count, so its restart gets nobody's work taken over.
"""

import asyncio
import socket
import time
import uuid
from collections.abc import Callable, Sequence

import sqlalchemy as sql

from ocrfleet_gateway import errors
from ocrfleet_gateway.jobs.tables import Row, workers
from ocrfleet_gateway.storage import database


class Roster:
    def __init__(self, db: database.Database, silence_seconds: float, reading: Callable[[], dict[str, int]]) -> None:
        self.id = f"{socket.gethostname()}-{uuid.uuid4().hex[:8]}"
        self.suspect: str | None = None
        self.others: Sequence[Row] = ()
        """The other workers that are thought to be alive."""
        self._database, self._silence_seconds, self._reading = db, silence_seconds, reading
        self._unchanged_since: dict[tuple[str, float], float] = {}
        self._looked_at = 0.0
        self._reporting = asyncio.Lock()

    async def report(self, *, left: bool = False) -> None:
        async with self._reporting:
            row = {"seen_at": time.time(), "left": left, "reading": self._reading(), "suspect": self.suspect}
            await self._database.write(_put, self.id, row)

    async def stopped(self) -> list[Row]:
        """The workers whose tasks should be taken over now."""
        try:
            rows = await self._database.read(_others, self.id)
        except errors.UnavailableError:
            self._unchanged_since = {}
            raise
        now = time.monotonic()
        watched = self._unchanged_since if now - self._looked_at < self._silence_seconds else {}
        self._unchanged_since = {(row.id, row.seen_at): watched.get((row.id, row.seen_at), now) for row in rows}
        self._looked_at = now
        silent = {name for (name, _), since in self._unchanged_since.items() if now - since > self._silence_seconds}
        self.others = [row for row in rows if not row.left and row.id not in silent]
        return [row for row in rows if row.left or row.id in silent]

    async def strike_off(self, worker: Row) -> None:
        """Unless it has reported since. If it does later, it is listed again."""
        same = workers.delete().where(workers.c.id == worker.id, workers.c.seen_at == worker.seen_at)
        await self._database.write(lambda connection: connection.execute(same))

    async def expect(self, worker_ids: set[str]) -> None:
        """List workers that hold tasks, so that their silence is noticed even if they never reported."""

        def add(connection: sql.Connection) -> None:
            for worker_id in worker_ids:
                row = {"id": worker_id, "seen_at": 0, "left": False, "reading": {}}
                connection.execute(database.insert(connection, workers).on_conflict_do_nothing(), row)

        await self._database.write(add)


def _put(connection: sql.Connection, worker_id: str, row: dict[str, object]) -> None:
    adding = database.insert(connection, workers).values(id=worker_id, **row)
    connection.execute(adding.on_conflict_do_update(index_elements=["id"], set_=row))


def _others(connection: sql.Connection, worker_id: str) -> Sequence[Row]:
    return connection.execute(workers.select().where(workers.c.id != worker_id)).all()
