"""What holds on SQLite and on PostgreSQL alike."""

import asyncio
import contextlib
import random
import tracemalloc
from pathlib import Path

import pytest
import sqlalchemy as sql
from alembic import autogenerate, command, config, migration

from ocrfleet_gateway import errors
from ocrfleet_gateway.jobs import tables as job_tables  # noqa: F401 (they join the metadata)
from ocrfleet_gateway.stages import cache
from ocrfleet_gateway.stages.outcome import Outcome
from ocrfleet_gateway.storage import files, quota, schema, tables, upkeep
from ocrfleet_gateway.storage.database import Database

CHUNK = files.CHUNK_BYTES


@pytest.fixture
def replica(settings):
    with contextlib.ExitStack() as stack:

        def start():
            database = stack.enter_context(Database(settings))
            return upkeep.Storage(database, files.FileStore(database))

        yield start


@pytest.fixture
def storage(replica):
    return replica()


@pytest.fixture
def put(storage, tmp_path_factory):
    async def put(content=b"a report", tenant="ours", *, into=storage, name="report.pdf", seconds=3600, **options):
        path = tmp_path_factory.mktemp("upload") / "file"
        path.write_bytes(content)
        return await into.files.put(tenant, path, name=name, seconds=seconds, **options)

    return put


async def content_of(storage, file):
    return b"".join([chunk async for chunk in storage.files.chunks(file)])


async def rows(storage, table):
    return await storage.database.read(lambda connection: len(connection.execute(table.select()).all()))


async def search(storage, tenant="ours", name="", skip=0, most=100):
    found, total = await storage.files.search(tenant, name=name, purpose=None, media_types=[], skip=skip, most=most)
    return [file.name for file in found], total


async def test_the_migrations_build_the_tables_that_the_code_describes(storage):
    def differences(connection):
        ours = {"include_name": lambda name, kind, _: kind != "table" or name in tables.metadata.tables}
        return autogenerate.compare_metadata(
            migration.MigrationContext.configure(connection, opts=ours), tables.metadata
        )

    assert await storage.database.read(differences) == []


async def test_replicas_that_start_together_all_get_a_working_database(replica):
    replicas = [replica() for _ in range(6)]
    assert await asyncio.gather(*(each.database.read(quota.used, "ours") for each in replicas)) == [0] * 6


async def test_an_older_release_runs_on_a_database_that_a_later_one_has_migrated(storage, replica, put):
    file = await put()
    later = sql.text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    await storage.database.write(lambda connection: connection.execute(later))
    assert await replica().files.get("ours", file.id) == file


async def test_a_file_stored_by_the_first_release_still_opens(storage):
    first_release = config.Config()
    first_release.set_main_option("script_location", "ocrfleet_gateway.storage:migrations")
    if storage.database.is_sqlite:
        Path(storage.database.url.database).parent.mkdir()
    with sql.create_engine(storage.database.url, poolclass=sql.NullPool).begin() as connection:
        first_release.attributes["connection"] = connection
        command.upgrade(first_release, "0001")
        file = "INSERT INTO files VALUES ('id', 'ours', 'a.pdf', 'ocr', NULL, 4, :data, TRUE, 0, 9999999999)"
        for statement in (file, "INSERT INTO file_chunks VALUES ('id', 0, :data)"):
            connection.execute(sql.text(statement), {"data": b"%PDF"})
    assert await content_of(storage, await storage.files.get("ours", "id")) == b"%PDF"


async def test_what_one_replica_stores_another_reads_back(replica, put):
    other = replica()
    for size in (0, 1, CHUNK, CHUNK + 1, 3 * CHUNK - 1):
        content = random.Random(size).randbytes(size)
        file = await other.files.get("ours", (await put(content)).id)
        assert (file.size, await content_of(other, file)) == (size, content)


async def test_a_large_file_is_never_held_whole(storage, put, tmp_path):
    await put()
    with (tmp_path / "large").open("wb") as large:
        large.truncate(32 * CHUNK)
    tracemalloc.start()
    try:
        file = await storage.files.put("ours", tmp_path / "large", name="large", seconds=60)
        await storage.files.download(file, tmp_path / "copy")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (tmp_path / "copy").stat().st_size == 32 * CHUNK
    assert peak < 8 * CHUNK


async def test_to_another_tenant_a_file_does_not_exist(storage, put):
    file = await put()
    for call in (storage.files.get, storage.files.delete):
        with pytest.raises(errors.NotFoundError):
            await call("theirs", file.id)
    assert await search(storage, "theirs") == ([], 0)
    assert await storage.database.write(files.hold, "theirs", "job", [file.id]) == []
    assert await storage.files.get("ours", file.id) == file


async def test_files_are_listed_newest_first_and_found_by_part_of_their_name(storage, put):
    for name in ("100%.pdf", "Annual.pdf", "annual 2.pdf"):
        await put(name=name)
    await put(name="a job's input", listed=False)
    assert await search(storage) == (["annual 2.pdf", "Annual.pdf", "100%.pdf"], 3)
    assert await search(storage, name="ANNUAL", skip=1, most=1) == (["Annual.pdf"], 2)
    assert await search(storage, name="%") == (["100%.pdf"], 1)


async def test_text_that_a_database_cannot_hold_is_no_error(storage, put):
    file = await put(name="é\0\ud800" + "x" * 1000)
    assert (await storage.files.get("ours", file.id)).name == "é??" + "x" * 252
    assert (await search(storage, name="\0\udfff"))[1] == 1
    with pytest.raises(errors.NotFoundError):
        await storage.files.get("ours", "\0\ud800")


async def test_deleting_erases_the_bytes_and_frees_the_quota(storage, put):
    file = await put(bytes(2 * CHUNK))
    await storage.files.delete("ours", file.id)
    assert (await rows(storage, tables.files), await rows(storage, tables.file_chunks)) == (0, 0)
    assert await storage.database.read(quota.used, "ours") == 0
    with pytest.raises(errors.NotFoundError):
        await content_of(storage, file)


async def test_an_expired_file_is_out_of_reach_at_once_and_freed_once_however_many_sweep(storage, replica, put):
    expired, kept = await put(seconds=0), await put(b"kept")
    with pytest.raises(errors.NotFoundError):
        await storage.files.get("ours", expired.id)
    await asyncio.gather(*(replica().files.purge() for _ in range(4)))
    assert await rows(storage, tables.file_chunks) == 1
    assert await storage.database.read(quota.used, "ours") == kept.size


async def test_a_job_keeps_a_deleted_file_until_the_last_holder_lets_go(storage, put):
    file = await put()
    for job in ("first", "second"):
        assert await storage.database.write(files.hold, "ours", job, [file.id, "missing"]) == [file]
    await storage.files.delete("ours", file.id)
    await storage.database.write(files.release, "first")
    await storage.files.purge()
    assert await search(storage) == ([], 0)
    assert await content_of(storage, await storage.files.get_held("second", file.id)) == b"a report"
    await storage.database.write(files.release, "second")
    await storage.files.purge()
    assert await rows(storage, tables.file_chunks) == 0


async def test_when_a_job_lets_go_its_own_inputs_are_erased_and_uploads_stay(storage, put):
    own, upload = await put(listed=False), await put()
    await storage.database.write(files.hold, "ours", "job", [own.id, upload.id])
    await storage.database.write(files.release, "job")
    await storage.files.purge()
    assert await rows(storage, tables.files) == 1
    assert await storage.files.get("ours", upload.id) == upload


async def test_uploads_through_several_replicas_cannot_pass_the_quota_together(storage, replica, put):
    uploads = [put(bytes(300), into=replica(), limit=1000) for _ in range(6)]
    ended = await asyncio.gather(*uploads, return_exceptions=True)
    assert sorted(type(each).__name__ for each in ended) == ["File"] * 3 + ["OverloadedError"] * 3
    assert await storage.database.read(quota.used, "ours") == 900
    await put(bytes(1000), "theirs", limit=1000)


async def test_what_could_never_fit_is_too_large_and_not_worth_a_retry(put):
    with pytest.raises(errors.TooLargeError, match="storage quota"):
        await put(bytes(1001), limit=1000)


async def test_a_jobs_results_count_against_the_quota_until_they_are_refunded(storage, put):
    for _ in range(2):
        await storage.database.write(quota.charge, "ours", "job", 400, 1000)
    with pytest.raises(errors.OverloadedError):
        await put(bytes(300), limit=1000)
    for _ in range(2):
        await storage.database.write(quota.refund, "job")
    await put(bytes(300), limit=1000)
    assert await storage.database.read(quota.used, "ours") == 300


async def test_an_upload_that_is_broken_off_leaves_nothing(storage, put, monkeypatch):
    write, writes = storage.database.write, iter(range(100))

    async def fail_the_second(*arguments):
        if next(writes) == 1:
            raise errors.UnavailableError("The database is away.")
        return await write(*arguments)

    monkeypatch.setattr(storage.database, "write", fail_the_second)
    with pytest.raises(errors.UnavailableError):
        await put(bytes(3 * CHUNK))
    await storage.files.purge()
    assert (await rows(storage, tables.file_chunks), await storage.database.read(quota.used, "ours")) == (0, 0)


async def test_every_replica_forgets_the_pages_of_files_and_jobs_that_are_gone(storage, replica, put):
    async def reading():
        return Outcome()

    kept, deleted, expired = await put(), await put(), await put(seconds=0)
    for job in ("running job", "deleted job"):
        await storage.database.write(quota.charge, "ours", job, 0)
    pages = cache.PageCache(2**20)
    for origin in (kept.id, deleted.id, expired.id, "running job", "deleted job"):
        key = cache.Key("ours", origin.encode(), ())
        await pages.once(key, reading, origin=origin, is_batch=False, on_wait=lambda: None)
    await storage.files.delete("ours", deleted.id)
    await storage.database.write(quota.refund, "deleted job")
    await upkeep.sweep(replica(), pages)
    assert pages.origins() == {kept.id, "running job"}
