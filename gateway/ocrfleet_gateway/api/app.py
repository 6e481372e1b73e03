"""The FastAPI application."""

from importlib import metadata

import fastapi

from ocrfleet_gateway.api import failures, files, jobs, models, ocr, openapi, probes, web
from ocrfleet_gateway.api.services import Services


def create(services: Services) -> fastapi.FastAPI:
    app = fastapi.FastAPI(
        title="ocrfleet",
        version=metadata.version("ocrfleet"),
        summary="PDFs and images in, Markdown and labelled boxes out. Mistral's OCR API, with extra fields.",
        docs_url=None,
        redoc_url=None,
        # FastAPI's own would record queries and error messages. See `observed`.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    for routes in (ocr, files, jobs, models, probes, web):
        app.include_router(routes.router)
    failures.install(app)
    openapi.install(app)
    return app
