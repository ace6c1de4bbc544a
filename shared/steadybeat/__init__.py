"""What job authors import. It loads neither Celery, Flask nor SQLAlchemy."""

from typing import TYPE_CHECKING

from steadybeat.context import Fail, Retry, Run, Shard, Skip, Stopped, current_run
from steadybeat.declaring import pool, step, workflow
from steadybeat.handlers import handler, job
from steadybeat.long_lived import Continue, EndedAttempt, Evidence, Park, Pause
from steadybeat.model.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    RateLimited,
    RunFailed,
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
    "Continue",
    "EndedAttempt",
    "Evidence",
    "Fail",
    "Forbidden",
    "Invalid",
    "NotFound",
    "Park",
    "Pause",
    "RateLimited",
    "Retry",
    "Run",
    "RunFailed",
    "Shard",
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
    "pool",
    "step",
    "workflow",
]
