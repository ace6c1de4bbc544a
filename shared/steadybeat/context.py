"""What a handler can know about its run, and how it can end it."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from steadybeat.model import data, limits
from steadybeat.model.instants import rfc3339, to_datetime
from steadybeat.model.runs import QueuedRun


class Retry(Exception):
    """Try again, after `after` seconds or the job's back-off. It spends a retry, so it needs `idempotent`."""

    def __init__(self, message: str = "", after: float | timedelta | None = None) -> None:
        super().__init__(message)
        self.after = after.total_seconds() if isinstance(after, timedelta) else after
        if self.after is not None and not 0 <= self.after <= limits.DURATION_SECONDS:
            raise ValueError(f"Retry(after={after!r}) must be from 0 to {limits.DURATION_SECONDS:,} seconds")


class Fail(Exception):
    """Fail now, without the retries that are left."""


class Skip(Exception):
    """There was nothing to do. The run ends as skipped."""


class Stopped(BaseException):
    """Raised inside a `def` handler on a timeout or a cancel. Clean up and let it pass; the kill comes next."""


@dataclass(slots=True)
class Run:
    """The run whose handler is executing."""

    _stored: QueuedRun
    _report: Callable[[dict[str, Any]], None] = field(repr=False)

    @property
    def id(self) -> int:
        return self._stored.id

    @property
    def attempt(self) -> int:
        """From 1, counting on through retries and reruns."""
        return self._stored.attempt + 1

    @property
    def job(self) -> str | None:
        return self._stored.job

    @property
    def key(self) -> str | None:
        """Its name within its parent, or the key it was submitted with."""
        return self._stored.key

    @property
    def scheduled_for(self) -> datetime:
        """The planned instant, in UTC. It is the same however late the start, and on every attempt."""
        return to_datetime(self._stored.scheduled_for)

    @property
    def trace_id(self) -> str:
        return self._stored.trace_id

    @property
    def idempotency_key(self) -> str:
        """The same on every attempt and rerun, and different for every other run."""
        stored = self._stored
        if stored.instant is not None:
            return f"{stored.job}@{rfc3339(stored.instant)}"
        return f"{stored.trace_id}-{stored.id}"

    def progress(self, done: float | str, total: float | None = None, message: str | None = None) -> None:
        """Show `progress(3, 10)`, `progress(0.3)` or `progress("loading")` on the run. Call it as often as you like."""
        report = {"done": None, "total": total, "message": done} if isinstance(done, str) else None
        report = report or {"done": done, "total": total, "message": message}
        data.dump(report, limits.ARGS_BYTES)  # Raises here, in the handler, if it cannot be stored.
        self._report(report)


CURRENT: ContextVar[Run] = ContextVar("steadybeat_run")


def current_run() -> Run:
    try:
        return CURRENT.get()
    except LookupError:
        raise RuntimeError(
            "current_run() works only inside a handler that Steadybeat runs; in a thread, pass the run in"
        ) from None
