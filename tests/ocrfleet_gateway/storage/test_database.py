import asyncio
import contextlib
import socket
import sqlite3
import stat

import pytest

from ocrfleet_gateway import errors
from ocrfleet_gateway.settings import StorageSettings
from ocrfleet_gateway.stages.cache import PageCache
from ocrfleet_gateway.storage import files, quota, upkeep
from ocrfleet_gateway.storage.database import Database


def on_disk(settings):
    return b"".join(path.read_bytes() for path in settings.data_folder.iterdir())


async def test_no_byte_of_a_deleted_file_stays_in_the_data_folder(settings, tmp_path):
    (tmp_path / "file").write_bytes(b"quartzmarker " * 200_000)
    with Database(settings) as database:
        store = files.FileStore(database)
        file = await store.put("ours", tmp_path / "file", name="quartzmarker.pdf", seconds=60)
        assert b"quartzmarker" in on_disk(settings)
        await store.delete("ours", file.id)
        assert b"quartzmarker" not in on_disk(settings)


async def test_a_file_deleted_during_a_backup_leaves_the_disk_once_that_has_ended(settings, tmp_path):
    (tmp_path / "file").write_bytes(b"quartzmarker " * 200_000)
    with Database(settings) as database:
        storage = upkeep.Storage(database, files.FileStore(database))
        file = await storage.files.put("ours", tmp_path / "file", name="a.pdf", seconds=60)
        with contextlib.closing(sqlite3.connect(database.url.database)) as backup:
            backup.execute("BEGIN")
            backup.execute("SELECT count(*) FROM files").fetchall()
            await storage.files.delete("ours", file.id)
        await upkeep.sweep(storage, PageCache(0))
        assert b"quartzmarker" not in on_disk(settings)


async def test_only_its_owner_can_read_the_database(settings):
    with Database(settings) as database:
        await database.read(quota.used, "ours")
        paths = [settings.data_folder, *settings.data_folder.iterdir()]
        assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o700, 0o600}


@pytest.mark.parametrize("obstacle", ["data", "data/ocrfleet.db"])
async def test_an_unusable_folder_is_an_outage_that_is_logged_once_and_ends_when_it_is_mended(
    settings, tmp_path, obstacle, caplog
):
    (tmp_path / obstacle).parent.mkdir(exist_ok=True)
    (tmp_path / obstacle).write_text("Neither a folder nor a database. " * 10)
    with Database(settings) as database:
        for _ in range(2):
            with pytest.raises(errors.UnavailableError):
                await database.read(quota.used, "ours")
        assert caplog.text.count("ocrfleet.db is unavailable") == 1
        (tmp_path / obstacle).unlink()
        assert await database.read(quota.used, "ours") == 0


async def test_callers_do_not_each_wait_out_a_server_that_never_answers():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://me@127.0.0.1:{silent.getsockname()[1]}/ocr?connect_timeout=2&sslmode=disable"
        with Database(StorageSettings(database_url=url)) as database:
            reads = [database.read(quota.used, "ours") for _ in range(40)]
            assert {error.code for error in await asyncio.gather(*reads, return_exceptions=True)} == {
                "database_unavailable"
            }
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            for _ in range(10):
                silent.accept()[0].close()


@pytest.mark.parametrize(
    "url",
    ["hunter2", "mysql://me:hunter2@db/ocr", "postgresql://me:hunter2@db:x/ocr", "postgresql://me:a@hunter2@db/ocr"],
)
def test_a_wrong_database_url_is_refused_without_quoting_it(url):
    with pytest.raises(errors.InvalidOptionsError, match="postgresql://USER") as refusal:
        Database(StorageSettings(database_url=url))
    assert "hunter2" not in refusal.value.message


def test_a_url_as_secrets_often_hold_it_is_understood():
    with Database(StorageSettings(database_url="postgres://me:p%40ss@db/ocr?connect_timeout=9\n")) as database:
        url = database.url
    assert (url.password, url.database, url.query["connect_timeout"]) == ("p@ss", "ocr", "9")
