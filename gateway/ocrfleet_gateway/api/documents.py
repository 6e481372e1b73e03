"""Finds the bytes that a request's `document` refers to: in the request, in a stored file, or at a URL."""

import asyncio
import uuid
from pathlib import Path
from typing import NamedTuple

from ocrfleet_gateway.api import inline, requests, signed
from ocrfleet_gateway.api.inbox import Inbox, Received
from ocrfleet_gateway.api.services import Services
from ocrfleet_gateway.storage import files


class Located(NamedTuple):
    path: Path
    name: str
    file_id: str | None


async def identify(
    document: requests.DocumentReference, tenant: str, inbox: Inbox, services: Services
) -> Received | files.File | str:
    """A document that came in the request, one of the tenant's files, or a URL that may be fetched."""
    if isinstance(document, requests.StoredFile):
        return await services.storage.files.get(tenant, document.file_id)
    url = document.url
    if url.lstrip()[:5].lower() == "data:":
        url = await asyncio.to_thread(inbox.keep, inline.decode(url.strip()))
    if url in inbox.received:
        return inbox.received[url]
    if ours := signed.Pass.find(url):
        file = await ours.open(services.storage.files)
        if file.tenant != tenant:
            raise files.not_found()
        return file
    services.fetcher.check(url)
    return url


async def locate(document: requests.DocumentReference, tenant: str, inbox: Inbox, services: Services) -> Located:
    """The document on disk, in the request's folder."""
    path = inbox.folder / uuid.uuid4().hex
    file_id: str | None = None
    match await identify(document, tenant, inbox, services):
        case Received(path, name):
            pass
        case files.File() as file:
            name, file_id = file.name, file.id
            await services.storage.files.download(file, path)
        case str(url):
            name = await services.fetcher.fetch(url, path)
    return Located(path, getattr(document, "document_name", None) or name, file_id)
