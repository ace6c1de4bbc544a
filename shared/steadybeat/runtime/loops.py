"""The one loop shape: a pass does a bounded piece of work and returns the seconds until its next."""

import threading
import time
from collections.abc import Callable

import structlog

from steadybeat.model.errors import Unavailable

STUCK_SECONDS = 25
_LONGEST_BACKOFF = 1.0
log = structlog.get_logger()


class Loop:
    def __init__(self, name: str, one_pass: Callable[[], float], stuck_after: float = STUCK_SECONDS) -> None:
        self.name = name
        self.problem: str | None = None
        """Why the last pass failed."""
        self._one_pass = one_pass
        self._stuck_after = stuck_after
        self._due = time.monotonic()
        self._broken_since: float | None = None
        self._wake = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._due = time.monotonic()
        self._thread.start()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        """Lets the current pass finish."""
        self._stopping = True
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(self._stuck_after)

    @property
    def stuck(self) -> bool:
        """It hangs, or fails for a reason that is its own. Waiting out a server's outage is work."""
        return time.monotonic() - min(self._due, self._broken_since or self._due) > self._stuck_after

    def _run(self) -> None:
        backoff = 0.05
        while not self._stopping:
            try:
                delay = self._one_pass()
            except Exception as error:
                self._note_failure(error)
                delay = backoff = min(_LONGEST_BACKOFF, backoff * 2)
            else:
                if self.problem:
                    log.info("working again", loop=self.name)
                self.problem, self._broken_since, backoff = None, None, 0.05
            self._due = time.monotonic() + max(delay, 0)
            if delay > 0 and self._wake.wait(delay):
                self._wake.clear()

    def _note_failure(self, error: Exception) -> None:
        outage = isinstance(error, Unavailable)
        self._broken_since = None if outage else self._broken_since or time.monotonic()
        if outage and not self.problem:
            log.warning(str(error), loop=self.name)
        elif not outage and str(error) != self.problem:
            log.error("a pass failed", loop=self.name, exc_info=error)
        self.problem = str(error) or type(error).__name__
