"""Stored files, written and read a chunk at a time.

A file belongs to one tenant, and to any other it does not exist. Once it has expired or been deleted its tenant cannot
reach it, and its bytes go as soon as no job holds it.
"""

import asyncio
import contextlib
import dataclasses
import secrets
import time
import uuid
from collections.abc import AsyncIterator, Collection
from pathlib import Path

import sqlalchemy as sql

from ocrfleet_gateway import errors
from ocrfleet_gateway.storage import database, quota
from ocrfleet_gateway.storage.tables import file_chunks, file_holds, files

CHUNK_BYTES = 2**20
"""Part of the stored format."""
# What a process that died was writing goes after this.
_UPLOAD_SECONDS = 3600
_PURGED_AT_ONCE = 200
_LONGEST_NAME = 255


@dataclasses.dataclass(frozen=True)
class File:
    id: str
    tenant: str
    name: str
    purpose: str
    media_type: str | None
    size: int
    secret: bytes = dataclasses.field(repr=False)
    listed: bool
    created_at: float
    expires_at: float


class FileStore:
    def __init__(self, db: database.Database) -> None:
        self._database = db

    async def put(
        self,
        tenant: str,
        path: Path,
        *,
        name: str,
        seconds: float,
        limit: int | None = None,
        purpose: str = "ocr",
        media_type: str | None = None,
        listed: bool = True,
    ) -> File:
        """Keep a copy of `path` for `seconds`, within a quota of `limit` bytes. A job's own input is not `listed`."""
        now = time.time()
        with path.open("rb") as content:
            size = content.seek(0, 2)
            content.seek(0)
            file = File(
                str(uuid.uuid4()), tenant, storable(name), purpose, media_type and storable(media_type), size,
                secrets.token_bytes(32), listed, created_at=now, expires_at=now + seconds,
            )  # fmt: skip
            chunks = _chunk_count(file)

            def write(connection: sql.Connection, number: int) -> None:
                if number == 0:
                    quota.add(connection, tenant, size, limit)
                    unfinished = dataclasses.replace(file, listed=False, expires_at=now + _UPLOAD_SECONDS)
                    connection.execute(files.insert(), dataclasses.asdict(unfinished))
                chunk = {"file_id": file.id, "number": number, "data": content.read(CHUNK_BYTES)}
                connection.execute(file_chunks.insert(), chunk)
                if number == chunks - 1:
                    finished = {"listed": listed, "expires_at": file.expires_at}
                    connection.execute(files.update().where(files.c.id == file.id), finished)

            try:
                for number in range(chunks):
                    await self._database.write(write, number)
            except (errors.UnavailableError, asyncio.CancelledError):
                with contextlib.suppress(errors.UnavailableError):
                    await self._database.write(_expire, files.c.id == file.id)
                raise
        return file

    async def get(self, tenant: str, file_id: str) -> File:
        return await self._database.read(_one, _reachable(tenant), _is(file_id))

    async def get_for_signature(self, file_id: str) -> File:
        """Whoever its tenant is. The caller checks the signature."""
        return await self._database.read(_one, _reachable(), _is(file_id))

    async def get_held(self, holder: str, file_id: str) -> File:
        """Also after it has expired or been deleted."""
        return await self._database.read(_one, _is(file_id), _held().where(file_holds.c.holder == holder))

    async def search(
        self, tenant: str, *, name: str, purpose: str | None, media_types: Collection[str], skip: int, most: int
    ) -> tuple[list[File], int]:
        """Some of the matching files, newest first, and how many match."""
        matching = [_reachable(tenant), files.c.name.icontains(storable(name), autoescape=True)]
        if purpose:
            matching.append(files.c.purpose == storable(purpose))
        if media_types:
            matching.append(files.c.media_type.in_(map(storable, media_types)))

        def find(connection: sql.Connection) -> tuple[list[File], int]:
            ordered = files.select().where(*matching).order_by(files.c.created_at.desc(), files.c.id)
            found = [File(*row) for row in connection.execute(ordered.offset(skip).limit(most))]
            return found, connection.scalar(sql.select(sql.func.count()).where(*matching)) or 0

        return await self._database.read(find)

    async def chunks(self, file: File) -> AsyncIterator[bytes]:
        for number in range(_chunk_count(file)):
            yield await self._database.read(_chunk, file.id, number)

    async def download(self, file: File, path: Path) -> None:
        with path.open("wb") as copy:
            async for chunk in self.chunks(file):
                copy.write(chunk)

    async def delete(self, tenant: str, file_id: str) -> None:
        if not await self._database.write(_expire, _reachable(tenant), _is(file_id)):
            raise not_found()
        await self.purge(_is(file_id))

    async def purge(self, *only: sql.ColumnElement[bool]) -> None:
        """Erase the files that have expired or been deleted, and that nothing holds."""
        due = sql.select(files.c.id).where(files.c.expires_at <= time.time(), ~_held(), *only).limit(_PURGED_AT_ONCE)
        while file_ids := await self._database.read(lambda connection: connection.scalars(due).all()):
            for file_id in file_ids:
                await self._database.write(_erase, file_id)
            await self._database.scrub()


def hold(connection: sql.Connection, tenant: str, holder: str, file_ids: Collection[str]) -> list[File]:
    """Keep these files of `tenant`'s until `release(holder)`, and return those that exist. At most 10,000 a call."""
    wanted = files.c.id.in_([storable(file_id) for file_id in file_ids])
    alive = files.select().where(wanted, files.c.tenant == tenant, files.c.expires_at > time.time())
    found = [File(*row) for row in connection.execute(alive.with_for_update(read=True))]
    if found:
        holds = [{"file_id": file.id, "holder": holder} for file in found]
        connection.execute(database.insert(connection, file_holds).on_conflict_do_nothing(), holds)
    return found


def release(connection: sql.Connection, holder: str) -> None:
    """Unlisted files are then due, since only their holder knew of them. `FileStore.purge` erases what is due."""
    its_own = file_holds.c.holder == holder
    _expire(connection, ~files.c.listed, files.c.id.in_(sql.select(file_holds.c.file_id).where(its_own)))
    connection.execute(file_holds.delete().where(its_own))


def still_reachable(connection: sql.Connection, file_ids: Collection[str]) -> set[str]:
    return set(connection.scalars(sql.select(files.c.id).where(_reachable(), files.c.id.in_(file_ids))))


def not_found() -> errors.NotFoundError:
    return errors.NotFoundError(
        "There is no such file; it may have expired or been deleted, so upload it again.", code="file_not_found"
    )


def storable(text: str) -> str:
    """PostgreSQL takes no NUL, and neither database takes a lone surrogate."""
    return text[:_LONGEST_NAME].encode(errors="replace").decode().replace("\0", "?")


def _chunk_count(file: File) -> int:
    return max(1, -(-file.size // CHUNK_BYTES))


def _is(file_id: str) -> sql.ColumnElement[bool]:
    return files.c.id == storable(file_id)


def _held() -> sql.Exists:
    return sql.exists().where(file_holds.c.file_id == files.c.id)


def _reachable(tenant: str | None = None) -> sql.ColumnElement[bool]:
    alive = files.c.listed & (files.c.expires_at > time.time())
    return alive if tenant is None else alive & (files.c.tenant == tenant)


def _one(connection: sql.Connection, *conditions: sql.ColumnElement[bool]) -> File:
    if row := connection.execute(files.select().where(*conditions)).first():
        return File(*row)
    raise not_found()


def _chunk(connection: sql.Connection, file_id: str, number: int) -> bytes:
    wanted = sql.select(file_chunks.c.data).where(file_chunks.c.file_id == file_id, file_chunks.c.number == number)
    data: bytes | None = connection.scalar(wanted)
    if data is None:
        raise not_found()
    return data


def _expire(connection: sql.Connection, *conditions: sql.ColumnElement[bool]) -> bool:
    return connection.execute(files.update().where(*conditions).values(expires_at=0)).rowcount > 0


def _erase(connection: sql.Connection, file_id: str) -> None:
    # Waits for a job that is just taking hold of it, so that the next statement sees the hold.
    connection.execute(sql.select(files.c.id).where(_is(file_id)).with_for_update())
    erased = files.delete().where(_is(file_id), ~_held()).returning(files.c.tenant, files.c.size)
    for tenant, size in connection.execute(erased).all():
        quota.add(connection, tenant, -size)
