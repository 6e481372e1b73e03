"""Runs `ocrfleet` as a user does."""

import asyncio
import base64
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx

OCRFLEET = [sys.executable, "-m", "ocrfleet_gateway"]


def environment(**more):
    return {name: value for name, value in os.environ.items() if not name.startswith(("OCRFLEET_", "OTEL_"))} | more


def ocrfleet(*arguments, env=None, **options):
    command = [*OCRFLEET, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=environment(**env or {}), **options)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


async def soon(condition):
    """`eventually`, while the event loop goes on."""
    return await asyncio.to_thread(eventually, condition)


def inline(data):
    return {"type": "document_url", "document_url": "data:application/pdf;base64," + base64.b64encode(data).decode()}


def events(response):
    """The (name, data) pairs of a server-sent event stream."""
    name = None
    for line in response.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            yield name, json.loads(line.removeprefix("data: "))


class Gateway:
    """`with Gateway("--backend", engine.url) as gateway:` is `ocrfleet serve`, on a free port and in its own folder."""

    def __init__(self, *arguments, env=None, start_seconds=120):
        self._arguments, self._env, self._start_seconds = list(map(str, arguments)), env or {}, start_seconds

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        self.folder = Path(self._folder.name)
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        own = {"OCRFLEET_PORT": "0", "OCRFLEET_DATA_DIR": str(self.folder / "data"), "TMPDIR": str(self.temporary)}
        with (self.folder / "log").open("wb") as log:
            command = [*OCRFLEET, "serve", *self._arguments]
            self.process = subprocess.Popen(command, env=environment(**own | self._env), stdout=log, stderr=log)
        try:
            eventually(lambda: "Serving on" in self.log or self.process.poll() is not None, self._start_seconds)
            assert self.process.poll() is None, self.log
        except BaseException:
            self.process.kill()
            raise
        self.url = re.search(r"Serving on (http://[\d.]+:\d+)", self.log)[1]
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.send_signal(signal.SIGTERM)
        try:
            self.process.wait(30)
        finally:
            self.process.kill()
            self._folder.cleanup()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def read(self, data, *, key=None, **options):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return self.http.post("/v1/ocr", json={"document": inline(data), **options}, headers=headers)
