"""One module for each kind of thing that the API serves."""

from functools import cache

from steadybeat.model.roles import VIEWER
from steadybeat_api.openapi import Document, Json
from steadybeat_api.resources import (
    backfills,
    batches,
    calendars,
    dead_letters,
    health,
    job_controls,
    job_edits,
    jobs,
    long_lived,
    metrics,
    nodes,
    operating,
    pools,
    runs,
    tokens,
)
from steadybeat_api.routing import Call, Routes

_MODULES = (
    jobs,
    job_edits,
    job_controls,
    backfills,
    runs,
    batches,
    long_lived,
    pools,
    dead_letters,
    calendars,
    nodes,
    tokens,
    operating,
    metrics,
    health,
)
ROUTES = Routes("Reference")
ROUTES.extend(route for module in _MODULES for route in module.routes)


@ROUTES.add("GET /openapi.json", VIEWER, None)
def get_openapi(call: Call) -> Json:
    """This document."""
    return _document()


@cache
def _document() -> Json:
    return Document(ROUTES).json
