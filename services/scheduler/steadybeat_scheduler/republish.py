"""Publishes queued runs again once their message is certainly gone. Age alone would multiply a backlog."""

from collections import deque
from functools import partial

import structlog

from steadybeat.model import data
from steadybeat.model.instants import SECOND
from steadybeat.runtime.backend import Backend
from steadybeat.store import messages, nodes

_BATCH = 5_000
_EVERY_SECONDS = 1.0
_PUBLISH_TIME = SECOND
"""A run is stamped just before its message is sent, so messages can pass each other by this much."""
_CLAIM_TIME = 2 * SECOND
"""By then a message that left the broker has been claimed or handed back."""
log = structlog.get_logger()

Marks = dict[tuple[str, int], int]


class Republish:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._seen: deque[tuple[int, Marks]] = deque()
        self._passed: Marks = {}

    def __call__(self) -> float:
        now, lanes = self._backend.read(lambda tx: (tx.now, messages.lanes(tx)))
        if self._seen and self._seen[-1][0] > now:  # The clock was set back.
            self._seen.clear()
            self._passed = {}
        while self._seen and self._seen[0][0] <= now - _CLAIM_TIME:
            for lane, mark in self._seen.popleft()[1].items():
                self._passed[lane] = max(mark, self._passed.get(lane, 0))
        self._passed = {lane: mark for lane, mark in self._passed.items() if lane in lanes}
        waiting = [lane for lane, oldest in lanes.items() if not 0 <= now - oldest < _PUBLISH_TIME]
        if waiting:
            self._seen.append((now, self._marks(waiting, now)))
        most = 0
        for (queue, priority), mark in self._passed.items():
            if lanes[queue, priority] < (before := mark - _PUBLISH_TIME):
                lost = partial(messages.republish_older, queue=queue, priority=priority, before=before, limit=_BATCH)
                if count := self._backend.write(lost):
                    log.warning("published runs again whose message was lost", queue=queue, runs=count)
                    most = max(most, count)
        return 0 if most == _BATCH else _EVERY_SECONDS

    def _marks(self, lanes: list[tuple[str, int]], now: int) -> Marks:
        """For each lane, a time before which no message is still in the broker."""
        empty = {queue for queue in {queue for queue, _ in lanes} if self._backend.broker.depth(queue) == 0}
        marks = {lane: now for lane in lanes if lane[0] in empty}
        for report in self._backend.read(nodes.received):
            for queue, priority, published_at in data.load(report):
                if published_at <= now:
                    marks[queue, priority] = max(published_at, marks.get((queue, priority), 0))
        return marks
