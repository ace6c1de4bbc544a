"""The lists, ranges and steps of one cron field."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from steadybeat.model.errors import Invalid

LAST_YEAR = 2199
MONTH_NAMES = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
DAY_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")

_TERM = re.compile(r"(?:\*|(\d+|[A-Z]+)(?:-(\d+|[A-Z]+))?)(?:/(\d+))?", re.ASCII)


def bad_cron(message: str) -> Invalid:
    return Invalid("schedule.cron", message)


@dataclass(frozen=True, eq=False)
class Field:
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()  # Of `low` and the values after it.

    def value(self, word: str) -> int:
        if word in self.names:
            return self.low + self.names.index(word)
        if word.isdigit() and self.low <= int(word) <= self.high:
            return int(word)
        names = f" or {self.names[0]} to {self.names[-1]}" if self.names else ""
        raise bad_cron(f"{word!r} is not a valid {self.name}; use {self.low} to {self.high}{names}")


SECONDS = Field("second", 0, 59)
MINUTES = Field("minute", 0, 59)
HOURS = Field("hour", 0, 23)
DAYS = Field("day of month", 1, 31)
MONTHS = Field("month", 1, 12, MONTH_NAMES)
WEEKDAYS = Field("day of week", 0, 7, DAY_NAMES)
QUARTZ_WEEKDAYS = Field("day of week", 1, 7, DAY_NAMES)
YEARS = Field("year", 1970, LAST_YEAR)


@lru_cache(maxsize=8192)
def values(field: Field, text: str, dialect: str) -> tuple[int, ...]:
    """Everything the field allows, in order."""
    return tuple(sorted({value for term in text.split(",") for value in _expand(field, term, dialect)}))


def _expand(field: Field, term: str, dialect: str) -> range | list[int]:
    match = _TERM.fullmatch("*" + term if dialect == "quartz" and term.startswith("/") else term)
    if not match:
        raise bad_cron(
            f"cannot read {term!r} in the {field.name} field; "
            "use *, a value, a range such as 1-5 or a step such as */2, separated by commas"
        )
    first, last, step_text = match.groups()
    step = int(step_text or 1)
    if step == 0:
        raise bad_cron(f"{term!r} in the {field.name} field has a step of zero; use 1 or more")
    spring_week = dialect == "spring" and field is WEEKDAYS  # It runs from Monday, 1, to Sunday, 7.
    if first is None:
        return range(1 if spring_week else field.low, field.high + 1, step)
    if dialect == "quartz" and first in field.names:
        step, step_text = 1, None  # Quartz ignores a step after a name.
    start = field.value(first)
    if last is None:
        return range(start, field.high + 1, step) if step_text and not (spring_week and first == "SUN") else [start]
    end = field.value(last)
    if field is WEEKDAYS and start > end:  # Sunday is both 0 and 7.
        start, end = start % 7, end or 7
    if start <= end:
        return range(start, end + 1, step)
    if dialect != "quartz" or field is YEARS:
        raise bad_cron(
            f"the range {term!r} in the {field.name} field runs backwards; "
            f"swap its ends, or write {start}-{field.high},{field.low}-{end} to wrap around"
        )
    return [*range(start, field.high + 1), *range(field.low, end + 1)][::step]


def compact(field: Field, allowed: Iterable[int]) -> str:
    """Short text for a set of values, which means the same in every dialect. Weekdays count from Sunday, 0."""
    numbers, size = sorted(allowed), len(field.names) or field.high - field.low + 1
    if len(numbers) == size:
        return "*"
    if len(numbers) > 3 and not field.names:
        first, step, last = numbers[0], numbers[1] - numbers[0], numbers[-1]
        if step > 1 and numbers == list(range(first, last + 1, step)):
            return f"*/{step}" if first == field.low and len(numbers) * step == size else f"{first}-{last}/{step}"
    terms = []
    for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        words = [field.names[number - field.low] if field.names else str(number) for _, number in run]
        terms += words if len(words) < 3 else [f"{words[0]}-{words[-1]}"]
    return ",".join(terms)
