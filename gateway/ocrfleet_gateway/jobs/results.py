"""Puts a document's stored pages together again, and writes a job's results as JSON lines. Nothing is held whole."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

import sqlalchemy as sql

from ocrfleet_gateway import errors, result, spool
from ocrfleet_gateway.export.formats import Format
from ocrfleet_gateway.jobs import status, store
from ocrfleet_gateway.jobs.buckets import Folder
from ocrfleet_gateway.jobs.tables import Row, documents, pages
from ocrfleet_gateway.jobs.terms import Terms
from ocrfleet_gateway.storage.database import Database

# A page with its pictures can be megabytes.
_PAGES_AT_ONCE = 32
_DOCUMENTS_AT_ONCE = 500
_FOLLOW_SECONDS = 0.25
# Proxies close a connection that says nothing for 30 or 60 s.
_LOOKS_BETWEEN_SIGNS_OF_LIFE = 40
_NOT_READ = errors.ConflictError("The job stopped before this document was read; retry the job.", code="not_read")


class Query(NamedTuple):
    after: int = -1
    follow: bool = False
    only_failed: bool = False
    with_pages: bool = True


def summary(document: Row) -> result.Summary:
    usage = result.UsageInfo(pages_processed=document.pages, doc_size_bytes=document.size)
    return result.Summary(model=document.model, usage_info=usage)


async def stored_pages(database: Database, terms: Terms, document: Row) -> AsyncIterator[str]:
    """Each as JSON, in order. Unless the document has failed, a missing page is an error."""
    its_own = sql.select(pages.c.page, pages.c.body).where(
        pages.c.job_id == document.job_id, pages.c.document == document.number
    )
    last, count, images_left = -1, 0, terms.options.image_limit
    while count < document.pages:
        if not (batch := await database.read(_rows, its_own.where(pages.c.page > last), "page", _PAGES_AT_ONCE)):
            if document.state == "failed":
                return
            raise errors.NotFoundError("The job was deleted while its results were read.", code="job_not_found")
        last, count = batch[-1].page, count + len(batch)
        for row in batch:
            if images_left is None:
                yield row.body
                continue
            # Pages are read apart, so the limit on a document's pictures can be applied only here.
            page = result.Page.model_validate_json(row.body)
            del page.images[images_left:]
            images_left -= len(page.images)
            yield page.model_dump_json()


@contextlib.asynccontextmanager
async def spooled(database: Database, terms: Terms, document: Row) -> AsyncIterator[spool.Spool]:
    with spool.Spool(summary(document)) as collected:
        async for body in stored_pages(database, terms, document):
            collected.add(result.Page.model_validate_json(body))
        yield collected


def check_available(terms: Terms, document: Row, kind: Format) -> None:
    if document.error:
        problem = result.Problem.model_validate_json(document.error)
        raise errors.UnreadableDocumentError(problem.message, code=problem.code)
    if document.state == "left":
        raise errors.ConflictError("The document has not been read yet; follow the job's results.", code="not_read")
    lacks_pictures = kind.needs_pictures and not terms.options.include_image_base64
    lacks_blocks = kind.needs_blocks and not terms.options.include_blocks
    if kind not in terms.formats and (terms.destination or kind.needs_source or lacks_pictures or lacks_blocks):
        raise errors.InvalidOptionsError(
            f"The job did not keep what {kind} is made of; submit it with {kind} among its `formats`.", param="format"
        )


async def delivered(terms: Terms, document: Row, kind: Format) -> AsyncIterator[bytes]:
    return await Folder(str(terms.destination)).read(document.outputs[kind])


async def lines(
    database: Database, terms: Terms, job_id: str, query: Query, stopping: asyncio.Event
) -> AsyncIterator[bytes]:
    """In the documents' order. Following waits for each in turn; otherwise those still being read are left out.

    An error breaks the connection off, so that a stream which ends properly is always complete.
    """
    after, looks = query.after, 0
    while True:
        unfinished, batch = await database.read(_next_documents, terms.tenant, job_id, query._replace(after=after))
        for document in batch:
            if unfinished and document.state == "left":
                after = document.number - 1
                break
            async for piece in _line(database, terms, document, query.with_pages):
                yield piece
            after, looks = document.number, 0
        else:
            if batch:
                continue
            if not unfinished or not query.follow:
                return
        if stopping.is_set():
            raise errors.UnavailableError("The gateway is shutting down; ask again.", code="shutting_down")
        await asyncio.sleep(_FOLLOW_SECONDS)
        # JSON may begin with spaces, and the document waited for is sure to get a line.
        if (looks := looks + 1) % _LOOKS_BETWEEN_SIGNS_OF_LIFE == 0 and batch and not query.only_failed:
            yield b" "


def _next_documents(connection: sql.Connection, tenant: str, job_id: str, query: Query) -> tuple[bool, Sequence[Row]]:
    job = store.find(connection, tenant, job_id)
    unfinished = job.status in status.UNFINISHED
    wanted = documents.select().where(documents.c.job_id == job_id, documents.c.number > query.after)
    if query.only_failed:
        wanted = wanted.where(documents.c.state.not_in(("done", "skipped")))
    if unfinished and not query.follow:
        wanted = wanted.where(documents.c.state != "left")
    if unfinished and query.follow and (first := _rows(connection, wanted, "number", 1)) and first[0].state == "left":
        return unfinished, first
    return unfinished, _rows(connection, wanted, "number", _DOCUMENTS_AT_ONCE)


async def _line(database: Database, terms: Terms, document: Row, with_pages: bool) -> AsyncIterator[bytes]:
    outputs = document.outputs or {}
    entry = status.Entry(
        index=document.number,
        document=(terms.source or "") + document.name,
        skipped=document.state == "skipped",
        outputs={kind: terms.destination + name for kind, name in outputs.items()} or None,
    )
    opening = entry.model_dump_json(exclude_defaults=True).encode()[:-1]
    problem = result.Problem.of(_NOT_READ) if document.state == "left" else None
    if document.error:
        problem = result.Problem.model_validate_json(document.error)
    elif with_pages and terms.destination and Format.JSON in outputs:
        try:
            chunks = await delivered(terms, document, Format.JSON)
        except (errors.NotFoundError, errors.ForbiddenError) as error:
            problem = result.Problem.of(error)
        else:
            yield opening + b',"result":'
            async for chunk in chunks:
                yield chunk.replace(b"\n", b"")
            yield b"}\n"
            return

    field, envelope = (b"error", problem) if problem else (b"result", summary(document))
    opening += b',"%s":%s' % (field, envelope.model_dump_json().encode()[:-1])
    if not with_pages or outputs or document.pages is None or document.state == "left":
        yield opening + b"}}\n"
        return
    yield opening + b',"pages":['
    separator = b""
    async for body in stored_pages(database, terms, document):
        yield separator + body.encode()
        separator = b","
    yield b"]}}\n"


def _rows(connection: sql.Connection, wanted: sql.Select[*tuple[object, ...]], order: str, most: int) -> Sequence[Row]:
    return connection.execute(wanted.order_by(order).limit(most)).all()
