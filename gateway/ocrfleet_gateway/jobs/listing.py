"""Turns the objects under a job's source into its documents, a batch at a time, while the first are already read."""

from collections.abc import Sequence

import sqlalchemy as sql

from ocrfleet_gateway.jobs import prefixes, store, terms
from ocrfleet_gateway.jobs.active import Job
from ocrfleet_gateway.jobs.buckets import Folder
from ocrfleet_gateway.jobs.ledger import Batch
from ocrfleet_gateway.jobs.tables import documents, jobs


async def list_source(job: Job, limit: int | None) -> None:
    """After an interruption it starts from the top, since not every store lists in order."""
    folder = Folder(str(job.terms.source))
    async for objects in folder.objects():
        found = [
            store.Input(each.name, terms.digest(url), each.version, each.size)
            for each in objects
            if prefixes.is_document(each.name, each.size)
            and not (url := f"{folder.prefix}{each.name}").startswith(job.terms.destination or " ")
            # obstore drops the slash from a folder's marker, such as `2019.01/`, and then there is no such object.
            and (each.size or await folder.has(each.name))
        ]
        await job.ledger.write(_add, job.terms, found, limit)
    await job.ledger.write(lambda batch: batch.columns.update(listed=True))


def _add(batch: Batch, job_terms: terms.Terms, found: Sequence[store.Input], limit: int | None) -> None:
    connection = batch.connection
    if not (job := connection.execute(jobs.select().where(jobs.c.id == batch.job_id).with_for_update()).first()):
        return
    listed = sql.select(documents.c.identity, documents.c.job_id).where(
        documents.c.identity.in_([each.identity for each in found])
    )
    # The job is compared here, or a planner that has not seen the table grow would walk all its documents.
    known = {identity for identity, job_id in connection.execute(listed) if job_id == job.id}
    new = sorted((each for each in found if each.identity not in known), key=lambda each: each.name)
    total = job.documents_total + int(batch.counts["documents_total"])
    store.check_room(connection, job_terms, total + len(new) - job.documents_done - job.documents_failed, limit)
    store.add_documents(connection, job.id, total, new)
    batch.counts["documents_total"] += len(new)
