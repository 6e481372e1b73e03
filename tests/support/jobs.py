"""Drives jobs as a user does, and runs `ocrfleet worker`."""

import collections
import json
import signal
import subprocess
import time
import uuid

from tests.support import marked
from tests.support.programs import OCRFLEET, environment, eventually, inline

ENDED = ("succeeded", "partial", "failed", "cancelled")


def named(name, data):
    return inline(data) | {"document_name": name}


class Jobs:
    def __init__(self, gateway, key=None):
        self.gateway, self._headers = gateway, {"Authorization": f"Bearer {key}"} if key else {}

    def call(self, method, path="", headers=(), **arguments):
        return self.gateway.http.request(method, f"/v1/jobs{path}", headers=self._headers | dict(headers), **arguments)

    def submit(self, *documents, **fields):
        listed = [inline(each) if isinstance(each, bytes) else each for each in documents]
        return _ok(self.call("POST", json={"documents": listed or None, **fields})).json()["id"]

    def status(self, job):
        return _ok(self.call("GET", f"/{job}")).json()

    def steer(self, job, verb):
        return _ok(self.call("POST", f"/{job}/{verb}")).json()

    def until(self, job, condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not condition(status := self.status(job)):
            assert status["status"] not in ENDED and time.monotonic() < deadline, (status, self.gateway.log[-3000:])
            time.sleep(0.1)
        return status

    def ended(self, job, seconds=120):
        return self.until(job, lambda status: status["status"] in ENDED, seconds)

    def results(self, job, **query):
        return [json.loads(line) for line in _ok(self.call("GET", f"/{job}/results", params=query)).iter_lines()]

    def run(self, *documents, **fields):
        job = self.submit(*documents, **fields)
        return self.ended(job), self.results(job)


class Worker:
    """`ocrfleet worker`, with its log and its temporary files in `folder`."""

    def __init__(self, folder, *arguments, env=None):
        self._log = folder / f"worker-{uuid.uuid4().hex[:8]}.log"
        with self._log.open("wb") as log:
            command = [*OCRFLEET, "worker", *map(str, arguments)]
            own = {"TMPDIR": str(folder), "OCRFLEET_DATA_DIR": str(folder / "data")}
            self.process = subprocess.Popen(command, env=environment(**own | (env or {})), stdout=log, stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def log(self):
        return self._log.read_text()

    def ready(self):
        eventually(lambda: "Working on jobs" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(60)


def texts(result):
    return [page["markdown"] for page in result["pages"]]


def texts_of(numbers):
    return [marked.text_of(number) for number in numbers]


def read_twice(numbers):
    return {number for number, times in collections.Counter(numbers).items() if times > 1}


def _ok(response):
    assert response.status_code == 200, response.text
    return response
