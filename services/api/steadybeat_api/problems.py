"""Every failure has one shape: {"error": {"code", "field", "message"}}."""

import structlog
from flask import Response, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from steadybeat.model import errors
from steadybeat_api import rates, wire

log = structlog.get_logger()

CODES = {
    401: "unauthenticated",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    412: "stale_revision",
    413: "too_large",
    414: "too_large",
    415: "unsupported_media_type",
    422: "invalid",
    429: "rate_limited",
    431: "too_large",
    500: "internal",
    503: "unavailable",
}
_STATUSES: dict[type[Exception], int] = {
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.StaleRevision: 412,
    errors.Conflict: 409,
    errors.RateLimited: 429,
}
_FIELDS = {413: "body", 415: "Content-Type"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def respond(error: Exception) -> Response:
    if isinstance(error, errors.Unauthenticated):
        error = rates.count_failure(error)
    status, field, message = _explain(error)
    response = reply(status, field, message)
    if isinstance(error, errors.RateLimited):
        response.headers["Retry-After"] = str(error.retry_after)
    if isinstance(error, MethodNotAllowed):
        response.allow.update(error.valid_methods or ())
    wire.drop_body_after(response)
    return response


def reply(status: int, field: str | None, message: str) -> Response:
    problem = {"code": CODES.get(status, "bad_request"), "field": field}
    problem["message"] = f"{field}: {message}" if field else message
    return wire.respond({"error": problem}, status, _HEADERS.get(status))


def _explain(error: Exception) -> tuple[int, str | None, str]:
    if isinstance(error, errors.Invalid):
        return 422, error.field, error.message
    if isinstance(error, RecursionError):
        return 422, "body", wire.TOO_DEEP
    if isinstance(error, errors.Unavailable):
        # The cause names the database's address, and the caller may have no token.
        log.warning(str(error))
        return 503, None, "the database cannot be used right now; try again shortly, or see the API's log"
    if isinstance(error, HTTPException) and error.code:
        if error.code in (404, 405):
            call = f"{request.method} {request.path[:100]}"
            return error.code, None, f"there is no call {call!r}; /api/v1/openapi.json lists them"
        return error.code, _FIELDS.get(error.code), error.description or error.name
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return status, None, str(error)
    log.error("a request failed", call=request.endpoint, exc_info=error)
    return 500, None, "the API met an unexpected error; its log has the details"
