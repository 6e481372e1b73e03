"""The unit that DBOS queues and a worker takes. It holds references only: DBOS never sees a document or a password."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self


@dataclasses.dataclass(frozen=True)
class Task:
    """Stored as JSON, so a later release may add fields with defaults, and may not change these."""

    job: str
    round: int
    lane: str
    """The tenant, and what it may wait for. Each lane has its own room in a worker, so none holds up another."""
    document: int | None = None
    """None: list the job's source."""
    pages: list[int] | None = None
    """None: open the document, queue its later ranges, and read the first."""
    crashes: int = 0
    """Workers that died with this task to blame."""
    handovers: int = 0

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        """During an upgrade, a later release's task may come to an earlier worker."""
        return cls(**{field.name: stored[field.name] for field in dataclasses.fields(cls) if field.name in stored})

    @property
    def id(self) -> str:
        """The same work has the same id, so queueing it twice is harmless."""
        return f"{self.job}.{self.round}.{self.document}.{self.pages[0] if self.pages else 'open'}.{self.handovers}"


SUSPECT_CRASHES = 3
"""A worker's death counts against everything that it held. After this many a task runs apart from other suspects, and
only a death during that run counts."""
MOST_CRASHES = 5


def handed_over(task: Task, *, crashed: bool, suspect: str | None) -> Task:
    blamed = crashed and (task.crashes < SUSPECT_CRASHES or task.id == suspect)
    return dataclasses.replace(task, crashes=task.crashes + blamed, handovers=task.handovers + 1)
