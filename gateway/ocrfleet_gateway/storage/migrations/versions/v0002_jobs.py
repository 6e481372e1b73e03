"""Jobs, their documents and pages, the names that they own in destinations, and their workers."""

import sqlalchemy as sql
from alembic import op

revision = "0002"
down_revision = "0001"

_JOB_COUNTS = (
    "round", "next_document", "documents_out", "documents_total", "documents_opened", "documents_done",
    "documents_skipped", "documents_failed", "documents_refused", "pages_total", "pages_done", "pages_failed",
)  # fmt: skip


def upgrade() -> None:
    op.create_table(
        "jobs",
        sql.Column("id", sql.Text, primary_key=True),
        sql.Column("tenant", sql.Text, nullable=False),
        sql.Column("idempotency_key", sql.Text),
        sql.Column("request_digest", sql.Text, nullable=False),
        sql.Column("terms", sql.Text, nullable=False),
        sql.Column("status", sql.Text, nullable=False),
        sql.Column("error", sql.Text),
        sql.Column("waiting", sql.Text),
        sql.Column("listed", sql.Boolean, nullable=False),
        *(sql.Column(name, sql.BigInteger, nullable=False, server_default="0") for name in _JOB_COUNTS),
        sql.Column("gpu_seconds", sql.Double, nullable=False, server_default="0"),
        sql.Column("marks", sql.JSON, nullable=False),
        sql.Column("created_at", sql.Double, nullable=False),
        sql.Column("ended_at", sql.Double),
        sql.Column("expires_at", sql.Double),
    )
    op.create_index("jobs_by_tenant", "jobs", ["tenant", "created_at"])
    op.create_index("jobs_by_key", "jobs", ["tenant", "idempotency_key"], unique=True)
    op.create_index("jobs_by_status", "jobs", ["status"])
    op.create_index("jobs_by_expiry", "jobs", ["expires_at"])
    op.create_table(
        "job_documents",
        sql.Column("job_id", sql.Text, primary_key=True),
        sql.Column("number", sql.Integer, primary_key=True),
        sql.Column("name", sql.Text, nullable=False),
        sql.Column("url", sql.Text),
        sql.Column("file_id", sql.Text),
        sql.Column("identity", sql.Text, nullable=False),
        sql.Column("version", sql.Text),
        sql.Column("size", sql.BigInteger),
        sql.Column("state", sql.Text, nullable=False, server_default="left"),
        sql.Column("opened_in", sql.Integer),
        sql.Column("model", sql.Text),
        sql.Column("pages", sql.Integer),
        sql.Column("pages_failed", sql.BigInteger, nullable=False, server_default="0"),
        sql.Column("stamp", sql.Text),
        sql.Column("outputs", sql.JSON),
        sql.Column("error", sql.Text),
    )
    op.create_index("job_documents_by_state", "job_documents", ["job_id", "state", "number"])
    op.create_index("job_documents_by_identity", "job_documents", ["identity", "job_id"])
    op.create_table(
        "job_pages",
        sql.Column("job_id", sql.Text, primary_key=True),
        sql.Column("document", sql.Integer, primary_key=True),
        sql.Column("page", sql.Integer, primary_key=True),
        sql.Column("failed", sql.Boolean, nullable=False),
        sql.Column("size", sql.Integer, nullable=False),
        sql.Column("body", sql.Text, nullable=False),
    )
    op.create_table(
        "job_outputs",
        sql.Column("target", sql.Text, primary_key=True),
        sql.Column("identity", sql.Text, nullable=False),
        sql.Column("stamp", sql.Text),
        sql.Column("model", sql.Text),
        sql.Column("pages", sql.Integer),
    )
    op.create_table(
        "job_workers",
        sql.Column("id", sql.Text, primary_key=True),
        sql.Column("seen_at", sql.Double, nullable=False),
        sql.Column("left", sql.Boolean, nullable=False),
        sql.Column("reading", sql.JSON, nullable=False),
        sql.Column("suspect", sql.Text),
    )
    if op.get_bind().dialect.name == "postgresql":
        # A deleted page stays on disk until it is vacuumed, so do that at once, however few there are.
        op.execute("ALTER TABLE job_pages SET (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0)")
