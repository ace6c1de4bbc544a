"""One execution of a run, inside a pool child."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

from steadybeat import verdicts
from steadybeat.context import CURRENT, Run
from steadybeat.handlers import Handler
from steadybeat.model import data
from steadybeat.model.endings import Ending
from steadybeat.model.policy import load_policy
from steadybeat.model.runs import QueuedRun
from steadybeat.model.secret_references import MARK as SECRET
from steadybeat.store.transaction import Values
from steadybeat_executor import secret_values, stops
from steadybeat_executor.board import Entry, Stop
from steadybeat_executor.secret_values import sanitiser_for
from steadybeat_executor.transcript import Transcript

Wake = Callable[[dict[str, Any]], list[int]]
ATTEMPT: ContextVar["Attempt | None"] = ContextVar("steadybeat_attempt", default=None)


@lru_cache(maxsize=1024)
def _limits(policy_text: str) -> tuple[int, int, int, bool, bool]:
    policy = load_policy(policy_text)
    timeout, lease, grace = (
        int((seconds or 0) * 1e9) for seconds in (policy.timeout, policy.lease_seconds, policy.stop_grace)
    )
    return timeout, lease, grace, policy.exclusive, policy.under_lock


class Attempt:
    __slots__ = ("_began", "claim", "ending", "entry", "gated", "handler", "run", "stop", "token", "transcript", "wake")
    ending: Ending

    def __init__(self, run: QueuedRun, handler: Handler, entry: Entry, token: int, worker: str, wake: Wake) -> None:
        self.run, self.handler, self.entry, self.token, self.wake = run, handler, entry, token, wake
        self.transcript: Transcript | None = None
        self.stop: Stop | None = None
        """Set once the handler has been told to stop."""
        timeout, lease, grace, exclusive, under_lock = _limits(run.policy)
        self.gated = exclusive or under_lock or bool(run.pool or run.ordering_key)
        self.claim: Values = {"claim_id": run.id, "claim_token": token, "attempt": run.attempt, "worker": worker}
        if exclusive:
            self.claim["overlap_lock"] = run.job
        entry.fill(token, run.id, run.attempt + 1, timeout, lease if self.gated else 0, grace)

    def begin(self) -> None:
        self._began = self.entry.live_since = time.monotonic_ns()

    def call(self) -> Any:
        """In a context of the attempt's own."""
        ATTEMPT.set(self)
        CURRENT.set(Run(self.run, self._report, self.wake))
        function: Callable[..., Any] = self.handler.function
        given = data.load(self.run.args)
        args, kwargs = data.call_arguments(secret_values.resolve(given) if SECRET in self.run.args else given)
        return function(*args, **kwargs)

    def take_stop(self) -> bool:
        """Whether the handler is now to be told to stop. It is told once."""
        if self.stop is not None or (stop := self.entry.ordered_stop) is None:
            return False
        self.stop, self.entry.stop_delivered = stop, self.token
        return True

    def end(self, result: object, error: BaseException | None) -> None:
        duration = (time.monotonic_ns() - self._began) // 1000
        self.entry.live_since = 0
        if self.stop is not None:
            self.ending = stops.ending(self.entry, self.stop)
            if error is not None:
                heading = f"{self.ending.summary}\n"
                self.ending.error = verdicts.trace(error, sanitiser_for(self.run.args), heading)
        else:
            self.ending = verdicts.ending(self.run, self.handler, self.token, result, error, sanitiser_for)
        if result is not None and SECRET in self.run.args:
            secret_values.mask_what_it_returned(self.ending)
        self.ending.duration = duration

    def open_transcript(self) -> Transcript:
        if self.transcript is None:
            sanitiser = sanitiser_for(self.run.args)
            self.transcript = Transcript(self.run.id, self.run.attempt + 1, self.token, sanitiser)
        return self.transcript

    def _report(self, progress: dict[str, Any]) -> None:
        self.open_transcript().progress = progress
