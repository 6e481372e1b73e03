"""Brings a database up to this release's tables. Any number of processes may try at once.

Migrations only add, so that during an upgrade, or after a rollback, an older release runs on the newer tables.
"""

import logging
import threading
from pathlib import Path

import sqlalchemy as sql
from alembic import command, config, migration, script

logger = logging.getLogger(__name__)

VERSION_TABLE = "ocrfleet_schema"

_ADVISORY_LOCK = int.from_bytes(b"ocrfleet")
# Alembic keeps the migration under way in module globals.
_one_at_a_time = threading.Lock()


def upgrade(connection: sql.Connection) -> None:
    """`connection` is in a writing transaction, which on SQLite is the lock."""
    if connection.dialect.name == "postgresql":
        connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    with _one_at_a_time:
        context = migration.MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        current = context.get_current_revision()
        known = [step.revision for step in script.ScriptDirectory.from_config(settings).walk_revisions()]
        if current and current not in known:
            logger.warning("The database is at revision %s, from a later release; using it as it is.", current)
        elif current != known[0]:
            command.upgrade(settings, "head")
            logger.info("The database is now at revision %s.", known[0])
