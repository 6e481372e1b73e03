"""Every refusal that a user can meet. A message is one sentence that names the cause and the remedy.

OcrError
├── InvalidRequestError        400
├── UnauthorizedError          401
├── ForbiddenError             403
├── NotFoundError              404
├── ConflictError              409
├── TooLargeError              413
├── UnsupportedDocumentError   415
├── UnreadableDocumentError    422   empty, damaged, locked, a missing font, too slow to render
├── InvalidOptionsError        422
├── UnmeetablePolicyError      422
├── OverloadedError            429
└── UnavailableError           503   no engine, no database, shutting down

Messages reach logs, so they never quote a document, a password or a key.
"""

from typing import ClassVar


class OcrError(Exception):
    status: ClassVar[int] = 500
    type: ClassVar[str] = "internal_error"

    def __init__(self, message: str, *, code: str = "", param: str | None = None, retry_after: int | None = None):
        super().__init__(message)
        self.message = message
        self.code = code or self.type
        self.param = param
        self.retry_after = retry_after


class InvalidRequestError(OcrError):
    status, type = 400, "invalid_request"


class UnauthorizedError(OcrError):
    status, type = 401, "unauthorized"


class ForbiddenError(OcrError):
    status, type = 403, "forbidden"


class NotFoundError(OcrError):
    status, type = 404, "not_found"


class ConflictError(OcrError):
    status, type = 409, "conflict"


class TooLargeError(OcrError):
    status, type = 413, "too_large"


class UnsupportedDocumentError(OcrError):
    status, type = 415, "unsupported_document"


class UnreadableDocumentError(OcrError):
    status, type = 422, "unreadable_document"


class InvalidOptionsError(OcrError):
    status, type = 422, "invalid_request"


class UnmeetablePolicyError(OcrError):
    status, type = 422, "unmeetable_policy"


class OverloadedError(OcrError):
    status, type = 429, "overloaded"


class UnavailableError(OcrError):
    status, type = 503, "unavailable"
