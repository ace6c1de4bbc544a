"""The attempts that a pool child holds, as the board, Flower and the log see them."""

import os
import time
from collections.abc import Iterable
from itertools import count

import structlog

from steadybeat.handlers import Handler
from steadybeat.model.endings import Outcome
from steadybeat.model.runs import QueuedRun
from steadybeat.runtime.broker import AttemptEvents
from steadybeat_executor.attempt import Attempt, Wake
from steadybeat_executor.board import Slot
from steadybeat_executor.spans import attempt_class

_FLOWER_STATES = {Outcome.LOST: "failed", Outcome.INTERRUPTED: "retrying", Outcome.STEPPED: "succeeded"}
_WENT_WELL = (Outcome.SUCCEEDED, Outcome.STEPPED)
_MOST_LOGGED_SINGLY = 20
log = structlog.get_logger()


class Roster:
    def __init__(
        self, slot: Slot, handlers: dict[str, Handler], worker: str, events: AttemptEvents, wake: Wake
    ) -> None:
        self._wake = wake
        self._slot, self._handlers, self._worker, self._events = slot, handlers, worker, events
        self._free = slot.entries[::-1]
        # Not from `random`, which a handler may seed.
        self._tokens = count(1 + (int.from_bytes(os.urandom(8)) >> 2))
        self._new = attempt_class()
        self._successes = 0
        self.held: dict[int, Attempt] = {}

    def take(self, run: QueuedRun) -> Attempt:
        entry = self._free.pop()
        if entry.index >= self._slot.width:
            self._slot.width = entry.index + 1
        token = next(self._tokens)
        attempt = self.held[token] = self._new(run, self._handlers[run.handler], entry, token, self._worker, self._wake)
        return attempt

    def started(self, attempt: Attempt) -> None:
        run = attempt.run
        self._events.started(f"{run.id}.{run.attempt + 1}", run.handler, run.job, run.id, time.time_ns() // 1000)

    def stored(self, attempts: Iterable[Attempt]) -> None:
        for attempt in attempts:
            run, ending = attempt.run, attempt.ending
            seconds = (ending.duration or 0) / 1e6
            state = _FLOWER_STATES.get(ending.outcome, ending.outcome)
            self._events.finished(f"{run.id}.{run.attempt + 1}", state, seconds, ending.summary)
            self._successes += (went_well := ending.outcome in _WENT_WELL)
            if not went_well or self._successes <= _MOST_LOGGED_SINGLY:
                _log_end(attempt, seconds)
            self.drop(attempt)

    def drop(self, attempt: Attempt) -> None:
        attempt.entry.token = 0
        self._free.append(attempt.entry)
        del self.held[attempt.token]

    def log_burst(self) -> int:
        """In a burst, one line stands for many successes. Returns how many there were since the last call."""
        successes, self._successes = self._successes, 0
        if successes > _MOST_LOGGED_SINGLY:
            log.info("more runs succeeded", runs=successes - _MOST_LOGGED_SINGLY)
        return successes


def _log_end(attempt: Attempt, seconds: float) -> None:
    run, ending = attempt.run, attempt.ending
    facts = {"run": run.id, "attempt": run.attempt + 1, "seconds": round(seconds, 3), "trace_id": run.trace_id}
    write = log.warning if ending.outcome in (Outcome.FAILED, Outcome.LOST) else log.info
    write(f"{run.job or run.handler} {ending.outcome}" + (f": {ending.summary}" if ending.summary else ""), **facts)
