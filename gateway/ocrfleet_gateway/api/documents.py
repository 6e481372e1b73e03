"""Finds the bytes that a request's `document` refers to."""

import asyncio

from ocrfleet_gateway import errors
from ocrfleet_gateway.api import inline, requests
from ocrfleet_gateway.api.inbox import Inbox, Received


async def locate(document: requests.DocumentReference, inbox: Inbox) -> Received:
    match document:
        case requests.DocumentUrl(document_url=url) | requests.ImageUrl(image_url=str(url)):
            pass
        case requests.ImageUrl(image_url=requests.ImageLocation(url=url)):
            pass
        case _:
            url = ""
    if url.lower().startswith("data:"):
        url = await asyncio.to_thread(inbox.keep, inline.decode(url))
    if url not in inbox.received:
        raise errors.InvalidRequestError(
            "Send the document as a base64 data URI, or as the multipart field `file`.", param="document"
        )
    found = inbox.received[url]
    return found._replace(name=getattr(document, "document_name", None) or found.name)
