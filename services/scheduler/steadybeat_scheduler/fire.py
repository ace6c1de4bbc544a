"""Fires due jobs, and sleeps until the next instant."""

import time

from steadybeat.model.instants import SECOND, micros
from steadybeat.runtime.backend import Backend
from steadybeat.store import firing, nodes, pulse
from steadybeat.store.nodes import Node, NodeState

NOTICE_SECONDS = 0.2
"""The longest that a new or edited job goes unseen."""
_PULSE_SECONDS = 0.7
_FIRST_BATCH, _BATCH = 200, 1_000
_ALL_LOCKED_SECONDS = 0.02


class Fire:
    def __init__(self, backend: Backend, node: Node) -> None:
        self._backend = backend
        self._node = node
        self._pulsed_at = float("-inf")
        self._worked = 0.0
        self._batch = _FIRST_BATCH

    def __call__(self) -> float:
        if time.monotonic() - self._pulsed_at > _PULSE_SECONDS:
            self._pulse()
        now, due = self._backend.read(firing.next_due)
        if due is None or due > now:
            # A burst begins with a small batch, so that the workers start sooner.
            self._batch = _FIRST_BATCH
            return NOTICE_SECONDS if due is None else min(NOTICE_SECONDS, (due - now) / SECOND)
        began = time.monotonic()
        fired = self._backend.write(lambda tx: firing.fire_due(tx, self._batch))
        if fired == self._batch:
            self._worked += time.monotonic() - began
            self._batch = _BATCH
        return 0 if fired else _ALL_LOCKED_SECONDS

    def _pulse(self) -> None:
        """In this loop, so that a scheduler which is alive but not firing shows as silent."""
        worked, self._worked = micros(self._worked), 0.0
        self._backend.read(lambda tx: pulse.beat(tx, worked))
        if not self._backend.read(lambda tx: nodes.heartbeat(tx, self._node.id, NodeState.RUNNING)):
            self._backend.write(lambda tx: nodes.register(tx, self._node))
        self._pulsed_at = time.monotonic()
