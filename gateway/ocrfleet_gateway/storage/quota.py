"""Counts what each tenant stores. Each function joins the transaction that stores or deletes the bytes."""

import sqlalchemy as sql

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages.source import MEGABYTE
from ocrfleet_gateway.storage import database
from ocrfleet_gateway.storage.tables import storage_charges, storage_use

_RETRY_SECONDS = 60


def used(connection: sql.Connection, tenant: str) -> int:
    return connection.scalar(sql.select(storage_use.c.size).where(storage_use.c.tenant == tenant)) or 0


def add(connection: sql.Connection, tenant: str, size: int, limit: int | None = None) -> None:
    """Past `limit` it raises, which undoes the transaction. The row's lock keeps two replicas from both fitting."""
    statement = database.insert(connection, storage_use).values(tenant=tenant, size=size)
    statement = statement.on_conflict_do_update(index_elements=["tenant"], set_={"size": storage_use.c.size + size})
    total = connection.execute(statement.returning(storage_use.c.size)).scalar_one()
    if limit is None or size <= 0 or total <= limit:
        return
    quota = f"your storage quota of {limit / MEGABYTE:g} MB"
    if size > limit:
        raise errors.TooLargeError(f"This is larger than {quota}; ask for a larger one.", code="storage_quota")
    raise errors.OverloadedError(
        f"This would pass {quota}; delete files or jobs, or wait until some expire.",
        code="storage_quota",
        retry_after=_RETRY_SECONDS,
    )


def charge(connection: sql.Connection, tenant: str, owner: str, size: int, limit: int | None = None) -> None:
    """Count bytes other than files, such as a job's results, until `refund(owner)`. `size` may be 0 or negative.

    Pages cached with `owner` as their origin are kept only while it has a charge.
    """
    add(connection, tenant, size, limit)
    statement = database.insert(connection, storage_charges).values(owner=owner, tenant=tenant, size=size)
    connection.execute(
        statement.on_conflict_do_update(index_elements=["owner"], set_={"size": storage_charges.c.size + size})
    )


def refund(connection: sql.Connection, owner: str) -> None:
    owned = storage_charges.c.owner == owner
    if tenant := connection.scalar(sql.select(storage_charges.c.tenant).where(owned)):
        # Locks in the same order as `charge`.
        add(connection, tenant, 0)
        size = connection.scalar(storage_charges.delete().where(owned).returning(storage_charges.c.size))
        add(connection, tenant, -(size or 0))
