"""Files, and what each tenant stores."""

import sqlalchemy as sql
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "files",
        sql.Column("id", sql.Text, primary_key=True),
        sql.Column("tenant", sql.Text, nullable=False),
        sql.Column("name", sql.Text, nullable=False),
        sql.Column("purpose", sql.Text, nullable=False),
        sql.Column("media_type", sql.Text),
        sql.Column("size", sql.BigInteger, nullable=False),
        sql.Column("secret", sql.LargeBinary, nullable=False),
        sql.Column("listed", sql.Boolean, nullable=False),
        sql.Column("created_at", sql.Double, nullable=False),
        sql.Column("expires_at", sql.Double, nullable=False),
    )
    op.create_index("files_by_tenant", "files", ["tenant", "listed", "created_at"])
    op.create_index("files_by_expiry", "files", ["expires_at"])
    op.create_table(
        "file_chunks",
        sql.Column("file_id", sql.Text, sql.ForeignKey("files.id", ondelete="CASCADE"), primary_key=True),
        sql.Column("number", sql.Integer, primary_key=True),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "file_holds",
        sql.Column("file_id", sql.Text, sql.ForeignKey("files.id"), primary_key=True),
        sql.Column("holder", sql.Text, primary_key=True),
    )
    op.create_index("file_holds_by_holder", "file_holds", ["holder"])
    op.create_table(
        "storage_use",
        sql.Column("tenant", sql.Text, primary_key=True),
        sql.Column("size", sql.BigInteger, nullable=False),
    )
    op.create_table(
        "storage_charges",
        sql.Column("owner", sql.Text, primary_key=True),
        sql.Column("tenant", sql.Text, nullable=False),
        sql.Column("size", sql.BigInteger, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # PDFs and images are compressed already.
        op.execute("ALTER TABLE file_chunks ALTER COLUMN data SET STORAGE EXTERNAL")
        # A deleted row stays on disk until it is vacuumed, so do that at once, however few there are.
        op.execute("ALTER TABLE file_chunks SET (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0)")
