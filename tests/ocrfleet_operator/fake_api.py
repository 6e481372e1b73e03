"""One namespace of an API server, in memory. It stores objects and runs no controllers.

`FakeApi` stands in for `kube.Api`, and `served` puts it behind a loopback port for code that makes its own client.
"""

import asyncio
import contextlib
import json
import uuid

import yaml
from aiohttp import test_utils, web

from ocrfleet_crds import kube

KINDS = {kind.plural: kind for kind in vars(kube).values() if isinstance(kind, kube.Kind)}


def _copy(value):
    return json.loads(json.dumps(value))


def _merged(old, patch):
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    return {key: _merged(old.get(key), value) for key, value in (old | patch).items() if value is not None}


def _selected(raw, label):
    return not label or label in raw["metadata"].get("labels", {})


class FakeApi:
    namespace = "ocr"

    def __init__(self):
        self.objects = {kind: {} for kind in KINDS.values()}
        self.writes = []
        """The kind and name of each write by the code under test."""
        self.refusals = {}
        """The error with which writes of a kind fail."""
        self.admit = lambda kind, raw: raw
        """A mutating webhook."""
        self.is_away = False
        self.watchers = []
        self._version = 0

    def put(self, kind, raw):
        """Store an object, as someone other than the code under test."""
        raw = _copy(raw)
        old = self.objects[kind].get(raw["metadata"]["name"], {"metadata": {"uid": str(uuid.uuid4()), "generation": 0}})
        self._version += 1
        raw["metadata"] |= {
            "namespace": self.namespace,
            "uid": old["metadata"]["uid"],
            "generation": old["metadata"]["generation"] + (old.get("spec") != raw.get("spec")),
            "resourceVersion": str(self._version),
        }
        self.objects[kind][raw["metadata"]["name"]] = raw
        self._tell(kind, "MODIFIED", raw)
        return _copy(raw)

    def edit(self, kind, name, patch):
        return self.put(kind, _merged(self.objects[kind][name], patch))

    def delete(self, kind, name, *, silently=False):
        self._version += 1
        raw = self.objects[kind].pop(name)
        if not silently:
            self._tell(kind, "DELETED", raw)

    def cut_watches(self):
        for _, _, events in self.watchers:
            events.put_nowait(None)

    def _tell(self, kind, change, raw):
        for watched, label, events in self.watchers:
            if watched is kind and _selected(raw, label):
                events.put_nowait({"type": change, "object": _copy(raw)})

    async def list(self, kind, selector=""):
        items = [raw for raw in self.objects[kind].values() if _selected(raw, selector)]
        return _copy({"metadata": {"resourceVersion": str(self._version)}, "items": items})

    async def find(self, kind, name):
        return _copy(self.objects[kind].get(name))

    async def create(self, kind, body):
        name = f"{body['metadata']['generateName']}{self._version}"
        self._write(kind, name)
        return self.put(kind, _merged(body, {"metadata": {"name": name}}))

    async def apply(self, kind, body, *, manager):
        name = body["metadata"]["name"]
        self._write(kind, name)
        status = self.objects[kind].get(name, {}).get("status", {})
        return self.put(kind, self.admit(kind, _copy(body)) | {"status": status})

    async def merge(self, kind, name, patch, *, subresource=""):
        self._write(kind, name)
        assert subresource == "status" or kind is kube.POD, "the operator may not write an OCRModel's spec"
        return self.edit(kind, name, patch)

    def _write(self, kind, name):
        self.writes.append((kind.name, name))
        if kind in self.refusals:
            raise self.refusals[kind]


@contextlib.asynccontextmanager
async def served(api, kubeconfig):
    """Serve lists and watches, and write a kubeconfig that leads to them."""

    async def get(request):
        if api.is_away or request.headers.get("Authorization") != "Bearer secret":
            return web.json_response({"kind": "Status", "message": "not now"}, status=503)
        kind, label = KINDS[request.match_info["plural"]], request.query.get("labelSelector", "")
        listing = await api.list(kind, label)
        if "watch" not in request.query:
            return web.json_response(listing)
        watcher = kind, label, asyncio.Queue()
        api.watchers.append(watcher)
        if request.query["resourceVersion"] != listing["metadata"]["resourceVersion"]:
            watcher[2].put_nowait({"type": "ERROR", "object": {"code": 410}})  # It keeps no history.
        try:
            response = web.StreamResponse()
            await response.prepare(request)
            while event := await watcher[2].get():
                await response.write(json.dumps(event).encode() + b"\n")
            request.transport.abort()
            return response
        finally:
            api.watchers.remove(watcher)

    app = web.Application()
    app.router.add_get(f"/{{prefix:.*}}/namespaces/{api.namespace}/{{plural}}", get)
    async with test_utils.TestServer(app) as server:
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": f"http://127.0.0.1:{server.port}"}}],
            "users": [{"name": "test", "user": {"token": "secret"}}],
        }
        kubeconfig.write_text(yaml.safe_dump(config))
        yield
