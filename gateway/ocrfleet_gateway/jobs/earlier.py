"""Spares a document that an earlier job has read, if neither it nor the options have changed.

A result is stamped with what it was made from, and with the models that could have read it. It is good for as long as
the policy still allows all of those. So adding a model reads nothing again, and replacing one does.
"""

import sqlalchemy as sql

from ocrfleet_gateway.fleet.fleet import Fleet
from ocrfleet_gateway.jobs import changes, delivery
from ocrfleet_gateway.jobs.active import Job
from ocrfleet_gateway.jobs.buckets import Folder
from ocrfleet_gateway.jobs.tables import Row, documents, jobs, outputs
from ocrfleet_gateway.routing import policy
from ocrfleet_gateway.service.process import Process

_TWINS = (
    documents.select()
    .join(jobs, jobs.c.id == documents.c.job_id)
    .where(documents.c.identity == sql.bindparam("identity"), documents.c.stamp.startswith(sql.bindparam("made_from")))
    .where(documents.c.job_id != sql.bindparam("job"), jobs.c.status != "deleted")
    .order_by(jobs.c.created_at.desc())
    .limit(1)
)
_WRITTEN = outputs.select().where(outputs.c.target.in_(sql.bindparam("targets", expanding=True)))


def stamp(fleet: Fleet, job: Job, identity: str, version: str) -> str:
    pools = fleet.states()
    routes = policy.allowed_routes(policy.resolve(job.terms.options, fleet.policies, pools), pools)
    return " ".join([job.terms.stamp(identity, version), *sorted({route.model.name for route in routes})])


async def skip(process: Process, job: Job, document: Row, version: str, size: int) -> bool:
    """Ends the document, and returns True, if its results are in the destination or can be copied."""
    if not job.terms.options.cache:
        return False
    database, now = process.storage.database, stamp(process.pipeline.fleet, job, document.identity, version).split()

    def is_good(row: Row) -> bool:
        return bool(row.stamp) and set(row.stamp.split()) <= set(now)

    if not job.terms.destination:
        wanted = {"identity": document.identity, "made_from": now[0], "job": job.id}
        twin = await database.read(lambda connection: connection.execute(_TWINS, wanted).first())
        if not twin or not is_good(twin):
            return False
        facts = changes.Facts(version, size, twin.model, twin.pages)
        return await job.ledger.write(changes.copied, document.number, facts, twin)

    places = {place.target: place for kind in job.terms.formats for place in delivery.places(job, document, kind)}
    rows = await database.read(lambda connection: connection.execute(_WRITTEN, {"targets": list(places)}).all())
    written = list(filter(is_good, rows))
    names = {str(places[row.target].kind): places[row.target].name for row in written}
    folder = Folder(job.terms.destination)
    if len(names) < len(job.terms.formats) or not all([await folder.has(name) for name in names.values()]):
        return False
    facts = changes.Facts(version, size, written[0].model, written[0].pages)
    await job.ledger.write(changes.skipped, document.number, facts, outputs=names)
    return True
