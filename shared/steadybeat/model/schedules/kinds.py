"""The instants of a stored schedule."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from steadybeat.model.errors import Invalid
from steadybeat.model.instants import SECOND, from_datetime, micros, rfc3339
from steadybeat.model.schedules.dialects import parse
from steadybeat.model.schedules.fields import LAST_YEAR
from steadybeat.model.schedules.inputs import LAST_INSTANT
from steadybeat.model.schedules.pattern import Pattern
from steadybeat.model.schedules.zones import DAY, Zone, find_zone

_END_OF_CRON = from_datetime(datetime(LAST_YEAR + 1, 1, 2, tzinfo=UTC))


class Schedule(ABC):
    """Instants from `start` to `end`, both included."""

    def __init__(self, start: int, end: int) -> None:
        self.start = start
        self.end = end

    @abstractmethod
    def next_after(self, instant: int) -> int | None:
        """The first instant strictly later, or None when the schedule has ended."""

    @abstractmethod
    def count(self, after: int, until: int) -> int:
        """How many instants lie in (after, until]."""

    def last(self, after: int, until: int, n: int) -> list[int]:
        """The latest `n` instants in (after, until], oldest first."""
        # Move `edge` back in strides that double until one would overshoot, and then halve. It ends where
        # (edge, until] holds all n, having counted each stretch of time only a few times.
        after, edge = max(after, self.start - 1), min(until, self.end)
        missing, stride, growing = n, SECOND, True
        while missing > 0 and edge > after:
            stride = min(stride, edge - after)
            found = self.count(edge - stride, edge)
            if found > missing:
                stride, growing = stride // 2, False
            else:
                edge, missing = edge - stride, missing - found
                stride = stride * 2 if growing else (stride + 1) // 2
        instants: list[int] = []
        while len(instants) < n - missing and (following := self.next_after(edge)) is not None:
            instants.append(edge := following)
        return instants


class Every(Schedule):
    """`start` and each whole period after it. A one-off is the case where `end` is `start`."""

    def __init__(self, period: int, start: int, end: int) -> None:
        super().__init__(start, end)
        self.period = period

    def next_after(self, instant: int) -> int | None:
        following = self.start + self._reached_by(instant) * self.period
        return following if following <= self.end else None

    def count(self, after: int, until: int) -> int:
        return max(0, self._reached_by(min(until, self.end)) - self._reached_by(after))

    def _reached_by(self, instant: int) -> int:
        return max(0, (instant - self.start) // self.period + 1)


class Delay(Schedule):
    """A pause after each run: `next_after` takes the time at which the last run ended."""

    def __init__(self, delay: int, start: int, end: int) -> None:
        super().__init__(start, end)
        self.delay = delay

    def next_after(self, instant: int) -> int | None:
        following = max(self.start, instant + self.delay)
        return following if following <= self.end else None

    def count(self, after: int, until: int) -> int:
        raise TypeError("the instants of a fixed delay depend on its runs")


class Cron(Schedule):
    """A pattern on a zone's clocks, with Debian's daylight-saving rule.

    A fixed time fires once: at the end of a gap, or on the first pass of a repeated hour. Wildcards follow real time.
    """

    def __init__(self, pattern: Pattern, zone: Zone, start: int, end: int) -> None:
        super().__init__(start, min(end, _END_OF_CRON))
        self.pattern = pattern
        self.zone = zone

    def next_after(self, instant: int) -> int | None:
        moment, last = max(instant, self.start - 1) // SECOND + 1, self.end // SECOND
        while moment <= last:
            start, end, offset, previous_offset = self.zone.span(moment)
            wall = moment + offset
            if self.pattern.fixed_time and (moment == start or wall < start + previous_offset):
                wall = start + previous_offset  # Carry on from where the clocks were before they changed.
            match = self.pattern.first_from(wall)
            if match is None:
                if end > moment + DAY:
                    return None
                moment = end  # Clocks that go back may repeat the very last match.
            elif (found := max(match - offset, moment)) < end:
                return found * SECOND if found <= last else None
            else:
                moment = max(end, found - 2 * DAY)  # The offset may be different by then.
        return None

    def count(self, after: int, until: int) -> int:
        moment, stop = max(after, self.start - 1) // SECOND + 1, min(until, self.end) // SECOND + 1
        total = 0
        while moment < stop:
            start, end, offset, previous_offset = self.zone.span(moment)
            wall = moment + offset
            if self.pattern.fixed_time:
                if moment == start:  # All that a gap skipped shares one instant with the time that ends it.
                    total += self.pattern.count(start + previous_offset, wall + 1) > 0
                    wall += 1
                wall = max(wall, start + previous_offset)
            moment = min(end, stop)
            total += self.pattern.count(wall, moment + offset)
        return total


def build(stored: Mapping[str, Any], anchor: int) -> Schedule:
    """`stored` comes from `normalise`; `anchor` is when it was saved."""
    start, end = _instant(stored, "start", 0), _instant(stored, "end", LAST_INSTANT)
    if "cron" in stored:
        return Cron(parse(stored["cron"], stored.get("dialect")), find_zone(stored["timezone"]), start, end)
    if "every" in stored:
        period = micros(stored["every"])
        return Every(period, start if "start" in stored else anchor + period, end)
    if "delay" in stored:
        return Delay(micros(stored["delay"]), start, end)
    if "at" in stored:
        at = _instant(stored, "at", 0)
        return Every(1, at, at)
    raise Invalid("schedule", "has none of cron, every, at and delay; save the job again")


def first_instant(stored: Mapping[str, Any], now: int) -> int:
    """When a schedule saved at `now` first fires. One that never would is refused."""
    schedule = build(stored, now)
    if (first := schedule.next_after(now)) is not None:
        return first
    if "at" in stored:
        raise Invalid("schedule.at", f"{stored['at']} is in the past (it is now {rfc3339(now)}); give a later time")
    if "end" in stored:
        raise Invalid("schedule.end", f"the schedule never fires between now and {stored['end']}; give a later end")
    field = "schedule.cron" if "cron" in stored else "schedule"
    raise Invalid(field, f"never fires after {rfc3339(max(now, schedule.start))}; check its years and its start")


def _instant(stored: Mapping[str, Any], key: str, default: int) -> int:
    return from_datetime(datetime.fromisoformat(stored[key])) if key in stored else default
