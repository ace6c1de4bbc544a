"""What a stepped handler returns to go on, and what a release check is given and answers."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from steadybeat.model import limits


@dataclass(slots=True)
class NextStep:
    state: Any
    """JSON data. The next step reads it as `current_run().state`."""


@dataclass(slots=True, init=False)
class Continue(NextStep):
    """Take another step, behind the runs that are waiting, and not before `after` seconds.

    `pool` is the pool of that step. It defaults to the one that the run was created with.
    """

    pool: str | None
    after: float

    def __init__(self, state: Any = None, *, pool: str | None = None, after: float | timedelta = 0) -> None:
        self.state, self.pool, self.after = state, pool, _seconds("Continue(after=...)", after)


@dataclass(slots=True, init=False)
class Park(NextStep):
    """Take another step when woken, or else at `until`: a time, or a wait. `pool` is as for `Continue`."""

    pool: str | None
    until: datetime | float | None

    def __init__(
        self, state: Any = None, *, pool: str | None = None, until: datetime | timedelta | float | None = None
    ) -> None:
        self.state, self.pool = state, pool
        if isinstance(until, datetime) and until.utcoffset() is None:
            raise ValueError(f"Park(until={until.isoformat()}) has no time zone; give it one, such as datetime.UTC")
        self.until = until if until is None or isinstance(until, datetime) else _seconds("Park(until=...)", until)


@dataclass(slots=True, init=False)
class Pause(NextStep):
    """Take another step, in the same pool, when a person resumes the run. `reason` tells them what to decide."""

    reason: str

    def __init__(self, state: Any, reason: str) -> None:
        self.state, self.reason = state, str(reason)


class EndedAttempt(NamedTuple):
    """The attempt that a release check is asked about."""

    run_id: int
    attempt: int
    args: Any


class Evidence(NamedTuple):
    """A release check's answer. A bare True, False or None also does."""

    released: bool | None
    """False while something is still in use, and None if the check cannot tell."""
    detail: str = ""


def _seconds(name: str, wait: float | timedelta) -> float:
    seconds = wait.total_seconds() if isinstance(wait, timedelta) else wait
    if not isinstance(seconds, int | float) or not 0 <= seconds <= limits.DURATION_SECONDS:
        raise ValueError(f"{name} must be from 0 to {limits.DURATION_SECONDS:,} seconds, not {wait!r}")
    return seconds
