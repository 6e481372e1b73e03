"""Who is calling. It is decided from the headers alone, before any of the body is read."""

import contextlib
import ipaddress
from typing import Annotated
from urllib import parse

import fastapi
from fastapi import security

from ocrfleet_gateway import errors
from ocrfleet_gateway.api.keys import KeyFile
from ocrfleet_gateway.document import Caller
from ocrfleet_gateway.settings import ServerSettings
from ocrfleet_gateway.telemetry import logs

_bearer = security.HTTPBearer(auto_error=False, description="An API key. A server on loopback may need none.")


class Access:
    def __init__(self, settings: ServerSettings) -> None:
        if not settings.api_keys and not settings.trust_proxy and not _is_loopback(settings.host):
            raise errors.InvalidRequestError(
                f"Without keys the server listens on loopback only, not on {settings.host}; "
                "add --api-keys FILE, or --trust-proxy if a proxy checks callers."
            )
        self._keys = KeyFile(settings.api_keys) if settings.api_keys else None
        self._behind_proxy = settings.trust_proxy

    @property
    def tenants(self) -> set[str]:
        return self._keys.tenants if self._keys else {Caller.tenant}

    def tenant(self, request: fastapi.Request, key: str | None) -> str:
        if self._keys is None:
            self._refuse_other_sites(request)
            return Caller.tenant
        if not key:
            raise errors.UnauthorizedError("An API key is needed; send it as `Authorization: Bearer KEY`.")
        if tenant := self._keys.tenant_of(key):
            return tenant
        raise errors.UnauthorizedError("The API key is not valid; check it, or ask for a new one.", code="invalid_key")

    def _refuse_other_sites(self, request: fastapi.Request) -> None:
        """With no key to lack, any web page that the user has open could call the server."""
        headers = request.headers
        from_elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if not self._behind_proxy:
            own_origin = f"http://{headers.get('host')}"
            # A foreign Host is a foreign site whose name has been pointed at this machine.
            from_elsewhere |= headers.get("origin", own_origin) != own_origin or not _is_loopback(_host_of(own_origin))
        if from_elsewhere:
            raise errors.ForbiddenError(
                "Without keys the server answers only localhost and its own web page; start it with --api-keys.",
                code="foreign_origin",
            )


async def _tenant(
    request: fastapi.Request,
    credentials: Annotated[security.HTTPAuthorizationCredentials | None, fastapi.Depends(_bearer)],
) -> str:
    access: Access = request.app.state.services.access
    tenant = access.tenant(request, credentials.credentials if credentials else None)
    logs.note(tenant=tenant)
    return tenant


Tenant = Annotated[str, fastapi.Depends(_tenant)]


def _host_of(origin: str) -> str | None:
    """Not `request.url`, which puts the server's own address in place of a Host that it finds odd."""
    with contextlib.suppress(ValueError):
        return parse.urlsplit(origin).hostname
    return None


def _is_loopback(host: str | None) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"
