"""Trading a token for a session, and ending one."""

from flask import Response, request

from steadybeat.model.errors import Unauthenticated
from steadybeat.model.fields import Strict, Text
from steadybeat.store import sessions, tokens
from steadybeat_api import session, wire
from steadybeat_api.console.frame import backend, console, read, render
from steadybeat_api.console.language import translate as _

_BODY_BYTES = 4_096


class Credentials(Strict):
    token = Text(required=True)


@console.get("/sign-in")
def sign_in_page() -> str:
    return render("sign_in.html")


@console.post("/sign-in")
def sign_in() -> Response:
    """Only JSON is read, which no other site's form or script can send here."""
    token = Credentials().checked(wire.read_body(_BODY_BYTES))["token"].strip()
    if read(lambda tx: tokens.authenticate(tx, token)) is None:
        raise Unauthenticated(_("That token is unknown, revoked or expired."))
    response = wire.respond(None, 204)
    response.set_cookie(
        session.COOKIE,
        backend().write(lambda tx: sessions.begin(tx, token)),
        sessions.LIFE_SECONDS,
        # Behind a proxy that ends TLS, only the browser knows the scheme.
        secure=request.is_secure or (request.origin or "").startswith("https:"),
        httponly=True,
        samesite="Lax",
    )
    return response


@console.post("/sign-out")
def sign_out() -> Response:
    session.check_csrf()
    backend().write(lambda tx: sessions.end(tx, session.secret()))
    response = wire.respond(None, 204)
    response.delete_cookie(session.COOKIE)
    return response
