"""The chart installed in a namespace, and its API as a client reaches it: through the Service, with the key."""

import base64
import contextlib
import http.client
import itertools
import os
import signal
import time

import httpx
import yaml

from tests.cluster import kube
from tests.cluster.fixture import host
from tests.support import documents

CHART = host.REPOSITORY / "charts" / "ocrfleet"
EXAMPLES = host.REPOSITORY / "docs" / "examples"
GATEWAYS = "app.kubernetes.io/component=gateway"
WORKERS = "app.kubernetes.io/component=worker"
OPERATOR = "app.kubernetes.io/component=operator"

_serial_numbers = itertools.count(1000)


def apply_definitions():
    """The first step of the documented upgrade."""
    kube.run("kubectl", "apply", "--server-side", "--force-conflicts", "--filename", host.REPOSITORY / "crds")
    kube.run("kubectl", "wait", "--for=condition=Established", "crd", "--all", "--timeout=120s")


def fresh_document(pages=1):
    """A PDF that no gateway has in its cache, and the number that is printed on each of its pages."""
    numbers = [str(next(_serial_numbers)) for _ in range(pages)]
    return documents.text_pdf(*(f"Invoice {number}" for number in numbers), font_size=24, size=(400, 200)), numbers


def inline(pdf):
    return {"type": "document_url", "document_url": f"data:application/pdf;base64,{base64.b64encode(pdf).decode()}"}


def answers(client, path):
    with contextlib.suppress(httpx.TransportError):
        return client.get(path).is_success
    return False


def listed_models(client):
    entries = client.get("/v1/models").raise_for_status().json()["data"]
    return {pool["name"] for entry in entries for pool in entry.get("pools", [])}


def model(name, **spec):
    return {"apiVersion": "ocrfleet.io/v1alpha1", "kind": "OCRModel", "metadata": {"name": name}, "spec": spec}


def embedded_model(name, *, limits=None, **spec):
    """With requests that let several pods fit on two cores."""
    resources = {"requests": {"cpu": "20m", "memory": "128Mi"}, "limits": limits or {}}
    return model(name, model="embedded", resources=resources, **spec)


class Release(kube.Namespace):
    def __init__(self, purpose, *, node_port, helm="helm"):
        super().__init__(purpose)
        self.url = f"http://{os.environ['CLUSTER_NODE_ADDRESS']}:{node_port}"
        self._service = ("--set", f"gateway.service.type=NodePort,gateway.service.nodePort={node_port}")
        self._program = helm

    def delete(self):
        self.kubectl("delete", "services", "--all")  # Frees the node port at once.
        super().delete()

    def helm(self, *arguments, stdin=None):
        return kube.run(self._program, *arguments, "--namespace", self.name, stdin=stdin)

    def deploy(self, verb, values, *options, chart=CHART):
        """`helm install`, `upgrade` or `template`, with the values for a small node and then these."""
        sources = ("--values", EXAMPLES / "values-laptop.yaml", "--values", "-", *self._service)
        return self.helm(verb, "ocrfleet", chart, *sources, *options, stdin=yaml.safe_dump(values))

    def secret(self, name, key):
        return base64.b64decode(self.get("secret", name)["data"][key]).decode()

    def client(self, url=None):
        """It keeps no connection open, so that its requests spread over the gateways."""
        key = self.secret("ocrfleet-api-keys", "keys").splitlines()[0].partition(":")[2]
        headers = {"Authorization": f"Bearer {key}", "Connection": "close"}
        return httpx.Client(base_url=url or self.url, headers=headers, timeout=300, trust_env=False)

    def read(self, pages=1, *, client=None, **options):
        """Post a new PDF, check the text of every page, and return the result."""
        pdf, numbers = fresh_document(pages)
        with contextlib.nullcontext(client) if client else self.client() as caller:
            response = caller.post("/v1/ocr", files={"file": ("invoice.pdf", pdf)}, data=options)
        assert response.status_code == 200, response.text
        for page, number in zip(response.json()["pages"], numbers, strict=True):
            assert number in page["markdown"], page
        return response.json()

    def replicas(self, model):
        """What the model's Deployment asks for."""
        deployment = self.get("deployment", f"engine-{model}")
        return deployment and deployment["spec"]["replicas"]

    def engines(self, model):
        return self.ready_pods(f"ocrfleet.io/model={model}")

    def serve(self, *manifests):
        """Apply models, and wait until the operator has seen them and every gateway lists them."""
        self.apply(*manifests)
        names = {manifest["metadata"]["name"] for manifest in manifests}
        kube.eventually(lambda: all(self.replicas(name) is not None for name in names), "the Deployments")
        for pod in self.ready_pods(GATEWAYS):
            with self.forward(pod, 8080) as url, self.client(url) as client:
                kube.eventually(lambda: names <= listed_models(client), f"{pod} to list {names}")

    @contextlib.contextmanager
    def waiting_request(self, pdf, **options):
        """A request that has been sent whole, and when its upload began. Its client leaves when the block ends."""
        with self.client() as client:
            request = client.build_request("POST", "/v1/ocr", files={"file": ("waiting.pdf", pdf)}, data=options)
        with contextlib.closing(http.client.HTTPConnection(request.url.host, request.url.port)) as connection:
            sent_at = time.monotonic()
            connection.request("POST", "/v1/ocr", request.read(), dict(request.headers))
            yield sent_at

    @contextlib.contextmanager
    def replica_counts(self, model):
        """Every replica count that the model's Deployment is seen with, from the present one on."""
        template = r"--output=jsonpath={.spec.replicas}{'\n'}"
        with self.stream("get", "deployment", f"engine-{model}", "--watch", template) as lines:
            yield map(int, lines)

    @contextlib.contextmanager
    def without(self, workload):
        """Stop the operator or the database for a while."""
        component = f"app.kubernetes.io/component={workload.rpartition('-')[2]}"
        self.kubectl("scale", workload, "--replicas=0")
        try:
            kube.eventually(lambda: not self.list("pods", component), f"{workload} to stop")
            yield
        finally:
            self.kubectl("scale", workload, "--replicas=1")
            kube.eventually(lambda: self.ready_pods(component), f"{workload} to start")

    def kill(self, pod):
        """SIGKILL. A container's first process takes it only from the kernel, which sends it at a limit on CPU time."""
        with contextlib.suppress(kube.CommandError):  # The command may die with the container.
            self.kubectl("exec", pod, "--", "prlimit", "--pid=1", "--cpu=1:1")

        def last_end():
            return self.get("pod", pod)["status"]["containerStatuses"][0]["lastState"].get("terminated")

        assert kube.eventually(last_end, f"{pod} to die")["exitCode"] == 128 + signal.SIGKILL

    def restart(self, deployment):
        self.kubectl("rollout", "restart", f"deployment/{deployment}")
        self.await_rollout(deployment)

    def await_rollout(self, deployment):
        self.kubectl("rollout", "status", f"deployment/{deployment}", f"--timeout={kube.PATIENCE_SECONDS}s")
