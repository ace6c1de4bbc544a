"""Idempotent, ungated coroutines, sharing one event loop. They are claimed, and their outcomes stored, in groups."""

from collections.abc import Callable, Sequence
from functools import partial

from steadybeat.model.runs import QueuedRun
from steadybeat_executor.attempt import Attempt
from steadybeat_executor.board import Board, Slot
from steadybeat_executor.coroutines import Coroutines
from steadybeat_executor.ledger import Ledger
from steadybeat_executor.roster import Roster

_SPIN_SECONDS = 0.01
More = Callable[[], Sequence[QueuedRun]]


class Together:
    def __init__(
        self, board: Board, slot: Slot, roster: Roster, ledger: Ledger, coroutines: Coroutines, limit: int
    ) -> None:
        self._board, self._slot, self._roster, self._ledger = board, slot, roster, ledger
        self._coroutines, self._limit = coroutines, limit
        self._ended: list[Attempt] = []

    def run(self, runs: Sequence[QueuedRun], more: More) -> None:
        """While coroutines wait, `more` offers the runs of another pack, or none."""
        started = 0
        while True:
            room = self._limit - len(self._roster.held)
            if self._board.draining_since:
                started = len(runs)
            elif room and started == len(runs) and self._coroutines.running:
                runs, started = more(), 0
            if room and started < len(runs):
                group = runs[started : started + room]
                if self._slot.advance_pack(started + len(group)):
                    self._start(group)
                    started += len(group)
                else:
                    started = len(runs)
            if self._coroutines.running:
                self._coroutines.spin(_SPIN_SECONDS)
            while self._ended:
                ended, self._ended = self._ended, []
                self._ledger.store(ended)
                self._roster.stored(ended)
            if not self._coroutines.running and started == len(runs):
                return

    def _start(self, runs: Sequence[QueuedRun]) -> None:
        attempts = [self._roster.take(run) for run in runs]
        claimed = self._ledger.claim_all(attempts)
        for attempt in attempts:
            if attempt.run.id in claimed:
                self._roster.started(attempt)
                attempt.begin()
                self._coroutines.start(attempt, attempt.call, partial(self._finish, attempt))
            else:
                self._roster.drop(attempt)

    def _finish(self, attempt: Attempt, result: object, error: BaseException | None) -> None:
        attempt.end(result, error)
        self._ended.append(attempt)
