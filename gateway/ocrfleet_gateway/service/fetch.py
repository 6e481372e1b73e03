"""Fetches documents by URL, only from hosts that the administrator has listed.

A URL may carry a signature, so messages name its host and nothing more.
"""

import asyncio
import contextlib
import dataclasses
import re
from importlib import metadata
from pathlib import Path
from typing import Self

import aiohttp
import yarl

from ocrfleet_gateway import errors
from ocrfleet_gateway.pages.source import MEGABYTE
from ocrfleet_gateway.settings import ServiceSettings

_HOST = re.compile(r"(\*\.)?([\w-]+(?:\.[\w-]+)*|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?")
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5
_LONGEST_URL = 16_384
_CONNECT_SECONDS = 10
# Security policies, cookies and signed redirects pass aiohttp's own limit of 8 kB.
_LONGEST_HEADER = 65_536


@dataclasses.dataclass(frozen=True)
class Host:
    name: str
    port: int | None
    """None stands for the scheme's own."""
    subdomains: bool

    @classmethod
    def parse(cls, entry: str) -> "Host":
        with contextlib.suppress(ValueError):
            if match := _HOST.fullmatch(entry.lower()):
                name = str(yarl.URL(f"http://{match[2]}").raw_host)
                return cls(name, int(match[3]) if match[3] else None, subdomains=bool(match[1]))
        raise errors.InvalidOptionsError(
            "--fetch-hosts takes names with no scheme or path, such as docs.example.com,*.example.org,files:8080."
        )

    def covers(self, url: yarl.URL) -> bool:
        host = (url.raw_host or "").lower()
        named = host.endswith(f".{self.name}") if self.subdomains else host == self.name
        return named and (url.port == self.port if self.port else url.is_default_port())


class Fetcher:
    def __init__(self, settings: ServiceSettings, file_bytes: int) -> None:
        self._hosts = [Host.parse(entry) for entry in settings.fetch_hosts.replace(",", " ").split()]
        self._seconds = settings.fetch_timeout
        self._file_bytes = file_bytes

    async def __aenter__(self) -> Self:
        # No cookies, since tenants share the session.
        self._session = aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            headers={"User-Agent": f"ocrfleet/{metadata.version('ocrfleet')}", "Accept-Encoding": "identity"},
            cookie_jar=aiohttp.DummyCookieJar(),
            max_line_size=_LONGEST_HEADER,
            max_field_size=_LONGEST_HEADER,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def check(self, url: str, redirected_from: yarl.URL | None = None) -> yarl.URL:
        """The URL as it will be requested, or a refusal. Nothing is looked up or sent."""
        parsed = _parse(url, redirected_from)
        if not any(host.covers(parsed) for host in self._hosts):
            entry = _where(parsed)
            cause = f"The URL redirects to {entry}, which" if redirected_from else f"The host {entry}"
            raise errors.ForbiddenError(
                f"{cause} is not one that this server fetches from; upload the document, or ask the administrator to "
                f"add {entry} to --fetch-hosts (OCRFLEET_FETCH_HOSTS).",
                code="host_not_allowed",
                param="document",
            )
        return parsed

    async def fetch(self, url: str, path: Path) -> str:
        """Write the document to `path`, and return its name. The code `fetch_unavailable` is worth another try."""
        target = self.check(url)
        try:
            async with asyncio.timeout(self._seconds):
                for _ in range(_MOST_REDIRECTS + 1):
                    async with self._session.get(target, allow_redirects=False) as response:
                        if response.status not in _REDIRECTS or "Location" not in response.headers:
                            await self._save(response, path)
                            return target.name or "document"
                    target = self.check(response.headers["Location"], target)
        except aiohttp.ClientSSLError:
            raise _failure(target, "has a TLS certificate that is not trusted") from None
        except (aiohttp.ClientError, ValueError):
            raise _failure(target, "is unreachable, or broke off", passing=True) from None
        except TimeoutError:
            raise _failure(target, f"took more than {self._seconds:g} s", passing=True) from None
        raise _failure(target, f"redirected more than {_MOST_REDIRECTS} times")

    async def _save(self, response: aiohttp.ClientResponse, path: Path) -> None:
        if (status := response.status) != 200:
            raise _failure(response.url, f"answered {status}", passing=status == 429 or status >= 500)
        self._check_size(response.content_length or 0)
        with path.open("wb") as file:
            async for chunk in response.content.iter_any():
                self._check_size(file.tell() + len(chunk))
                file.write(chunk)

    def _check_size(self, size: int) -> None:
        if size > self._file_bytes:
            raise errors.TooLargeError(
                f"The document at that URL is over the limit of {self._file_bytes / MEGABYTE:g} MB; split it.",
                code="file_too_large",
            )


def _parse(url: str, base: yarl.URL | None) -> yarl.URL:
    with contextlib.suppress(ValueError):
        # A signed URL must be sent exactly as it was written. One that a person typed, with spaces, needs encoding.
        parsed = yarl.URL(url.strip(), encoded=bool(re.fullmatch(r"[!-~]+", url.strip())))
        parsed = base.join(parsed) if base else parsed
        if len(url) <= _LONGEST_URL and parsed.scheme in ("http", "https") and parsed.raw_host and parsed.port:
            return parsed
    cause = "The URL redirects to something that" if base else "The document's URL"
    raise errors.InvalidRequestError(
        f"{cause} is not an http or https URL; send one, or a data URI such as data:application/pdf;base64,JVBERi0...",
        code="invalid_url",
        param="document",
    )


def _where(url: yarl.URL) -> str:
    return str(url.host_port_subcomponent)[:100]


def _failure(url: yarl.URL, what: str, *, passing: bool = False) -> errors.InvalidRequestError:
    return errors.InvalidRequestError(
        f"The document could not be fetched, as {_where(url)} {what}; check the URL, or upload the document.",
        code="fetch_unavailable" if passing else "fetch_failed",
        param="document",
    )
