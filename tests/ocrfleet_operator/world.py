"""The real reconciler over a fake namespace, in virtual time. Tests play Kubernetes' controllers by hand."""

import itertools

from opentelemetry.metrics import NoOpMeter

from ocrfleet_crds import kube, labels
from ocrfleet_crds.demand import DemandReport, PoolDemand
from ocrfleet_operator import status
from ocrfleet_operator.manifests import names
from ocrfleet_operator.metrics import Metrics
from ocrfleet_operator.reconcile import Reconciler
from ocrfleet_operator.settings import Settings
from tests.ocrfleet_operator.fake_api import FakeApi

SMALL = "LightOnOCR-3-0.8B"
NO_GPU = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu. preemption: 0/3 nodes are available."


class World:
    def __init__(self, meter=None):
        self.api = FakeApi()
        self.now = 1_800_000_000.0
        self.metrics = Metrics(meter or NoOpMeter("test"))
        self._numbers = itertools.count(1)
        self.restart()

    def restart(self, **settings):
        settings = Settings(**{"namespace": "ocr", "image": "ocrfleet:1"} | settings)
        self.reconciler = Reconciler(self.api, settings, self.metrics)

    async def run(self, seconds=1, *, step=1, reports=None):
        """Pass time. `reports` gives each sender's GPU-seconds by model, and they are sent before every pass."""
        for _ in range(0, seconds, step):
            self.now += step
            for sender, work in (reports or {}).items():
                self.report(sender, **work)
            await self.reconciler.relist()
            await self.reconciler.run_pass(now=self.now)

    def report(self, sender, **work):
        pools = {
            name: each if isinstance(each, PoolDemand) else PoolDemand(gpu_seconds=each, waiting_pages=each)
            for name, each in work.items()
        }
        return self.reconciler.receive(DemandReport(sender=sender, pools=pools), now=self.now)[0]

    def add_model(self, name="small", **spec):
        self.api.put(kube.OCR_MODEL, {"metadata": {"name": name}, "spec": {"model": SMALL} | spec})

    def edit_model(self, name="small", **spec):
        self.api.edit(kube.OCR_MODEL, name, {"spec": spec})

    def child(self, kind, name="small"):
        return self.api.objects[kind].get(names.child(name))

    def replicas(self, name="small"):
        return self.child(kube.DEPLOYMENT, name)["spec"]["replicas"]

    def template(self, name="small"):
        return self.child(kube.DEPLOYMENT, name)["spec"]["template"]

    def status(self, name="small"):
        return self.api.objects[kube.OCR_MODEL][name]["status"]

    def condition(self, kind, name="small"):
        return next(each for each in self.status(name)["conditions"] if each["type"] == kind)

    def events(self):
        return [(event["reason"], event["message"]) for event in self.api.objects[kube.EVENT].values()]

    def add_pod(self, name="small", *, ready=False, unschedulable=None, **container):
        """A pod from the Deployment's present template. It is loading, unless told otherwise."""
        number, template = next(self._numbers), self.template(name)
        pod = f"{names.child(name)}-{number}"
        born = {"name": pod, "creationTimestamp": status.timestamp(self.now)}
        self.api.put(kube.POD, template | {"metadata": template["metadata"] | born})
        if unschedulable:
            refusal = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": unschedulable}
            self.api.edit(kube.POD, pod, {"status": {"phase": "Pending", "conditions": [refusal]}})
            return pod
        state = {
            "phase": "Running",
            "podIP": f"10.0.0.{number}",
            "conditions": [self._condition("PodScheduled")],
            "containerStatuses": [{"name": "engine", "restartCount": 0, "state": {"running": {}}} | container],
        }
        self.api.edit(kube.POD, pod, {"spec": {"nodeName": "node"}, "status": state})
        if ready:
            self.make_ready(pod)
        return pod

    def make_ready(self, pod):
        self.api.objects[kube.POD][pod]["status"]["conditions"].append(self._condition("Ready"))
        self.api.edit(kube.POD, pod, {})

    def add_gateway(self, name, *, ready=True):
        state = {
            "conditions": [self._condition("Ready")] if ready else [],
            "containerStatuses": [{"name": "gateway", "state": {"running": {}}}],
        }
        self.api.put(kube.POD, {"metadata": {"name": name, "labels": {labels.ROLE: "gateway"}}, "status": state})

    def _condition(self, kind):
        return {"type": kind, "status": "True", "lastTransitionTime": status.timestamp(self.now)}
