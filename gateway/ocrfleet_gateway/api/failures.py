"""Every error leaves in one shape."""

import errno
import logging

import fastapi
from fastapi import exceptions, responses
from starlette import requests
from starlette.exceptions import HTTPException

from ocrfleet_crds import validation
from ocrfleet_gateway import errors, result
from ocrfleet_gateway.telemetry import logs

logger = logging.getLogger(__name__)

_CALLER_LEFT = 499


def install(app: fastapi.FastAPI) -> None:
    for kind in (errors.OcrError, exceptions.RequestValidationError, OSError, Exception):
        app.add_exception_handler(kind, _answer)
    app.add_exception_handler(HTTPException, _answer_for_the_router)
    app.add_exception_handler(requests.ClientDisconnect, lambda *_: fastapi.Response(status_code=_CALLER_LEFT))


def headers(error: errors.OcrError) -> dict[str, str]:
    if isinstance(error, errors.UnauthorizedError):
        return {"WWW-Authenticate": "Bearer"}
    return {"Retry-After": str(error.retry_after)} if error.retry_after else {}


def translate(error: Exception) -> errors.OcrError:
    """What the caller is told. Its code goes into the request's log line and metrics."""
    told = _as_ours(error)
    logs.note(code=told.code)
    return told


def _as_ours(error: Exception) -> errors.OcrError:
    match error:
        case errors.OcrError():
            return error
        # Starlette wraps what breaks off an answer that has begun.
        case RuntimeError(__cause__=errors.OcrError() as cause):
            return cause
        case exceptions.RequestValidationError():
            return errors.InvalidOptionsError(f"Invalid request: {validation.explain(error.errors())}.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            logger.error("The disk for temporary files is full.")
            return errors.UnavailableError(
                "The server's disk is full; try again later.", code="disk_full", retry_after=60
            )
    logger.error("Unexpected error", exc_info=error)
    return errors.OcrError("The server met an unexpected error; its log has the details.")


async def _answer(_: fastapi.Request, raised: Exception) -> fastapi.Response:
    error = translate(raised)
    return responses.JSONResponse(
        result.ErrorResponse.of(error).model_dump(exclude={"pages"}), error.status, headers(error)
    )


async def _answer_for_the_router(_: fastapi.Request, raised: Exception) -> fastapi.Response:
    assert isinstance(raised, HTTPException)
    kind = errors.NotFoundError if raised.status_code == errors.NotFoundError.status else errors.InvalidRequestError
    error = translate(kind(f"{raised.detail}; the routes are listed at /docs."))
    return responses.JSONResponse(
        result.ErrorResponse.of(error).model_dump(exclude={"pages"}), raised.status_code, raised.headers
    )
