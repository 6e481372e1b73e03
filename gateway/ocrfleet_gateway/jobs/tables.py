"""The tables of jobs. They say what is left to do, so that any piece of work can safely be done again."""

from typing import Any

import sqlalchemy as sql

from ocrfleet_gateway.storage.tables import metadata

Row = sql.Row[*tuple[Any, ...]]


def _count(name: str, doc: str | None = None) -> sql.Column[int]:
    return sql.Column(name, sql.BigInteger, nullable=False, server_default="0", doc=doc)


jobs = sql.Table(
    "jobs",
    metadata,
    sql.Column("id", sql.Text, primary_key=True),
    sql.Column("tenant", sql.Text, nullable=False),
    sql.Column("idempotency_key", sql.Text),
    sql.Column("request_digest", sql.Text, nullable=False),
    sql.Column("terms", sql.Text, nullable=False, doc="`Terms`, as JSON."),
    sql.Column("status", sql.Text, nullable=False, doc="A `Status`, or `deleted` until its rows are gone."),
    sql.Column("error", sql.Text, doc="A `Problem` that stopped the whole job, as JSON."),
    sql.Column("waiting", sql.Text),
    sql.Column("listed", sql.Boolean, nullable=False, doc="All its documents are known."),
    _count("round", "Goes up when the job is resumed or retried. Work of an earlier round is void."),
    _count("next_document", "Those before it have been given to workers in this round."),
    _count("documents_out", "Given to workers in this round, and not ended."),
    _count("documents_total"),
    _count("documents_opened", "Their pages are in `pages_total`."),
    _count("documents_done"),
    _count("documents_skipped"),
    _count("documents_failed"),
    _count("documents_refused", "Failed without being opened."),
    _count("pages_total"),
    _count("pages_done"),
    _count("pages_failed"),
    sql.Column("gpu_seconds", sql.Double, nullable=False, server_default="0"),
    sql.Column("marks", sql.JSON, nullable=False, doc="The last few [time, pages ended], for the rate."),
    sql.Column("created_at", sql.Double, nullable=False),
    sql.Column("ended_at", sql.Double),
    sql.Column("expires_at", sql.Double),
    sql.Index("jobs_by_tenant", "tenant", "created_at"),
    sql.Index("jobs_by_key", "tenant", "idempotency_key", unique=True),
    sql.Index("jobs_by_status", "status"),
    sql.Index("jobs_by_expiry", "expires_at"),
)

documents = sql.Table(
    "job_documents",
    metadata,
    sql.Column("job_id", sql.Text, primary_key=True),
    sql.Column("number", sql.Integer, primary_key=True),
    sql.Column("name", sql.Text, nullable=False, doc="For an object, its key under the job's source."),
    sql.Column("url", sql.Text),
    sql.Column("file_id", sql.Text),
    sql.Column("identity", sql.Text, nullable=False, doc="A digest of where it is or, for a file, of what it is."),
    sql.Column("version", sql.Text, doc="Changes with its content."),
    sql.Column("size", sql.BigInteger),
    sql.Column("state", sql.Text, nullable=False, server_default="left", doc="left, done, skipped or failed."),
    sql.Column("opened_in", sql.Integer, doc="The round that last opened it."),
    sql.Column("model", sql.Text),
    sql.Column("pages", sql.Integer, doc="How many were asked for."),
    _count("pages_failed"),
    sql.Column("stamp", sql.Text, doc="Set when its whole result is in `job_pages`, so that a later job can copy it."),
    sql.Column("outputs", sql.JSON(none_as_null=True), doc="Its files under the destination, by format."),
    sql.Column("error", sql.Text),
    sql.Index("job_documents_by_state", "job_id", "state", "number"),
    sql.Index("job_documents_by_identity", "identity", "job_id"),
)

pages = sql.Table(
    "job_pages",
    metadata,
    sql.Column("job_id", sql.Text, primary_key=True),
    sql.Column("document", sql.Integer, primary_key=True),
    sql.Column("page", sql.Integer, primary_key=True),
    sql.Column("failed", sql.Boolean, nullable=False),
    sql.Column("size", sql.Integer, nullable=False),
    sql.Column("body", sql.Text, nullable=False, doc="A `Page`, as JSON."),
)

# Who owns each name in a destination. It outlives jobs, so it holds no name and no text.
outputs = sql.Table(
    "job_outputs",
    metadata,
    sql.Column("target", sql.Text, primary_key=True, doc="A digest of the file's URL."),
    sql.Column("identity", sql.Text, nullable=False),
    sql.Column("stamp", sql.Text, doc="What it was made from. Null while it is written, empty if it has holes."),
    sql.Column("model", sql.Text),
    sql.Column("pages", sql.Integer),
)

workers = sql.Table(
    "job_workers",
    metadata,
    sql.Column("id", sql.Text, primary_key=True),
    sql.Column("seen_at", sql.Double, nullable=False, doc="By its own clock."),
    sql.Column("left", sql.Boolean, nullable=False, doc="It stopped cleanly."),
    sql.Column("reading", sql.JSON, nullable=False, doc="Pages that it reports as its own demand, by job."),
    sql.Column("suspect", sql.Text, doc="The task that is to blame if it dies now."),
)
