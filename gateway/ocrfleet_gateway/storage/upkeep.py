"""Opens the storage, and keeps erasing what is due: files, and the pages that this process cached from them."""

import asyncio
import contextlib
import dataclasses
import logging
from collections.abc import AsyncIterator, Collection

import sqlalchemy as sql

from ocrfleet_gateway import errors
from ocrfleet_gateway.settings import StorageSettings
from ocrfleet_gateway.stages.cache import PageCache
from ocrfleet_gateway.storage import files
from ocrfleet_gateway.storage.database import Database
from ocrfleet_gateway.storage.tables import storage_charges

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 2
_ORIGINS_AT_ONCE = 5000


@dataclasses.dataclass(frozen=True)
class Storage:
    database: Database
    files: files.FileStore


@contextlib.asynccontextmanager
async def start(settings: StorageSettings, cache: PageCache) -> AsyncIterator[Storage]:
    """It does not wait for the database."""
    with Database(settings) as database:
        storage = Storage(database, files.FileStore(database))
        sweeping = asyncio.create_task(_keep_sweeping(storage, cache))
        try:
            yield storage
        finally:
            sweeping.cancel()


async def sweep(storage: Storage, cache: PageCache) -> None:
    origins = list(cache.origins())
    for first in range(0, len(origins), _ORIGINS_AT_ONCE):
        if gone := await storage.database.read(_gone, origins[first : first + _ORIGINS_AT_ONCE]):
            cache.forget(*gone)
    await storage.files.purge()
    if storage.database.scrub_due:
        await storage.database.scrub(tries=1)


async def _keep_sweeping(storage: Storage, cache: PageCache) -> None:
    while True:
        try:
            with contextlib.suppress(errors.UnavailableError):
                await sweep(storage, cache)
        except Exception:
            logger.exception("Expired files could not be erased")
        await asyncio.sleep(_SWEEP_SECONDS)


def _gone(connection: sql.Connection, origins: Collection[str]) -> set[str]:
    charged = connection.scalars(sql.select(storage_charges.c.owner).where(storage_charges.c.owner.in_(origins)))
    return set(origins) - set(charged) - files.still_reachable(connection, origins)
