"""Finds what is wrong, and decides what is said about it."""

import time
from collections.abc import Sequence
from functools import partial

from steadybeat.model.alerts.kinds import Timing
from steadybeat.model.instants import SECOND
from steadybeat.runtime.backend import Backend
from steadybeat.store.alerts import deadlines, outbox, queues, receivers, review, skips
from steadybeat_scheduler.alerts.receivers import Receiver

_BREATH_SECONDS = 0.05


def poll_seconds(timing: Timing) -> float:
    return min(3, max(_BREATH_SECONDS, timing.spacing / 15 / SECOND))


class Watch:
    def __init__(self, backend: Backend, own: Sequence[Receiver], timing: Timing) -> None:
        self._write = backend.database.write
        self._labels = {receiver.name: receiver.labels for receiver in own}
        self._timing = timing
        self._steps = (
            outbox.collect,
            skips.survey,
            deadlines.survey,
            queues.survey,
            partial(review.review, timing=timing),
        )
        self._renewed_at = float("-inf")

    def __call__(self) -> float:
        if time.monotonic() - self._renewed_at > receivers.RENEW_SECONDS:
            self._write(lambda tx: receivers.register(tx, self._labels))
            self._write(receivers.forget_unused)
            self._renewed_at = time.monotonic()
        more = [self._write(step) for step in self._steps]
        return _BREATH_SECONDS if any(more) else poll_seconds(self._timing)
