"""Runs that have the process to themselves, one after another."""

import os
import signal
import threading
import time
from collections.abc import Sequence
from contextvars import copy_context
from types import CoroutineType
from typing import Any

from steadybeat.context import Stopped
from steadybeat.model.runs import QueuedRun
from steadybeat_executor import processes
from steadybeat_executor.attempt import Attempt
from steadybeat_executor.board import Board, Slot
from steadybeat_executor.capture import Capture
from steadybeat_executor.coroutines import Coroutines
from steadybeat_executor.ledger import Ledger
from steadybeat_executor.roster import Roster

_SPIN_SECONDS = 0.05


class InTurn:
    def __init__(
        self,
        board: Board,
        slot: Slot,
        roster: Roster,
        ledger: Ledger,
        capture: Capture,
        coroutines: Coroutines,
        worker: str,
    ) -> None:
        self._board, self._slot, self._roster, self._ledger = board, slot, roster, ledger
        self._capture, self._coroutines, self._worker = capture, coroutines, worker
        self._pid = os.getpid()
        self._interruptible: Attempt | None = None
        self._known_threads: set[threading.Thread] = set()

    def run(self, runs: Sequence[QueuedRun]) -> None:
        self._known_threads = set(threading.enumerate())
        ended = None
        for started, run in enumerate(runs, 1):
            if self._board.draining_since or not self._slot.advance_pack(started):
                break
            attempt = self._roster.take(run)
            claimed = self._ledger.turn(ended, attempt)
            if ended:
                self._roster.stored([ended])
            if claimed and attempt.gated:
                claimed = self._ledger.confirm(attempt)
            if claimed:
                self._execute(attempt)
            else:
                self._roster.drop(attempt)
            ended = attempt if claimed else None
        if ended:
            self._ledger.turn(ended, None)
            self._roster.stored([ended])
        self._ledger.settle()

    def on_stop_signal(self) -> None:
        if self._interruptible and self._interruptible.take_stop():
            raise Stopped

    def _execute(self, attempt: Attempt) -> None:
        self._roster.started(attempt)
        self._capture.alone = attempt
        context = copy_context()
        result: Any = None
        error = None
        try:
            try:
                self._interruptible = attempt
                attempt.begin()
                result = context.run(attempt.call)
            finally:
                self._interruptible = None
        except BaseException as raised:
            error = raised
        if os.getpid() != self._pid:  # The handler forked and its copy returned.
            os._exit(0 if error is None else 1)
        if type(result) is CoroutineType:
            result, error = context.run(self._await, attempt, result)
        if attempt.stop:
            self._outlast_leftovers()
        attempt.end(result, error)
        self._capture.close_alone(attempt)

    def _await(self, attempt: Attempt, coroutine: Any) -> tuple[object, BaseException | None]:
        finished: list[tuple[object, BaseException | None]] = []
        self._coroutines.start(attempt, lambda: coroutine, lambda *ending: finished.append(ending))
        while not finished:
            self._coroutines.spin(_SPIN_SECONDS)
        return finished[0]

    def _outlast_leftovers(self) -> None:
        """A stopped attempt is over when its processes and threads are. After the grace, the watchdog kills them."""
        asked: set[int] = {self._pid}
        while True:
            others = [process for process in processes.family(self._worker, self._pid) if process.pid != self._pid]
            if not others and self._known_threads.issuperset(threading.enumerate()):
                return
            processes.signal_all([process for process in others if process.pid not in asked], signal.SIGTERM)
            asked.update(process.pid for process in others)
            time.sleep(_SPIN_SECONDS)
