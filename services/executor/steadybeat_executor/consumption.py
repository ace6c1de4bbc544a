"""Signs that Celery is at work, for the liveness check. Time without a broker, and a drain, count as work."""

import time
from collections.abc import Sequence

from celery import signals

from steadybeat.model.errors import Unavailable
from steadybeat.runtime.broker import Broker
from steadybeat_executor.board import Board

_EVERY_SECONDS = 1.0


class Consumption:
    def __init__(self, broker: Broker, board: Board, queues: Sequence[str]) -> None:
        self._broker, self._board, self._queues = broker, board, queues
        self.turned_at = time.monotonic_ns()
        """When Celery's loop last ran its timers."""
        self.fed_at = self.turned_at
        """When it last took a message, or had none to take, or no slot for one."""
        signals.heartbeat_sent.connect(self._note_turn, weak=False)
        signals.task_received.connect(self._note_message, weak=False)

    def __call__(self) -> float:
        try:
            waiting = any(self._broker.depth(queue) for queue in self._queues)
            excused = bool(self._board.draining_since)
        except Unavailable:
            waiting, excused = False, True
        if excused:
            self._note_turn()
        if excused or not waiting or all(slot.busy for slot in self._board.slots):
            self._note_message()
        return _EVERY_SECONDS

    def _note_turn(self, **_: object) -> None:
        self.turned_at = time.monotonic_ns()

    def _note_message(self, **_: object) -> None:
        self.fed_at = time.monotonic_ns()
