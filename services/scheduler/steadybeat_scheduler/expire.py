"""Gives up attempts whose worker stayed silent for their whole lease."""

import time

import structlog

from steadybeat.model.instants import SECOND, micros
from steadybeat.runtime.backend import Backend
from steadybeat.store import leases

_BATCH = 1_000
_EVERY_SECONDS = 0.5
_LONGEST_GAP_SECONDS = 3
log = structlog.get_logger()


class Contact:
    """How long this process has reached the database without a break, a freeze or a jump of its clock."""

    def __init__(self) -> None:
        self._since = self._seen_at = float("-inf")
        self._database_time = 0

    def note(self, database_time: int, monotonic: float) -> int:
        gap = monotonic - self._seen_at
        if gap > _LONGEST_GAP_SECONDS or abs((database_time - self._database_time) / SECOND - gap) > 1:
            self._since = monotonic
        self._seen_at, self._database_time = monotonic, database_time
        return micros(monotonic - self._since)

    def lose(self) -> None:
        self._seen_at = float("-inf")


class Expire:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._contact = Contact()
        self._after_id = 0

    def __call__(self) -> float:
        try:
            now = self._backend.read(lambda tx: tx.now)
            scope = (self._contact.note(now, time.monotonic()), self._after_id, _BATCH)
            endings, self._after_id = self._backend.read(lambda tx: leases.ended(tx, *scope))
            if endings and (count := self._backend.write(lambda tx: leases.expire(tx, *scope))):
                log.warning("gave up the attempts of a silent worker", attempts=count)
        except Exception:
            self._contact.lose()
            raise
        return 0 if self._after_id else _EVERY_SECONDS
