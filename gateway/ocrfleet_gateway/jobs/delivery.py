"""Writes a document's results to the destination.

A name belongs to the source that first wrote to it, across jobs, for as long as its file exists. Any other source
that would like the same name gets one of its own.
"""

import tempfile
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple, cast

from ocrfleet_gateway import spool
from ocrfleet_gateway.export.formats import Format
from ocrfleet_gateway.jobs import changes, prefixes, results, terms
from ocrfleet_gateway.jobs.active import Job
from ocrfleet_gateway.jobs.buckets import Folder
from ocrfleet_gateway.jobs.ledger import Batch
from ocrfleet_gateway.jobs.tables import Row, outputs
from ocrfleet_gateway.pages.source import Source
from ocrfleet_gateway.service.process import Process
from ocrfleet_gateway.storage import database


class Place(NamedTuple):
    kind: Format
    name: str
    target: str


def places(job: Job, document: Row, kind: Format) -> list[Place]:
    """The one that it would like, and the one that is its alone."""
    folder = str(job.terms.destination)
    # Some file systems tell no two names apart by their letter case.
    fold = str.casefold if folder.startswith("file:") else str
    names = prefixes.result_names(document.name, document.identity, kind.suffix)
    return [Place(kind, name, terms.digest(fold(folder + name))) for name in names]


async def deliver(process: Process, job: Job, document: Row, source: Source, stamp: str, pages_failed: int) -> None:
    folder, written = Folder(str(job.terms.destination)), []
    async with results.spooled(process.storage.database, job.terms, document) as collected:
        for kind in job.terms.formats:
            with tempfile.SpooledTemporaryFile(spool.IN_MEMORY_BYTES) as file:
                await collected.export(
                    kind,
                    cast(BinaryIO, file),
                    options=job.terms.export,
                    name=PurePosixPath(document.name).name,
                    source=source,
                    renderer=process.pipeline.renderer,
                )
                written.append(place := await _take_place(job, document, kind, folder))
                await folder.write(place.name, file, kind.media_type)
    await job.ledger.write(_delivered, document, written, stamp, pages_failed)


async def _take_place(job: Job, document: Row, kind: Format, folder: Folder) -> Place:
    liked, own = places(job, document, kind)
    if not (owner := await job.ledger.write(_claim, liked, document.identity)):
        return liked
    was_removed = owner.stamp is not None and not await folder.has(liked.name)
    if was_removed and not await job.ledger.write(_claim, liked, document.identity, owner):
        return liked
    await job.ledger.write(_claim, own, document.identity)
    return own


def _claim(batch: Batch, place: Place, identity: str, ousted: Row | None = None) -> Row | None:
    """Returns the name's owner if that is another source."""
    may_take = outputs.c.identity == identity
    if ousted:
        may_take |= (outputs.c.identity == ousted.identity) & (outputs.c.stamp == ousted.stamp)
    claim = database.insert(batch.connection, outputs).values(target=place.target, identity=identity)
    claim = claim.on_conflict_do_update(
        index_elements=["target"], set_={"identity": identity, "stamp": None}, where=may_take
    )
    if batch.connection.scalar(claim.returning(outputs.c.target)):
        return None
    return batch.connection.execute(outputs.select().where(outputs.c.target == place.target)).one()


def _delivered(batch: Batch, document: Row, written: Sequence[Place], stamp: str, pages_failed: int) -> None:
    its_own = outputs.c.target.in_([place.target for place in written]) & (outputs.c.identity == document.identity)
    batch.connection.execute(
        outputs.update().where(its_own).values(stamp=stamp, model=document.model, pages=document.pages)
    )
    names = {str(place.kind): place.name for place in written}
    changes.finished(batch, document.number, pages_failed=pages_failed, outputs=names)
