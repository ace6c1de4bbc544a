"""What job authors import. It loads neither Celery, Flask nor SQLAlchemy."""

from typing import TYPE_CHECKING

from steadybeat.context import Fail, Retry, Run, Skip, Stopped, current_run
from steadybeat.handlers import handler, job
from steadybeat.model.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    StaleRevision,
    SteadybeatError,
    StillRunning,
    Unauthenticated,
    Unavailable,
)

if TYPE_CHECKING:
    from steadybeat.client import Client
else:

    def __getattr__(name):
        if name != "Client":
            raise AttributeError(f"module 'steadybeat' has no attribute {name!r}")
        from steadybeat.client import Client

        return Client


__all__ = [
    "Client",
    "Conflict",
    "Fail",
    "Forbidden",
    "Invalid",
    "NotFound",
    "Retry",
    "Run",
    "Skip",
    "StaleRevision",
    "SteadybeatError",
    "StillRunning",
    "Stopped",
    "Unauthenticated",
    "Unavailable",
    "current_run",
    "handler",
    "job",
]
