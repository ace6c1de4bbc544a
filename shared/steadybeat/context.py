"""What a handler can know about its run, and how it can end it."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from steadybeat.model import data, limits
from steadybeat.model.instants import rfc3339, to_datetime
from steadybeat.model.runs import QueuedRun
from steadybeat.model.states import DEAD, State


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
    """There was nothing to do. The run ends as skipped. In a workflow, so do the steps that need its success."""


class Stopped(BaseException):
    """Raised inside a `def` handler on a timeout or a cancel. Clean up and let it pass; the kill comes next."""


class Shard(NamedTuple):
    number: int
    """From 0."""
    total: int


@dataclass(slots=True)
class Run:
    """The run whose handler is executing."""

    _stored: QueuedRun
    _report: Callable[[dict[str, Any]], None] = field(repr=False)
    _wake: Callable[[dict[str, Any]], list[int]] = field(repr=False)

    @property
    def id(self) -> int:
        return self._stored.id

    @property
    def attempt(self) -> int:
        """From 1, counting on through retries and reruns."""
        return self._stored.attempt + 1

    @property
    def job(self) -> str | None:
        return self._stored.job or self._facts.get("job")

    @property
    def parent_id(self) -> int | None:
        return self._stored.parent_id

    @property
    def shard(self) -> Shard:
        """Which part of the work is this run's. A run that is not sharded is shard 0 of 1."""
        return Shard(*self._facts.get("shard", (0, 1)))

    @property
    def results(self) -> dict[str, Any]:
        """By name, the results of the steps that this one needs. A compensation gets that of its step."""
        succeeded = (end for end in self._stored.inputs or () if end.state == State.SUCCEEDED)
        texts = {end.name: end.result or "null" for end in succeeded}
        return {name: data.load(text) for name, text in texts.items() if not text.startswith(data.UNSTORABLE_PREFIX)}

    @property
    def errors(self) -> dict[str, str]:
        """By name, why steps that this one needs failed or were cancelled."""
        inputs = self._stored.inputs or ()
        return {end.name: end.detail or end.state for end in inputs if end.state in (*DEAD, State.CANCELLED)}

    @property
    def state(self) -> Any:
        """A fresh copy of what the last step left, or None in the first."""
        return data.load(self._stored.continuation or "null")

    @property
    def step(self) -> int:
        """From 1. A step that is redone keeps its number."""
        return (self._stored.steps_done or 0) + 1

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
        facts = self._facts
        key = f"{stored.trace_id}-{stored.id}"
        if "instant" in facts:  # A backfill stands in for the scheduled run, so it has that run's key.
            key = f"{self.job}@{rfc3339(facts['instant'])}" + ("" if stored.job else f"/{stored.key}")
        return f"{key}/redo-{facts['undone']}" if "undone" in facts else key

    @property
    def _facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = data.load(self._stored.context or "{}")
        return facts

    def progress(self, done: float | str, total: float | None = None, message: str | None = None) -> None:
        """Show `progress(3, 10)`, `progress(0.3)` or `progress("loading")` on the run. Call it as often as you like."""
        report = {"done": None, "total": total, "message": done} if isinstance(done, str) else None
        report = report or {"done": done, "total": total, "message": message}
        data.dump(report, limits.ARGS_BYTES)  # Raises here, in the handler, if it cannot be stored.
        self._report(report)

    def wake(
        self, ids: Sequence[int] = (), *, jobs: Sequence[str] = (), keys: Sequence[str] = (), parent: int | None = None
    ) -> list[int]:
        """Like `Client.wake`, through the worker's own connection. It takes effect at once."""
        return self._wake({"ids": ids, "jobs": jobs, "keys": keys, "parent": parent})


CURRENT: ContextVar[Run] = ContextVar("steadybeat_run")


def current_run() -> Run:
    try:
        return CURRENT.get()
    except LookupError:
        raise RuntimeError(
            "current_run() works only inside a handler that Steadybeat runs; in a thread, pass the run in"
        ) from None
