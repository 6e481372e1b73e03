"""All that we ask of DBOS: to queue tasks in our transactions, and to give each to one worker.

DBOS has its own threads and event loop, where it waits out a database outage; the work itself runs on ours. A workflow
has no steps, since our tables already say which pages are left. Every method here blocks.
"""

import asyncio
import contextvars
import logging
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

import dbos
import sqlalchemy as sql

from ocrfleet_gateway.jobs import task
from ocrfleet_gateway.jobs.task import Task
from ocrfleet_gateway.storage.database import Database

_APPLICATION, _WORKFLOW = "ocrfleet", "ocrfleet_task"
# DBOS runs a workflow only under the version that queued it, and by default that is a hash of the code.
_VERSION = "1"
_DOCUMENTS, _RANGES = "documents", "ranges"
# For each lane of a worker: about 1,024 pages either way, which fill eight engines. More would be hoarding.
_ROOM = {_DOCUMENTS: 1024, _RANGES: 64}
_CONNECTIONS = 4
# A worker that freezes inside a transaction must not keep its locks.
_IDLE_TRANSACTION_SECONDS = 20
_AT_ONCE = 1000


class Workflows:
    def __init__(
        self,
        database: Database,
        worker_id: str,
        loop: asyncio.AbstractEventLoop,
        work: Callable[[Task], Coroutine[Any, Any, None]],
    ) -> None:
        self._database, self._worker_id = database, worker_id
        url, serializer = database.url.render_as_string(hide_password=False), dbos.DBOSPortableJSONSerializer()
        # With a handler in place DBOS adds none of its own, and its lines go out as ours do.
        logging.getLogger("dbos").handlers = [logging.NullHandler()]
        # Each of its threads would warn of an outage again and again. The database says so once.
        logging.getLogger("dbos").filters = [lambda line: database.reachable or line.levelno > logging.WARNING]
        dbos.DBOS(
            config={
                "name": _APPLICATION,
                "application_version": _VERSION,
                "executor_id": worker_id,
                "system_database_url": url,
                "sys_db_pool_size": _CONNECTIONS,
                "sys_db_idle_transaction_timeout_sec": _IDLE_TRANSACTION_SECONDS,
                "max_executor_threads": _CONNECTIONS,
                "serializer": serializer,
                "use_listen_notify": False,
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )

        @dbos.DBOS.workflow(name=_WORKFLOW)
        async def run(fields: dict[str, Any]) -> None:
            # An empty context, or DBOS would take the tasks that the work queues for children of this one.
            start: Any = asyncio.run_coroutine_threadsafe
            await asyncio.wrap_future(contextvars.Context().run(start, work(Task.of(fields)), loop))

        self._client = dbos.DBOSClient(
            system_database_url=url,
            system_database_pool_size=1,
            sys_db_idle_transaction_timeout_sec=_IDLE_TRANSACTION_SECONDS,
            application_name=_APPLICATION,
            serializer=serializer,
            retry_connection_errors=False,
            lazy=True,
        )

    def start(self) -> None:
        dbos.DBOS.launch()
        for name, room in _ROOM.items():
            dbos.DBOS.register_queue(name, partition_worker_concurrency=room)

    def stop(self) -> None:
        """Unfinished tasks stay this worker's until `hand_over`."""
        # It would warn of each one.
        logging.getLogger("dbos").setLevel(logging.ERROR)
        dbos.DBOS.destroy(destroy_registry=True)
        self._client.destroy()

    def enqueue(self, connection: sql.Connection, tasks: Iterable[Task]) -> None:
        for each in tasks:
            options: dbos.EnqueueOptions = {
                "workflow_name": _WORKFLOW,
                "workflow_id": each.id,
                "app_version": _VERSION,
                "queue_name": _RANGES if each.pages else _DOCUMENTS,
                "queue_partition_key": each.lane,
                "priority": 1 if each.handovers else 2,
            }
            self._client.enqueue_in_transaction(connection, options, vars(each))

    def wake(self, *, ranges: bool) -> None:
        """Look at a queue now, not at the next poll. This one does not block."""
        dbos.DBOS.wake_queue(_RANGES if ranges else _DOCUMENTS)

    def holders(self) -> set[str]:
        """The workers that have unfinished tasks."""
        pending = self._client.list_workflows(name=_WORKFLOW, status="PENDING", load_input=False, load_output=False)
        return {each.executor_id for each in pending if each.executor_id}

    def hand_over(self, worker_id: str, *, crashed: bool, suspect: str | None = None) -> int:
        """Queue a worker's unfinished tasks again, and return their number. Two workers may do it at once."""
        moved = self._requeue(worker_id, ["PENDING", "ERROR"], crashed, suspect)
        self._forget_finished(worker_id)
        return moved

    def tidy(self) -> None:
        """Keeps DBOS's tables as small as the work in hand."""
        self._requeue(self._worker_id, ["ERROR"], True, None)
        self._forget_finished(self._worker_id)

    def _requeue(self, worker_id: str, having: list[str], crashed: bool, suspect: str | None) -> int:
        found = self._client.list_workflows(executor_id=worker_id, name=_WORKFLOW, status=having, load_output=False)
        if found:
            tasks = [Task.of(each.input["args"][0]) for each in found if each.input]
            with self._database.transaction() as connection:
                self.enqueue(connection, (task.handed_over(each, crashed=crashed, suspect=suspect) for each in tasks))
            self._client.delete_workflows([each.workflow_id for each in found])
        return len(found)

    def _forget_finished(self, worker_id: str) -> None:
        while found := self._client.list_workflows(
            executor_id=worker_id, name=_WORKFLOW, status="SUCCESS", limit=_AT_ONCE, load_input=False, load_output=False
        ):
            self._client.delete_workflows([each.workflow_id for each in found])
            if len(found) < _AT_ONCE:
                return
