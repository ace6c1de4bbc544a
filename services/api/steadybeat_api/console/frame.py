"""What every page shares: the session, the security headers, and how a failure is shown."""

import os
import time
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import urlencode

from flask import Blueprint, current_app, g, make_response, redirect, render_template, request
from jinja2 import StrictUndefined
from werkzeug.wrappers import Response

from steadybeat.model.errors import Unauthenticated
from steadybeat.runtime.backend import Backend
from steadybeat.store.transaction import Tx
from steadybeat_api import problems, session
from steadybeat_api.console import assets, language
from steadybeat_api.console.asking import Refused

T = TypeVar("T")
BACKEND = "steadybeat.backend"
JINJA_OPTIONS = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

console = Blueprint("console", __name__, template_folder="templates")
private = Blueprint("private", __name__)
console.register_blueprint(private)
console.add_url_rule("/static/<version>/<name>", "asset", assets.serve)


def backend() -> Backend:
    found: Backend = current_app.extensions[BACKEND]
    return found


def read(work: Callable[[Tx], T]) -> T:
    """For what the API does not serve. Ask the API first for the thing it belongs to, which checks the right to it."""
    return backend().read(work)


def render(template: str, **values: Any) -> str:
    shared = {
        "me": g.get("caller"),
        "now": g.get("now") or time.time_ns() // 1000,
        "asset": assets.address,
        "csrf_token": session.csrf_token(),
        "language": language.chosen(),
        "theme": request.cookies.get("steadybeat_theme", "auto"),
        "flower_url": os.environ.get("STEADYBEAT_FLOWER_URL"),
    }
    return render_template(template, **shared, **values)


def link(**changes: object) -> str:
    """This page with other filters, from its start."""
    kept = request.args.to_dict(flat=False) | {"cursor": None} | changes
    return request.path + "?" + urlencode({name: value for name, value in kept.items() if value}, doseq=True)


@private.before_request
def _require_session() -> None:
    g.caller = session.signed_in(backend())
    g.now = read(lambda tx: tx.now)


@console.after_request
def _secure(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


@console.errorhandler(Exception)
@console.errorhandler(404)
def _show_failure(error: Exception) -> Response:
    if request.method not in ("GET", "HEAD"):
        return problems.respond(error)
    if isinstance(error, Unauthenticated):
        return redirect("/sign-in?" + urlencode({"next": request.full_path.rstrip("?")}))
    reply = error.reply if isinstance(error, Refused) else problems.respond(error)
    page = render("failure.html", status=reply.status_code, message=reply.get_json()["error"]["message"])
    return make_response(page, reply.status_code)


def no_such_page(error: Exception) -> Response:
    if request.path.startswith("/api/") or request.accept_mimetypes.best != "text/html":
        return problems.respond(error)
    return _secure(make_response(render("failure.html", status=404, message=None), 404))
