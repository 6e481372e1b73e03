"""The Kubernetes API of one namespace, in plain dicts. The operator and the gateway both reach it through here.

`kubernetes.aio` supplies credentials, TLS and token refresh. Its generated classes are passed over: they take one
method for each kind, and validate every response into objects that we would only turn back into dicts.
"""

import asyncio
import contextlib
import dataclasses
import json
import os
from collections.abc import AsyncIterator, Iterator
from typing import Any

import aiohttp
from kubernetes.aio import client, config

from ocrfleet_crds import schema

Object = dict[str, Any]

_TIMEOUT_SECONDS = 10
# A hundred models applied at once would otherwise queue inside a small API server until they all timed out.
_CALLS_AT_ONCE = 6


@dataclasses.dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str


_OURS = f"{schema.GROUP}/{schema.VERSION}"
OCR_MODEL = Kind(_OURS, "OCRModel", "ocrmodels")
OCR_POLICY = Kind(_OURS, "OCRPolicy", "ocrpolicies")
CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
DISRUPTION_BUDGET = Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")
ENDPOINT_SLICE = Kind("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")
EVENT = Kind("v1", "Event", "events")
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
POD = Kind("v1", "Pod", "pods")
SERVICE = Kind("v1", "Service", "services")


class ApiError(Exception):
    """The API server refused (`status` says how) or could not be reached (`status` is None)."""

    def __init__(self, message: str, status: int | None = None):
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, api_client: client.ApiClient, namespace: str):
        self._client = api_client
        self._calls = asyncio.Semaphore(_CALLS_AT_ONCE)
        self.namespace = namespace

    async def list(self, kind: Kind, selector: str = "") -> Object:
        return await self._call("GET", self._path(kind), query={"labelSelector": selector})

    async def find(self, kind: Kind, name: str) -> Object | None:
        try:
            return await self._call("GET", self._path(kind, name))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    async def create(self, kind: Kind, body: Object) -> Object:
        return await self._call("POST", self._path(kind), body=body)

    async def apply(self, kind: Kind, body: Object, *, manager: str) -> Object:
        """Server-side apply, taking back any of our fields that someone else has changed."""
        path, query = self._path(kind, body["metadata"]["name"]), {"fieldManager": manager, "force": "true"}
        return await self._call("PATCH", path, query=query, body=body, content_type="application/apply-patch+yaml")

    async def merge(self, kind: Kind, name: str, patch: Object, *, subresource: str = "") -> Object:
        path = self._path(kind, name, subresource)
        return await self._call("PATCH", path, body=patch, content_type="application/merge-patch+json")

    async def watch(self, kind: Kind, selector: str, *, since: str, seconds: int) -> AsyncIterator[tuple[str, Object]]:
        """Yield each change after the resource version `since`. It ends after `seconds`, or when that is too old."""
        query = {"watch": "true", "labelSelector": selector, "resourceVersion": since, "timeoutSeconds": str(seconds)}
        with _translated_errors():
            async with await self._send("GET", self._path(kind), query, seconds + _TIMEOUT_SECONDS) as response:
                async for line in response.content:
                    event = json.loads(line)
                    if event["type"] == "ERROR":
                        return
                    yield event["type"], event["object"]

    def _path(self, kind: Kind, *rest: str) -> str:
        root = "apis" if "/" in kind.api_version else "api"
        return "/".join(["", root, kind.api_version, "namespaces", self.namespace, kind.plural, *filter(None, rest)])

    async def _call(self, method: str, path: str, *, query: dict[str, str] | None = None, **content: Any) -> Object:
        with _translated_errors():
            async with self._calls, await self._send(method, path, query, _TIMEOUT_SECONDS, **content) as response:
                answer: Object = json.loads(await response.read())
                return answer

    async def _send(
        self,
        method: str,
        path: str,
        query: dict[str, str] | None,
        seconds: float,
        body: Object | None = None,
        content_type: str = "application/json",
    ) -> aiohttp.ClientResponse:
        request = await self._client.param_serialize(
            method,
            path,
            query_params=query,
            header_params={"Accept": "application/json", "Content-Type": content_type},
            body=body,
            auth_settings=["BearerToken"],
        )
        response: aiohttp.ClientResponse = (await self._client.call_api(*request, _request_timeout=seconds)).response
        if not response.ok:
            is_status = response.content_type == "application/json"
            message = (await response.json()).get("message") if is_status else await response.text()
            raise ApiError(message or str(response.reason), response.status)
        return response


@contextlib.contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise ApiError(f"The API server did not answer: {str(error) or type(error).__name__}") from error


@contextlib.asynccontextmanager
async def connect(namespace: str) -> AsyncIterator[Api]:
    """Use the pod's service account, or else the kubeconfig."""
    configuration = client.Configuration()
    try:
        if "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(client_configuration=configuration)  # type: ignore[no-untyped-call]
        else:
            await config.load_kube_config(client_configuration=configuration)  # type: ignore[no-untyped-call]
    except config.ConfigException as error:
        raise ApiError(f"No Kubernetes credentials: run in a pod, or set KUBECONFIG ({error})") from error
    async with client.ApiClient(configuration) as api_client:
        yield Api(api_client, namespace)
