"""The chart installed in a namespace, and its API as a client reaches it: through the Service, with the key."""

import base64
import contextlib
import itertools
import os

import httpx
import yaml

from tests.cluster import kube
from tests.cluster.fixture import host
from tests.support import documents

CHART = host.REPOSITORY / "charts" / "ocrfleet"
EXAMPLES = host.REPOSITORY / "docs" / "examples"
GATEWAYS = "app.kubernetes.io/component=gateway"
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


def embedded_model(name, **spec):
    """With requests that let several pods fit on two cores."""
    spec = {"model": "embedded", "resources": {"requests": {"cpu": "20m", "memory": "128Mi"}}} | spec
    return {"apiVersion": "ocrfleet.io/v1alpha1", "kind": "OCRModel", "metadata": {"name": name}, "spec": spec}


class Release(kube.Namespace):
    def __init__(self, name, *, node_port, helm="helm"):
        super().__init__(name)
        self.url = f"http://{os.environ['CLUSTER_NODE_ADDRESS']}:{node_port}"
        self._service = ("--set", f"gateway.service.type=NodePort,gateway.service.nodePort={node_port}")
        self._program = helm

    def helm(self, *arguments, stdin=None):
        return kube.run(self._program, *arguments, "--namespace", self.name, stdin=stdin)

    def deploy(self, verb, values, *options):
        """`helm install`, `upgrade` or `template`, with the values for a small node and then these."""
        sources = ("--values", EXAMPLES / "values-laptop.yaml", "--values", "-", *self._service)
        return self.helm(verb, "ocrfleet", CHART, *sources, *options, stdin=yaml.safe_dump(values))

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
        with contextlib.nullcontext(client) if client else self.client() as http:
            response = http.post("/v1/ocr", files={"file": ("invoice.pdf", pdf)}, data=options)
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

    def remove_models(self):
        self.kubectl("delete", "ocrmodels", "--all")
        self.kubectl("delete", "deployments,services", "--selector=ocrfleet.io/model", "--ignore-not-found")
        kube.eventually(lambda: not self.list("pods", "ocrfleet.io/model"), "the engines to end")

    def restart(self, deployment):
        self.kubectl("rollout", "restart", f"deployment/{deployment}")
        self.await_rollout(deployment)

    def await_rollout(self, deployment):
        self.kubectl("rollout", "status", f"deployment/{deployment}", f"--timeout={kube.PATIENCE_SECONDS}s")
