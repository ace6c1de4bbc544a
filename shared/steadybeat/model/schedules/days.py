"""Which dates a cron expression allows: its two day fields and its month field."""

import re
from functools import lru_cache

from steadybeat.model.schedules.fields import (
    DAY_NAMES,
    DAYS,
    MONTHS,
    QUARTZ_WEEKDAYS,
    WEEKDAYS,
    bad_cron,
    compact,
    values,
)

MONTH_LENGTHS = (0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
LAST = -1

_SUNDAY, _SATURDAY = 0, 6
_WEEKLY = sum(1 << 7 * week for week in range(5))
_SPECIAL_DAY = re.compile(r"L(?:-(\d+))?(W)?|(\d+)W", re.ASCII)
_SPECIAL_WEEKDAY = re.compile(r"(\d+|[A-Z]{3})(?:L|#(\d+))", re.ASCII)


class Days:
    """A set of days is a bit mask, with bit n for day n of the month. Weekdays count from Sunday, 0."""

    def __init__(self, day_text: str, month_text: str, weekday_text: str, dialect: str) -> None:
        if dialect == "quartz" and (day_text == "?") == (weekday_text == "?"):
            raise bad_cron("Quartz needs ? in exactly one of day of month and day of week; put it in the unused one")
        self._dialect = dialect
        self.months = values(MONTHS, month_text, dialect)
        self.fixed_days, self.moving_days = _parse_dates(day_text, dialect)
        self.weekdays, self.nth_weekdays = _parse_weekdays(weekday_text, dialect)
        # Debian's rule: either day field is enough, unless one of them starts with a star.
        self.either = dialect == "unix" and day_text[0] not in "*?" and weekday_text[0] not in "*?"
        self._masks: dict[int, int] = {}

    def mask(self, first_weekday: int, length: int) -> int:
        """The allowed days of any allowed month that starts on that weekday and has that length."""
        shape = length * 7 + first_weekday
        if shape not in self._masks:
            by_date, by_weekday = self._by_date(first_weekday, length), self._by_weekday(first_weekday, length)
            self._masks[shape] = (by_date | by_weekday if self.either else by_date & by_weekday) & (2 << length) - 2
        return self._masks[shape]

    def shapes(self) -> list[tuple[int, int]]:
        """Every first weekday and length that an allowed month can have."""
        lengths = {MONTH_LENGTHS[month] for month in self.months} | ({29} if 2 in self.months else set())
        return [(first_weekday, length) for length in lengths for first_weekday in range(7)]

    def same_as(self, other: "Days") -> bool:
        return self.months == other.months and all(self.mask(*shape) == other.mask(*shape) for shape in self.shapes())

    def weekday_text(self) -> str:
        """The day-of-week field in a form that every dialect reads alike."""
        nth = [DAY_NAMES[weekday] + ("L" if n == LAST else f"#{n}") for weekday, n in sorted(self.nth_weekdays)]
        return "*" if len(self.weekdays) == 7 else ",".join(filter(None, [compact(WEEKDAYS, self.weekdays), *nth]))

    def _by_date(self, first_weekday: int, length: int) -> int:
        mask = self.fixed_days
        for position, to_weekday in self.moving_days:
            day = position if position > 0 else length + position
            if not 1 <= day <= length:
                continue
            weekday = (first_weekday + day - 1) % 7
            if to_weekday and weekday == _SATURDAY:
                day += 2 if day == 1 else -1
            elif to_weekday and weekday == _SUNDAY:
                # Spring's nW steps off the end of the month, and so misses that month.
                day += -2 if day == length and (position <= 0 or self._dialect != "spring") else 1
            mask |= 1 << day
        return mask

    def _by_weekday(self, first_weekday: int, length: int) -> int:
        mask = sum(_WEEKLY << (weekday - first_weekday) % 7 + 1 for weekday in self.weekdays)
        for weekday, nth in self.nth_weekdays:
            first = (weekday - first_weekday) % 7 + 1
            mask |= 1 << first + 7 * ((length - first) // 7 if nth == LAST else nth - 1)
        return mask


@lru_cache(maxsize=8192)
def parse_days(day_text: str, month_text: str, weekday_text: str, dialect: str) -> Days:
    days = Days(day_text, month_text, weekday_text, dialect)
    if not any(days.mask(*shape) for shape in days.shapes()):
        raise bad_cron("never fires, because none of its months has such a day; change the day or the month")
    return days


@lru_cache(maxsize=4096)
def _parse_dates(text: str, dialect: str) -> tuple[int, tuple[tuple[int, bool], ...]]:
    """A mask of plain days, and each L or W day as (day, or 0 and below from the end; to the nearest weekday?)."""
    fixed, moving = 0, []
    for term in ("*" if text == "?" else text).split(","):
        special = _SPECIAL_DAY.fullmatch(term)
        if not special:
            fixed |= sum(1 << day for day in values(DAYS, term, dialect))
        elif special[3]:
            moving.append((DAYS.value(special[3]), True))
        elif (before_last := int(special[1] or 0)) <= 30:
            moving.append((-before_last, bool(special[2])))
        else:
            raise bad_cron(f"{term!r} is before the start of every month; use L-30 at most")
    return fixed, tuple(moving)


@lru_cache(maxsize=4096)
def _parse_weekdays(text: str, dialect: str) -> tuple[frozenset[int], frozenset[tuple[int, int]]]:
    """Plain weekdays, and each L or # weekday as (weekday, 1 to 5 or LAST)."""
    quartz = dialect == "quartz"
    field = QUARTZ_WEEKDAYS if quartz else WEEKDAYS
    plain: set[int] = set()
    numbered = set()
    for term in ("*" if text == "?" else text).split(","):
        special = _SPECIAL_WEEKDAY.fullmatch(term)
        if quartz and term != text and (special or term == "L"):
            raise bad_cron(f"Quartz allows {term!r} only alone in its field; for a list, use Spring's dialect")
        if not special:
            numbers = values(field, "SAT" if quartz and term == "L" else term, dialect)
            plain.update((number - field.low) % 7 for number in numbers)
        elif (nth := int(special[2] or LAST)) in (LAST, 1, 2, 3, 4, 5):
            numbered.add(((field.value(special[1]) - field.low) % 7, nth))
        else:
            raise bad_cron(f"no month has a {term!r}; use #1 to #5")
    return frozenset(plain), frozenset(numbered)
