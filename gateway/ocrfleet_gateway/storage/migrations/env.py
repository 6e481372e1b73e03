"""Alembic runs this, inside the transaction that `storage.schema` has opened and locked."""

from alembic import context

from ocrfleet_gateway.storage import schema

context.configure(context.config.attributes["connection"], version_table=schema.VERSION_TABLE, transactional_ddl=True)
context.run_migrations()
