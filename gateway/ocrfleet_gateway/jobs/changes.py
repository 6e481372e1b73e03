"""What happens to a document, as changes for the ledger. Making one twice does no more than making it once."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite

from ocrfleet_gateway import errors, result
from ocrfleet_gateway.jobs import store
from ocrfleet_gateway.jobs.ledger import Batch
from ocrfleet_gateway.jobs.tables import Row, documents, pages
from ocrfleet_gateway.storage import files
from ocrfleet_gateway.storage.tables import file_holds

# Built once: building a statement costs more than running it.
_IS_DOCUMENT = (documents.c.job_id == sql.bindparam("job")) & (documents.c.number == sql.bindparam("doc"))
_ITS_PAGES = (pages.c.job_id == sql.bindparam("job")) & (pages.c.document == sql.bindparam("doc"))
_DOCUMENT = documents.select().where(_IS_DOCUMENT)
_LOCKED_DOCUMENT = _DOCUMENT.with_for_update()
_CHANGE_DOCUMENT = documents.update().where(_IS_DOCUMENT, documents.c.state == "left").returning(documents)
# The lock keeps a document from ending, and its pages from being dropped, while one is added.
_IS_LEFT = sql.select(documents.c.state == "left").where(_IS_DOCUMENT).with_for_update(read=True)
_STORED = sql.select(pages.c.page, pages.c.failed).where(_ITS_PAGES)
_STORED_AMONG = _STORED.where(pages.c.page.between(sql.bindparam("first"), sql.bindparam("last")))
_TALLY = sql.select(sql.func.count(), sql.func.count().filter(pages.c.failed)).where(_ITS_PAGES)
_ADD_PAGE = {
    name: insert(pages).on_conflict_do_nothing().returning(pages.c.size)
    for name, insert in (("sqlite", sqlite.insert), ("postgresql", postgresql.insert))
}
_DROP_PAGES = pages.delete().where(_ITS_PAGES).returning(pages.c.failed, pages.c.size)


class Facts(NamedTuple):
    """What opening a document shows."""

    version: str
    size: int
    model: str
    pages: int


class Tally(NamedTuple):
    stored: int
    failed: int


def load(connection: sql.Connection, job_id: str, number: int) -> Row | None:
    return connection.execute(_DOCUMENT, {"job": job_id, "doc": number}).first()


def stored_among(connection: sql.Connection, job_id: str, number: int, indices: Sequence[int]) -> set[int]:
    wanted = {"job": job_id, "doc": number, "first": indices[0], "last": indices[-1]}
    return set(connection.scalars(_STORED_AMONG, wanted))


def tally(connection: sql.Connection, job_id: str, number: int) -> Tally:
    return Tally(*connection.execute(_TALLY, {"job": job_id, "doc": number}).one())


def opened(batch: Batch, number: int, facts: Facts, queue_rest: Callable[[sql.Connection], None] | None) -> Row | None:
    """The document as it now stands, or None if it has ended."""
    before = batch.connection.execute(_LOCKED_DOCUMENT, _key(batch, number)).first()
    if not before or before.state != "left":
        return None
    if before.opened_in == batch.round:
        return before
    if before.pages is not None and before.version != facts.version:
        _drop_pages(batch, number, uncount=True)
    batch.counts["documents_opened"] += before.pages is None
    batch.counts["pages_total"] += facts.pages - (before.pages or 0)
    if queue_rest:
        queue_rest(batch.connection)
    return _change(batch, number, opened_in=batch.round, **facts._asdict())


def identified(batch: Batch, number: int, content: str) -> Row | None:
    """An uploaded file is known by its content, like one that came in the request, but only once it has been read."""
    return _change(batch, number, identity=content, version=content)


def copied_in(batch: Batch, number: int, file_id: str) -> None:
    files.hold(batch.connection, batch.tenant, batch.job_id, [file_id])
    _change(batch, number, file_id=file_id)


def page_ended(batch: Batch, number: int, page: result.Page) -> None:
    if not _is_left(batch, number):
        return
    body, failed = page.model_dump_json(), page.status == "failed"
    row = {"job_id": batch.job_id, "document": number, "page": page.index, "failed": failed, "body": body}
    if size := batch.connection.scalar(_ADD_PAGE[batch.connection.dialect.name], row | {"size": len(body.encode())}):
        batch.counts["pages_failed" if failed else "pages_done"] += 1
        batch.counts["gpu_seconds"] += page.route.estimated_gpu_seconds if page.route else 0
        batch.stored_bytes += size
        batch.columns["waiting"] = None


def finished(
    batch: Batch, number: int, *, pages_failed: int, stamp: str | None = None, outputs: Mapping[str, str] | None = None
) -> None:
    """With `outputs` its pages are in the destination, and leave the database."""
    if not (document := _end(batch, number, "done", pages_failed=pages_failed, stamp=stamp, outputs=outputs)):
        return
    if outputs:
        _drop_pages(batch, number)
    if document.url and document.file_id:
        store.drop_inputs(batch.connection, batch.tenant, [document.file_id])
        batch.connection.execute(file_holds.delete().where(file_holds.c.file_id == document.file_id))
        batch.connection.execute(documents.update().where(_IS_DOCUMENT).values(file_id=None), _key(batch, number))


def skipped(batch: Batch, number: int, facts: Facts, *, outputs: Mapping[str, str]) -> None:
    if opened(batch, number, facts, None) and _end(batch, number, "skipped", outputs=outputs):
        _drop_pages(batch, number, uncount=True)
        batch.counts["pages_done"] += facts.pages


def copied(batch: Batch, number: int, facts: Facts, twin: Row) -> bool:
    """Take the pages of a document in another job. False if that job has just been erased."""
    if not _is_left(batch, number):
        return True
    theirs = {"job": twin.job_id, "doc": twin.number}
    rest = (pages.c.page, pages.c.failed, pages.c.size, pages.c.body)
    rows = sql.select(sql.literal(batch.job_id), sql.literal(number), *rest).where(_ITS_PAGES)
    adding = pages.insert().from_select(["job_id", "document", *rest], rows).returning(pages.c.size)
    _drop_pages(batch, number, uncount=True)
    _change(batch, number, version=facts.version)
    sizes = batch.connection.scalars(adding, theirs).all()
    batch.counts["pages_done"] += len(sizes)
    batch.stored_bytes += sum(sizes)
    if len(sizes) != facts.pages:
        return False
    opened(batch, number, facts, None)
    _end(batch, number, "skipped", stamp=twin.stamp)
    return True


def failed(batch: Batch, number: int, error: errors.OcrError) -> None:
    """Its pages that were never read count as failed."""
    if not (document := _end(batch, number, "failed", error=result.Problem.of(error).model_dump_json())):
        return
    if document.pages is None:
        batch.counts["documents_refused"] += 1
        return
    found = tally(batch.connection, batch.job_id, number)
    unread = document.pages - found.stored
    batch.counts["pages_failed"] += unread
    counted = documents.update().where(_IS_DOCUMENT).values(pages_failed=found.failed + unread)
    batch.connection.execute(counted, _key(batch, number))


def _end(batch: Batch, number: int, state: str, **values: object) -> Row | None:
    batch.documents_left.discard(number)
    if document := _change(batch, number, state=state, **values):
        batch.counts["documents_failed" if state == "failed" else "documents_done"] += 1
        batch.counts["documents_skipped"] += state == "skipped"
        batch.counts["documents_out"] -= 1
    return document


def _is_left(batch: Batch, number: int) -> bool:
    if number not in batch.documents_left and batch.connection.scalar(_IS_LEFT, _key(batch, number)):
        batch.documents_left.add(number)
    return number in batch.documents_left


def _change(batch: Batch, number: int, **values: object) -> Row | None:
    return batch.connection.execute(_CHANGE_DOCUMENT, _key(batch, number) | values).first()


def _drop_pages(batch: Batch, number: int, *, uncount: bool = False) -> None:
    for was_failed, size in batch.connection.execute(_DROP_PAGES, _key(batch, number)).all():
        batch.stored_bytes -= size
        batch.counts["pages_failed" if was_failed else "pages_done"] -= uncount


def _key(batch: Batch, number: int) -> dict[str, object]:
    return {"job": batch.job_id, "doc": number}
