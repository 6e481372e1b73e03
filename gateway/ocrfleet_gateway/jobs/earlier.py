"""Spares a document that an earlier job has read, if neither it nor the options have changed."""

import sqlalchemy as sql

from ocrfleet_gateway.jobs import changes, delivery
from ocrfleet_gateway.jobs.active import Job
from ocrfleet_gateway.jobs.buckets import Folder
from ocrfleet_gateway.jobs.tables import Row, documents, jobs, outputs
from ocrfleet_gateway.storage.database import Database

_TWIN = (
    documents.select()
    .join(jobs, jobs.c.id == documents.c.job_id)
    .where(documents.c.identity == sql.bindparam("identity"), documents.c.stamp == sql.bindparam("stamp"))
    .where(documents.c.job_id != sql.bindparam("job"), jobs.c.status != "deleted")
    .limit(1)
)
_WRITTEN = outputs.select().where(
    outputs.c.target.in_(sql.bindparam("targets", expanding=True)), outputs.c.stamp == sql.bindparam("stamp")
)


async def skip(database: Database, job: Job, document: Row, version: str, size: int) -> bool:
    """Ends the document, and returns True, if its results are in the destination or can be copied."""
    stamp = job.terms.stamp(document.identity, version)
    if not job.terms.options.cache:
        return False
    if not job.terms.destination:
        wanted = {"identity": document.identity, "stamp": stamp, "job": job.id}
        if not (twin := await database.read(lambda connection: connection.execute(_TWIN, wanted).first())):
            return False
        facts = changes.Facts(version, size, twin.model, twin.pages)
        return await job.ledger.write(changes.copied, document.number, facts, twin)

    places = {place.target: place for kind in job.terms.formats for place in delivery.places(job, document, kind)}
    asked = {"targets": list(places), "stamp": stamp}
    written = await database.read(lambda connection: connection.execute(_WRITTEN, asked).all())
    names = {str(places[row.target].kind): places[row.target].name for row in written}
    folder = Folder(job.terms.destination)
    if len(names) < len(job.terms.formats) or not all([await folder.has(name) for name in names.values()]):
        return False
    facts = changes.Facts(version, size, written[0].model, written[0].pages)
    await job.ledger.write(changes.skipped, document.number, facts, outputs=names)
    return True
