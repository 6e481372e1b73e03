"""The tables as they are today. `migrations/` is how a database gets here. Times are Unix seconds."""

import sqlalchemy as sql

metadata = sql.MetaData()

files = sql.Table(
    "files",
    metadata,
    sql.Column("id", sql.Text, primary_key=True),
    sql.Column("tenant", sql.Text, nullable=False),
    sql.Column("name", sql.Text, nullable=False),
    sql.Column("purpose", sql.Text, nullable=False),
    sql.Column("media_type", sql.Text),
    sql.Column("size", sql.BigInteger, nullable=False),
    sql.Column("secret", sql.LargeBinary, nullable=False, doc="Signs this file's URLs, and no other's."),
    sql.Column("listed", sql.Boolean, nullable=False, doc="False while it is written, and for a job's own inputs."),
    sql.Column("created_at", sql.Double, nullable=False),
    sql.Column("expires_at", sql.Double, nullable=False, doc="Deleting a file sets it to 0."),
    sql.Index("files_by_tenant", "tenant", "listed", "created_at"),
    sql.Index("files_by_expiry", "expires_at"),
)

file_chunks = sql.Table(
    "file_chunks",
    metadata,
    sql.Column("file_id", sql.Text, sql.ForeignKey("files.id", ondelete="CASCADE"), primary_key=True),
    sql.Column("number", sql.Integer, primary_key=True),
    sql.Column("data", sql.LargeBinary, nullable=False),
)

file_holds = sql.Table(
    "file_holds",
    metadata,
    sql.Column("file_id", sql.Text, sql.ForeignKey("files.id"), primary_key=True),
    sql.Column("holder", sql.Text, primary_key=True),
    sql.Index("file_holds_by_holder", "holder"),
)

# A running total, so that checking a quota costs the same however much is stored.
storage_use = sql.Table(
    "storage_use",
    metadata,
    sql.Column("tenant", sql.Text, primary_key=True),
    sql.Column("size", sql.BigInteger, nullable=False),
)

storage_charges = sql.Table(
    "storage_charges",
    metadata,
    sql.Column("owner", sql.Text, primary_key=True),
    sql.Column("tenant", sql.Text, nullable=False),
    sql.Column("size", sql.BigInteger, nullable=False),
)
