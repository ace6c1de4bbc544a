"""How many runs a pool lets start."""

from dataclasses import dataclass

from steadybeat.model.instants import SECOND, micros

LIMITS = ("capacity", "rate", "per", "close_after_failures", "close_for")
_MOST_AT_ONCE = 1_000
_CATCH_UP = SECOND // 20


@dataclass(slots=True)
class Pool:
    capacity: int | None = None
    rate: int | None = None
    per: float | None = None
    close_after_failures: int | None = None
    close_for: float | None = None
    failures: int = 0
    closed_until: int | None = None
    next_start_at: int | None = None

    @property
    def tripped(self) -> bool:
        return self.close_after_failures is not None and self.failures >= self.close_after_failures

    def room(self, taken: int) -> int:
        """Free slots. After it has been closed, a pool tries one run at a time until one succeeds."""
        if self.capacity is None and self.rate is None:  # Deleted while runs still name it.
            return 0
        capacity = taken + _MOST_AT_ONCE if self.capacity is None else self.capacity
        return min(_MOST_AT_ONCE, (min(capacity, 1) if self.tripped else capacity) - taken)

    def opens_at(self) -> int:
        """The earliest instant of the next start."""
        return max(self.closed_until or 0, (self.next_start_at or 0) - self._slack if self.rate else 0)

    def starts_allowed(self, now: int) -> int:
        if now < self.opens_at():
            return 0
        if not self.rate:
            return _MOST_AT_ONCE
        return 1 + (now + self._slack - max(now, self.next_start_at or 0)) // self.spacing

    def note_start(self, now: int) -> None:
        if self.rate:
            self.next_start_at = max(now, self.next_start_at or 0) + self.spacing

    def note_end(self, failed: bool, now: int) -> None:
        self.failures = self.failures + 1 if failed else 0
        if self.tripped:
            self.closed_until = now + micros(self.close_for or 0)

    @property
    def spacing(self) -> int:
        """Starts are spread evenly. The slack lets late ones catch up, and is paid for here, so that no window
        of `per` seconds holds more than `rate` starts."""
        return -(-(micros(self.per or 1) + self._slack) // (self.rate or 1))

    @property
    def _slack(self) -> int:
        return min(_CATCH_UP, micros(self.per or 1) // 20)
