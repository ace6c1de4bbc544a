"""Celery forks pool children from the main process, whose threads use the database meanwhile."""

import os
import threading
from collections.abc import Callable

from steadybeat.store.database import Database


class ForkGuard:
    """Forks only between passes and with no connection open. A SQLite connection that crosses a fork corrupts the
    child's locking, and a network library may be holding a lock that nobody in the child would release."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._pid = os.getpid()
        self._locks: list[threading.Lock] = []
        os.register_at_fork(before=self._before, after_in_parent=self._after)

    def guard(self, one_pass: Callable[[], float]) -> Callable[[], float]:
        lock = threading.Lock()
        self._locks.append(lock)

        def guarded() -> float:
            with lock:
                return one_pass()

        return guarded

    def _before(self) -> None:
        if os.getpid() == self._pid:
            # The first pass to be guarded is the heartbeat, which must not wait while a slower one ends.
            for lock in reversed(self._locks):
                lock.acquire()
            self._database.close()

    def _after(self) -> None:
        if os.getpid() == self._pid:
            for lock in self._locks:
                lock.release()
