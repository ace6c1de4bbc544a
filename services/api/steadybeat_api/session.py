"""A browser's session: the cookie that carries it, and the proof that a request comes from the console's pages."""

import hashlib
import hmac

from flask import request

from steadybeat.model.errors import Forbidden, Unauthenticated
from steadybeat.model.roles import Caller
from steadybeat.runtime.backend import Backend
from steadybeat.store import sessions

COOKIE, CSRF_HEADER = "steadybeat_session", "X-CSRF-Token"
VOUCHED = "steadybeat.caller"
"""In the WSGI environment, which no client can write: whom a page is asking the API for."""


def secret() -> str:
    return request.cookies.get(COOKIE, "")


def csrf_token() -> str:
    """Made from the cookie, which other sites cannot read, so that replicas need share no key."""
    return hashlib.sha256(f"csrf:{secret()}".encode(errors="replace")).hexdigest()


def check_csrf() -> None:
    if not hmac.compare_digest(request.headers.get(CSRF_HEADER, "").encode(errors="replace"), csrf_token().encode()):
        raise Forbidden(f"a session's calls need the {CSRF_HEADER} header of its pages; reload the page")


def signed_in(backend: Backend) -> Caller:
    caller = backend.read(lambda tx: sessions.authenticate(tx, secret())) if secret() else None
    if caller is None:
        raise Unauthenticated("the session has ended; sign in again")
    return caller


def api_caller(backend: Backend) -> Caller | None:
    """None if the call does not come from the console."""
    vouched: Caller | None = request.environ.get(VOUCHED)
    if vouched or not secret() or "Authorization" in request.headers:
        return vouched
    caller = signed_in(backend)
    if request.method != "GET":
        check_csrf()
    return caller
