"""One module for each kind of thing that the API serves."""

from functools import cache

from steadybeat.model.roles import VIEWER
from steadybeat_api.openapi import Document, Json
from steadybeat_api.resources import (
    calendars,
    dead_letters,
    health,
    job_controls,
    job_edits,
    jobs,
    nodes,
    runs,
    tokens,
)
from steadybeat_api.routing import Call, Routes

_MODULES = (jobs, job_edits, job_controls, runs, dead_letters, calendars, nodes, tokens, health)
ROUTES = Routes("Reference")
ROUTES.extend(route for module in _MODULES for route in module.routes)


@ROUTES.add("GET /openapi.json", VIEWER, None)
def get_openapi(call: Call) -> Json:
    """This document."""
    return _document()


@cache
def _document() -> Json:
    return Document(ROUTES).json
