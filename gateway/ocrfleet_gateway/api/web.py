"""The web page and the API reference. Their files hold no tenant's data, so they need no key."""

from pathlib import Path

import fastapi
from fastapi import staticfiles

from ocrfleet_gateway.api import web_viewer

router = fastapi.APIRouter(include_in_schema=False)
router.include_router(web_viewer.router)

_PACKAGE = Path(__file__).parents[1]
_WEB = staticfiles.StaticFiles(directory=_PACKAGE / "web")
_EXPORT = staticfiles.StaticFiles(directory=_PACKAGE / "export")

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # No string becomes markup, except in `text.js`, which takes what the gateway has sanitised.
    "require-trusted-types-for 'script'",
    "trusted-types sanitised",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    # Asked for again on each visit, so that an upgrade never mixes old scripts with new.
    "Cache-Control": "no-cache",
}


@router.api_route("/", methods=["GET", "HEAD"])
async def page(request: fastapi.Request) -> fastapi.Response:
    return await _file(_WEB, "index.html", request)


@router.api_route("/docs", methods=["GET", "HEAD"])
async def reference(request: fastapi.Request) -> fastapi.Response:
    return await _file(_WEB, "docs.html", request)


@router.get("/web/styles/document.css")
async def document_style(request: fastapi.Request) -> fastapi.Response:
    """Text looks the same in the page as in the HTML export."""
    return await _file(_EXPORT, "document.css", request)


@router.get("/web/{path:path}")
async def asset(path: str, request: fastapi.Request) -> fastapi.Response:
    return await _file(_WEB, path, request)


async def _file(folder: staticfiles.StaticFiles, path: str, request: fastapi.Request) -> fastapi.Response:
    response = await folder.get_response(path, request.scope)
    response.headers.update(_HEADERS)
    return response
