"""Queues a crowd of submitted runs in the seconds before their common instant, and publishes them on it.

At the instant, the database then has only their claims to do. If this scheduler dies in between, the messages count
as lost and another publishes them.
"""

import time
from functools import partial

from steadybeat.model.instants import SECOND
from steadybeat.runtime.backend import Backend
from steadybeat.store import admission
from steadybeat.store.transaction import Tx

_CROWD, _BATCH = 500, 2_500
_LEAD, _TOO_LATE = 3 * SECOND, SECOND // 4
_EVERY_SECONDS = 1.0


class Crowds:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def __call__(self) -> float:
        instant = self._backend.read(lambda tx: admission.crowded_instant(tx, _TOO_LATE, _LEAD, _CROWD))
        if instant is None:
            return _EVERY_SECONDS
        queued: list[Tx] = []
        while self._remaining(instant) > _TOO_LATE:
            tx = self._backend.database.write(partial(_queue, instant))
            if not tx.queued:
                break
            queued.append(tx)
        while queued and 0 < (remaining := self._remaining(instant)) <= _LEAD:
            time.sleep(remaining / SECOND)
        if self._remaining(instant) <= 0:  # Unless the clock was set back.
            for tx in queued:
                self._backend.publish_queued(tx)
        return 0 if queued else _EVERY_SECONDS

    def _remaining(self, instant: int) -> int:
        return instant - self._backend.read(lambda tx: tx.now)


def _queue(instant: int, tx: Tx) -> Tx:
    admission.queue_for(tx, instant, _BATCH)
    return tx
