"""When schedulers were at work. Only time without one counts towards a misfire."""

from dataclasses import dataclass

from steadybeat.model.instants import SECOND

SILENCE = 2 * SECOND
_KEPT = 50


@dataclass(frozen=True, slots=True)
class Coverage:
    pulse_at: int
    outages: tuple[tuple[int, int], ...] = ()

    def at(self, now: int, worked: int = 0) -> "Coverage":
        """The record as of `now`, of which the last `worked` microseconds were spent firing."""
        outages = [outage for outage in self.outages if outage[1] <= now]
        if now - worked - self.pulse_at > SILENCE:
            outages.append((self.pulse_at, now - worked))
        return Coverage(now, tuple(outages[-_KEPT:]))

    def missed_before(self, grace: int) -> int:
        """Instants earlier than this have spent more than `grace` without a scheduler."""
        for start, end in reversed(self.outages):
            if end - start > grace:
                return end - grace
            grace -= end - start
        return 0
