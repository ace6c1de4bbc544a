"""`If-None-Match: *`, with which a form for a new thing cannot replace an old one."""

from flask import request

from steadybeat.model.errors import StaleRevision

ONLY_NEW = "If-None-Match"


def must_be_new() -> bool:
    return request.headers.get(ONLY_NEW) == "*"


def name_taken(kind: str, name: str) -> StaleRevision:
    return StaleRevision(f"there is already a {kind} named {name!r}; choose another name")
