"""The renderer and its worker processes: whatever happens to one page, the next is drawn."""

import asyncio
import contextlib
import os
import resource
import signal
import subprocess
import sys

import psutil
import pytest

from ocrfleet_crds.catalog import Resolution
from ocrfleet_gateway import errors
from ocrfleet_gateway.geometry import WHOLE_PAGE
from ocrfleet_gateway.pages.raster import RenderSpec
from ocrfleet_gateway.pages.renderer import Renderer
from ocrfleet_gateway.pages.source import MEGABYTE, Limits, Source
from tests.support import documents, mishaps

SPEC = RenderSpec(Resolution.PX_1540, 32)


async def until(condition):
    while not condition():  # noqa: ASYNC110  (what is awaited happens in another process)
        await asyncio.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
async def renderer():
    async with Renderer(Limits(worker_memory_bytes=1024 * MEGABYTE), workers=1) as renderer:
        yield renderer


async def test_a_page_is_the_same_however_it_is_asked_for(renderer, save):
    source = save(documents.numbered_pdf(2))
    unseen = await renderer.render(source, 1, SPEC)
    facts, raster = await renderer.inspect(source, 1, SPEC)

    assert await renderer.count_pages(source) == 2
    assert facts.lines[0].text == "Page 1"
    assert unseen == raster == await renderer.render(source, 1, SPEC)
    assert (await renderer.crop(source, 1, [WHOLE_PAGE], SPEC.resolution))[0].startswith("data:image/jpeg;base64,")
    assert (await renderer.preview(source, 1, 100)).startswith(b"\xff\xd8")


async def test_a_crash_or_a_hunger_for_memory_fails_one_call_only(renderer, tmp_path):
    with pytest.raises(errors.UnreadableDocumentError, match="crashed"):
        await renderer.run(mishaps.crash)
    with pytest.raises(errors.TooLargeError, match="1,024 MB"):
        await renderer.run(bytearray, 2048 * MEGABYTE)
    with pytest.raises(ValueError, match="invalid literal"):
        await renderer.run(int, "x")
    assert await renderer.run(mishaps.die_once, tmp_path / "died") == "survived"


async def test_a_worker_starts_in_a_gateway_with_thousands_of_connections():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        for _ in range(2000):
            stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        async with Renderer(workers=1) as renderer:
            assert await renderer.run(abs, -1) == 1


@pytest.mark.parametrize("python", ["false", "no-such-program"])
async def test_a_page_is_not_blamed_when_no_worker_can_start(renderer, save, monkeypatch, python):
    source = save(documents.numbered_pdf(1))
    os.kill(await renderer.run(os.getpid), signal.SIGKILL)
    with monkeypatch.context() as broken, pytest.raises(errors.UnavailableError, match="No render worker"):
        broken.setattr(sys, "executable", python)
        await renderer.count_pages(source)
    assert await renderer.count_pages(source) == 1


async def test_a_call_that_hangs_is_stopped_and_its_worker_replaced():
    async with Renderer(Limits(render_seconds=1), workers=1) as renderer:
        first = await renderer.run(os.getpid)
        with pytest.raises(errors.UnreadableDocumentError, match="more than 1 s"):
            await renderer.run(mishaps.hang)
        second = await renderer.run(os.getpid)
    assert first != second and is_gone(first) and is_gone(second)


async def test_cancelled_calls_and_signals_to_stop_cost_no_worker(renderer, tmp_path):
    started, never_started, release = (tmp_path / name for name in ("started", "never", "release"))
    calls = [asyncio.create_task(renderer.run(mishaps.wait_for, mark, release)) for mark in (started, never_started)]
    await until(lambda: started.exists() and started.read_text())
    worker = int(started.read_text())

    for call in calls:
        call.cancel()
    await asyncio.gather(*calls, return_exceptions=True)
    os.kill(worker, signal.SIGINT)
    os.kill(worker, signal.SIGTERM)
    release.touch()

    assert await renderer.run(os.getpid) == worker
    assert not never_started.exists()


async def test_workers_run_side_by_side_and_closing_ends_their_calls(tmp_path):
    marks = [tmp_path / "one", tmp_path / "two"]
    async with Renderer(workers=2) as renderer:
        calls = [asyncio.create_task(renderer.run(mishaps.wait_for, mark, tmp_path / "never")) for mark in marks * 2]
        await until(lambda: all(mark.exists() and mark.read_text() for mark in marks))

    assert {type(end) for end in await asyncio.gather(*calls, return_exceptions=True)} == {errors.UnavailableError}
    assert all(is_gone(int(mark.read_text())) for mark in marks)


async def test_an_open_document_serves_only_the_same_bytes_and_password_and_is_let_go(renderer, save):
    source = save(documents.text_pdf("First", password="open"), "open")
    worker = psutil.Process(await renderer.run(os.getpid))
    await renderer.inspect(source, 0, None)

    with pytest.raises(errors.UnreadableDocumentError, match="locked"):
        await renderer.inspect(Source(source.path), 0, None)
    for text in ("Again", "Other"):
        source.path.write_bytes(documents.text_pdf(text, password="open"))
        assert (await renderer.inspect(source, 0, None))[0].lines[0].text == text
    await until(lambda: str(source.path) not in {file.path for file in worker.open_files()})


GATEWAY = """
import asyncio, os, pathlib, signal, sys
from ocrfleet_gateway.pages import renderer, source

async def main():
    async with renderer.Renderer(workers=1) as pages:
        await pages.inspect(source.Source(pathlib.Path(sys.argv[1])), 0, None)
        print(await pages.run(os.getpid), *{"cv2", "numpy", "PIL", "pypdfium2"} & set(sys.modules), flush=True)
        await pages.run(os.system, f"kill -9 {os.getpid()}")

asyncio.run(main())
"""


def test_the_gateway_loads_no_decoder_and_its_workers_die_with_it(save):
    path = save(documents.numbered_pdf(1)).path
    gateway = subprocess.run([sys.executable, "-c", GATEWAY, path], capture_output=True, text=True, check=False)
    worker, *decoders = gateway.stdout.split()

    assert (gateway.returncode, decoders) == (-signal.SIGKILL, [])
    asyncio.run(until(lambda: is_gone(int(worker))))
