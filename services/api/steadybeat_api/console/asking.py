"""Pages read by calling the API within the process, so roles, masking, limits to jobs and validation are the API's."""

import json
from typing import Any, NamedTuple
from urllib.parse import urlencode

from flask import current_app, g, request
from werkzeug.wrappers import Response

from steadybeat.store.queries.shown import View
from steadybeat_api.routing import API
from steadybeat_api.session import VOUCHED

ROWS = 50


class Refused(Exception):
    def __init__(self, reply: Response) -> None:
        self.reply = reply


class Listing(NamedTuple):
    rows: list[View]
    next_cursor: str | None


def ask(path: str, **query: Any) -> View:
    environ = request.environ | {
        "REQUEST_METHOD": "GET",
        "PATH_INFO": (API + path).encode().decode("latin-1"),
        "QUERY_STRING": urlencode({name: value for name, value in query.items() if value}, doseq=True),
        VOUCHED: g.caller,
    }
    reply = Response.from_app(current_app.wsgi_app, environ, buffered=True)
    if reply.status_code != 200:
        raise Refused(reply)
    answer: View = json.loads(reply.data)
    return answer


def ask_list(path: str, *filters: str, **query: Any) -> Listing:
    """`filters` name the parts of this page's query string to pass on."""
    page = ask(path, **{"limit": ROWS} | {name: request.args.getlist(name) for name in filters} | query)
    return Listing(page["items"], page["next_cursor"])
