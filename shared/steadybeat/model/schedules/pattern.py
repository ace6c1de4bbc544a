"""The wall-clock times that a cron expression matches. Zones play no part here; see `zones` for the unit."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from steadybeat.model.schedules.days import MONTH_LENGTHS, Days
from steadybeat.model.schedules.zones import DAY, EPOCH_ORDINAL


@dataclass(slots=True)
class Pattern:
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: Days
    years: tuple[int, ...]
    fixed_time: bool

    @property
    def per_day(self) -> int:
        return len(self.hours) * len(self.minutes) * len(self.seconds)

    def first_from(self, wall: int) -> int | None:
        today, time = divmod(wall, DAY)
        passed = self._passed_by(time)
        for day_zero, mask in self._months_from(today + (passed == self.per_day)):
            day = day_zero + (mask & -mask).bit_length() - 1
            return day * DAY + self._time_of(passed if day == today else 0)
        return None

    def count(self, start: int, end: int) -> int:
        """Matches in [start, end)."""
        if start >= end:
            return 0
        (first_day, start_time), (last_day, end_time) = divmod(start, DAY), divmod(end, DAY)
        per_day, total = self.per_day, 0
        for day_zero, mask in self._months_from(first_day):
            if day_zero >= last_day:
                break
            if day_zero < first_day and mask >> first_day - day_zero & 1:
                total -= self._passed_by(start_time)
            last = min(last_day - day_zero, 32)
            total += (mask & (1 << last) - 1).bit_count() * per_day
            if mask >> last & 1:
                total += self._passed_by(end_time)
        return total

    def _passed_by(self, time: int) -> int:
        """How many of a day's matches come before this time of day."""
        hour, minute = time // 3600, time // 60 % 60
        hours, minutes, seconds = self.hours, self.minutes, self.seconds
        index = bisect_left(hours, hour)
        passed = index * len(minutes) * len(seconds)
        if index < len(hours) and hours[index] == hour:
            index = bisect_left(minutes, minute)
            passed += index * len(seconds)
            if index < len(minutes) and minutes[index] == minute:
                passed += bisect_left(seconds, time % 60)
        return passed

    def _time_of(self, index: int) -> int:
        rest, second = divmod(index, len(self.seconds))
        hour, minute = divmod(rest, len(self.minutes))
        return self.hours[hour] * 3600 + self.minutes[minute] * 60 + self.seconds[second]

    def _months_from(self, day: int) -> Iterator[tuple[int, int]]:
        """Each month with a matching day at or after `day`: the day before its first, and the mask of those days."""
        today = date.fromordinal(day + EPOCH_ORDINAL)
        years, months = self.years, self.days.months
        for index in range(bisect_left(years, today.year), len(years)):
            year = years[index]
            for month in months[bisect_left(months, today.month) :] if year == today.year else months:
                ordinal = date(year, month, 1).toordinal()
                leap_day = month == 2 and year % 4 == 0 and year != 2100  # The only exception among `YEARS`.
                mask = self.days.mask(ordinal % 7, MONTH_LENGTHS[month] + leap_day)
                day_zero = ordinal - EPOCH_ORDINAL - 1
                if day_zero < day:
                    mask &= -1 << day - day_zero
                if mask:
                    yield day_zero, mask
