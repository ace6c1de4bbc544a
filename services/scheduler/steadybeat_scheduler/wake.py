"""Ends waits whose time has come, and settles what others left unsettled."""

from steadybeat.model.instants import SECOND
from steadybeat.runtime.backend import Backend
from steadybeat.store import admission, pools, settling

_BATCH = 1_000
_IDLE_SECONDS, _ACTIVE_SECONDS, _LOCKED_SECONDS = 0.2, 0.05, 0.005


class Wake:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._unsettled: int | None = None

    def __call__(self) -> float:
        write = self._backend.write
        now, admit_at, expire_at, refill_at, unsettled = self._backend.read(admission.upcoming)
        # A run is its worker's to settle, unless it is still there at the second look.
        abandoned, self._unsettled = unsettled is not None and unsettled == self._unsettled, unsettled
        if expire_at is not None and expire_at <= now:
            write(lambda tx: admission.expire_due(tx, _BATCH))
        if refill_at is not None and refill_at <= now:
            write(lambda tx: pools.wake_due(tx, 50))
        admitted = admit_at is not None and admit_at <= now and write(lambda tx: admission.admit_due(tx, _BATCH))
        # Last, so that a run which cannot be settled holds up no wait.
        if (abandoned and write(settling.settle_any) == settling.BATCH) or admitted:
            return 0
        longest = _IDLE_SECONDS if unsettled is None and refill_at is None else _ACTIVE_SECONDS
        waits = [(at - now) / SECOND for at in (admit_at, expire_at, refill_at) if at is not None]
        return min([longest, *(wait if wait > 0 else _LOCKED_SECONDS for wait in waits)])
