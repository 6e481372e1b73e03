"""Two gateways under steady load, while everything around them changes. No request may fail."""

import concurrent.futures
import contextlib
import threading

from tests.cluster import kube, release

CLIENTS = 2
MODEL = "busy"


class Load:
    def __init__(self, fleet):
        self._fleet = fleet
        self._stopping = threading.Event()
        self._pool = concurrent.futures.ThreadPoolExecutor(CLIENTS)
        self.served = [0] * CLIENTS

    def __enter__(self):
        self._clients = [self._pool.submit(self._read, number) for number in range(CLIENTS)]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._pool.shutdown()

    def _read(self, number):
        with self._fleet.client() as client:
            while not self._stopping.is_set():
                self._fleet.read(pages=2, client=client)
                self.served[number] += 1

    @contextlib.contextmanager
    def surviving(self, what):
        """After the block, every client finishes the request that it had and one more."""
        yield
        goals = [count + 2 for count in self.served]

        def caught_up():
            for client in self._clients:
                assert not client.done(), f"a request failed during {what}: {client.exception()!r}"
            return all(count >= goal for count, goal in zip(self.served, goals, strict=True))

        kube.eventually(caught_up, f"requests to be served after {what}")


def settle(fleet, count, *, other_than=()):
    """Wait until the model has so many pods, all ready and none of them an old one."""

    def settled():
        pods = fleet.list("pods", f"ocrfleet.io/model={MODEL}")
        names = [pod["metadata"]["name"] for pod in pods if kube.is_ready(pod)]
        return len(pods) == len(names) == count and not set(names) & set(other_than) and names

    return kube.eventually(settled, f"{count} engines")


def test_no_request_fails(fleet):
    fleet.serve(release.embedded_model(MODEL, replicas=2, scaling={"mode": "External"}))
    engines = settle(fleet, 2)

    with Load(fleet) as load:
        with load.surviving("the start"):
            assert len(fleet.ready_pods(release.GATEWAYS)) == 2

        with load.surviving("the death of an engine"):
            fleet.kill(engines[0])
            settle(fleet, 2)

        with load.surviving("a scale-down"):
            fleet.kubectl("scale", f"ocrmodel/{MODEL}", "--replicas=1")
            engines = settle(fleet, 1)

        with load.surviving("a rollout of the engines"):
            fleet.patch("ocrmodel", MODEL, {"spec": {"podAnnotations": {"edited": "yes"}}})
            engines = settle(fleet, 1, other_than=engines)

        with fleet.without("deployment/ocrfleet-operator"), load.surviving("an engine's loss, with no operator"):
            fleet.kubectl("delete", "pod", engines[0], "--force", "--grace-period=0")
            settle(fleet, 1, other_than=engines)

        with load.surviving("a rollout of the gateways"):
            old = set(fleet.ready_pods(release.GATEWAYS))
            fleet.restart("ocrfleet-gateway")
            fleet.kubectl("wait", "--for=delete", "pods", *old, f"--timeout={kube.PATIENCE_SECONDS}s")

    assert fleet.replicas(MODEL) == 1
