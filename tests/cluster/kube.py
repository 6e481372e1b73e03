"""kubectl and helm as a user would type them, and waiting for the cluster to get somewhere."""

import contextlib
import json
import re
import socket
import subprocess
import time
import uuid
from typing import ClassVar

import yaml

PATIENCE_SECONDS = 180
"""For anything that should happen. Long, as the whole cluster may share two busy cores."""


class CommandError(AssertionError):
    """Its text is what the command printed."""


def run(*command, stdin=None):
    done = subprocess.run([str(word) for word in command], input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise CommandError(f"{' '.join(done.args)}\n{done.stdout}{done.stderr}")
    return done.stdout


def eventually(condition, what, *, seconds=PATIENCE_SECONDS):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_ready(pod):
    conditions = {condition["type"]: condition["status"] for condition in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


class Namespace:
    in_use: ClassVar[list] = []

    def __init__(self, purpose):
        # A deleted namespace keeps its name for half its pods' grace period, however soon they end.
        self.name = f"{purpose}-{uuid.uuid4().hex[:6]}"

    def create(self):
        """It admits only pods that meet the `restricted` Pod Security Standard."""
        run("kubectl", "create", "namespace", self.name)
        run("kubectl", "label", "namespace", self.name, "pod-security.kubernetes.io/enforce=restricted")
        self.in_use.append(self)

    def delete(self):
        self.in_use.remove(self)
        run("kubectl", "delete", "namespace", self.name, "--wait=false")

    def kubectl(self, *arguments, stdin=None):
        return run("kubectl", "--namespace", self.name, *arguments, stdin=stdin)

    def apply(self, *manifests):
        return self.kubectl("apply", "--filename=-", stdin=yaml.safe_dump_all(manifests))

    def patch(self, kind, name, changes):
        return self.kubectl("patch", kind, name, "--type=merge", "--patch", json.dumps(changes))

    def get(self, kind, name):
        """The object, or None."""
        return json.loads(self.kubectl("get", kind, name, "--ignore-not-found", "--output=json") or "null")

    def list(self, kind, selector=""):
        return json.loads(self.kubectl("get", kind, "--selector", selector, "--output=json"))["items"]

    def ready_pods(self, selector):
        return [pod["metadata"]["name"] for pod in self.list("pods", selector) if is_ready(pod)]

    @contextlib.contextmanager
    def stream(self, *arguments):
        """The lines of a kubectl command that does not end by itself."""
        command = ["kubectl", "--namespace", self.name, *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                yield process.stdout
            finally:
                process.terminate()

    @contextlib.contextmanager
    def forward(self, target, port):
        """A loopback URL for one port of one pod."""
        with self.stream("port-forward", "--address=127.0.0.1", target, f":{port}") as lines:
            yield f"http://{re.search(r'127.0.0.1:[0-9]+', next(lines))[0]}"

    def report(self):
        """What to look at when a test has failed."""
        sections = [self.kubectl("get", "pods,deployments,jobs"), self.kubectl("events")[-5000:]]
        for pod in self.kubectl("get", "pods", "--output=name").split():
            with contextlib.suppress(CommandError):
                sections.append(f"--- {pod}\n{self.kubectl('logs', pod, '--tail=30')}")
        return "\n".join(sections)
