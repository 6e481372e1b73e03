"""Hands a job's documents to DBOS as the workers run low, and tells the autoscaler of all the rest.

So the queue stays as short with a million documents as with a thousand, and pausing a job has little to undo.
"""

import collections
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

import sqlalchemy as sql

from ocrfleet_gateway import errors
from ocrfleet_gateway.fleet.fleet import Fleet
from ocrfleet_gateway.jobs import pacing, progress
from ocrfleet_gateway.jobs.active import Job
from ocrfleet_gateway.jobs.tables import documents, jobs
from ocrfleet_gateway.jobs.task import Task
from ocrfleet_gateway.routing import policy, router
from ocrfleet_gateway.routing.routes import Route

Enqueue = Callable[[sql.Connection, Iterable[Task]], None]


def start(connection: sql.Connection, job: Job, enqueue: Enqueue) -> None:
    is_queued = (jobs.c.id == job.id) & (jobs.c.round == job.row.round) & (jobs.c.status == "queued")
    marks = [[time.time(), job.row.pages_done + job.row.pages_failed]]
    started = connection.execute(jobs.update().where(is_queued).values(status="running", marks=marks)).rowcount
    if started and not job.row.listed:
        enqueue(connection, [job.task()])


def supply(job: Job, load: pacing.Load | None) -> pacing.Supply:
    row = job.row
    left = row.documents_total - row.documents_done - row.documents_failed - row.documents_out
    return pacing.Supply(
        load or pacing.Load(job.lane, 0, 0, 0), left, row.documents_out, progress.pages_per_document(row)
    )


def hand_out(connection: sql.Connection, job: Job, count: int, enqueue: Enqueue) -> None:
    is_current = (jobs.c.id == job.id) & (jobs.c.round == job.row.round) & (jobs.c.status == "running")
    if (first := connection.scalar(sql.select(jobs.c.next_document).where(is_current).with_for_update())) is None:
        return
    left = sql.select(documents.c.number).where(
        documents.c.job_id == job.id, documents.c.state == "left", documents.c.number >= first
    )
    if numbers := connection.scalars(left.order_by(documents.c.number).limit(count)).all():
        enqueue(connection, map(job.task, numbers))
        moved = {"next_document": numbers[-1] + 1, "documents_out": jobs.c.documents_out + len(numbers)}
        connection.execute(jobs.update().where(is_current).values(moved))


def likely_routes(fleet: Fleet, active: Sequence[Job]) -> dict[Job, Route | errors.OcrError]:
    """Where an ordinary page of each job would go, or why there is nowhere."""
    found: dict[policy.Policy, Route] = {}
    routes: dict[Job, Route | errors.OcrError] = {}
    pools = fleet.states() if fleet.pools else []
    for job in active:
        try:
            chosen = policy.resolve(job.terms.options, fleet.policies, pools or fleet.states())
            routes[job] = found[chosen] = found.get(chosen) or router.guess(chosen, pools).wanted
        except errors.OcrError as error:
            routes[job] = error
    return routes


def hindrance(job: Job, route: Route | errors.OcrError, load: pacing.Load | None) -> str | None:
    if isinstance(route, errors.OcrError):
        return route.message
    cold = route.pool.cold and not (load and load.running)
    return job.setback or (f"Waiting for an engine of {route.model.name}." if cold else None)


def pages_left_by_tenant(active: Iterable[Job]) -> dict[str, int]:
    left: collections.Counter[str] = collections.Counter()
    for job in active:
        left[job.terms.tenant] += progress.pages_left(job.row)
    return left


def backlog(
    fleet: Fleet, routes: Mapping[Job, Route | errors.OcrError], in_pipelines: Mapping[str, int]
) -> dict[str, tuple[int, float]]:
    """Pages and GPU-seconds that no worker counts as its own, by pool, if the rest goes the way of the pages so far."""
    pages: dict[str, float] = collections.defaultdict(float)
    seconds: dict[str, float] = collections.defaultdict(float)
    for job, route in routes.items():
        left = progress.pages_left(job.row) - in_pipelines.get(job.id, 0)
        if left <= 0 or isinstance(route, errors.OcrError):
            continue
        seen = {pool: (count, job.gpu_seconds[pool]) for pool, count in job.routed.items() if pool in fleet.pools}
        seen = seen or {route.pool.name: (1, route.figures.gpu_seconds)}
        scale = left / sum(count for count, _ in seen.values())
        for pool, (count, cost) in seen.items():
            pages[pool] += count * scale
            seconds[pool] += cost * scale
    shared: dict[str, tuple[int, float]] = {}
    for wanted, total in seconds.items():
        for name, share in fleet.spread(wanted, total).items():
            so_far = shared.get(name, (0, 0.0))
            slowed = total * share * fleet.pools[name].slowdown
            shared[name] = (so_far[0] + round(pages[wanted] * share), so_far[1] + slowed)
    return shared
