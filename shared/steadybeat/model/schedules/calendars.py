"""Calendars: the days and hours at which jobs must not fire."""

import re
from collections.abc import Mapping
from datetime import date, time
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from steadybeat.model.errors import Invalid, nearest
from steadybeat.model.instants import SECOND, rfc3339
from steadybeat.model.schedules.inputs import LAST_INSTANT, read_date, read_instant, read_object
from steadybeat.model.schedules.spread import spread_offset
from steadybeat.model.schedules.zones import DAY, EPOCH_ORDINAL, Zone, find_zone

if TYPE_CHECKING:
    from holidays import HolidayBase

__all__ = ["Calendar", "normalise_calendar", "spread_offset"]

MAX_DATES = 10_000
MAX_WINDOWS = 100
MAX_MOVES = 1000

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SHORT_WEEKDAYS = tuple(name[:3] for name in _WEEKDAYS)
_CLOCK = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?|24:00(?::00)?", re.ASCII)


def normalise_calendar(raw: object) -> dict[str, Any]:
    keys = ("timezone", "dates", "windows", "country", "subdivision")
    given = read_object(raw, "calendar", keys, '{"country": "DE", "timezone": "Europe/Berlin"}')
    zone = find_zone(given.get("timezone", "UTC"), "calendar.timezone")
    stored: dict[str, Any] = {"timezone": zone.name}
    if dates := _items(given.get("dates", []), "calendar.dates", MAX_DATES):
        stored["dates"] = sorted({_date(item, field) for field, item in dates})
    if windows := _items(given.get("windows", []), "calendar.windows", MAX_WINDOWS):
        read = [_window(item, zone, field) for field, item in windows]
        stored["windows"] = [window for index, window in enumerate(read) if window not in read[:index]]
    if "country" in given or "subdivision" in given:
        stored |= _region(given.get("country"), given.get("subdivision"))
    return stored


class Exclusion(NamedTuple):
    reason: str
    end: int  # The first instant that it no longer covers.
    whole_day: bool


class Calendar:
    def __init__(self, stored: Mapping[str, Any]) -> None:
        self._zone = find_zone(stored["timezone"], "calendar.timezone")
        self._dates = {date.fromisoformat(text) for text in stored.get("dates", ())}
        self._country, self._subdivision = stored.get("country"), stored.get("subdivision")
        self._ranges: list[tuple[int, int]] = []
        self._weekly: list[tuple[int, int, int, str]] = []  # (seconds after Monday 00:00, length, period, in words)
        for window in stored.get("windows", ()):
            opens, closes = _clock(window["from"]), _clock(window["to"])
            if opens is None or closes is None:
                start, end = (read_instant(window[key], self._zone, "calendar.windows") for key in ("from", "to"))
                self._ranges.append((start, end))
                continue
            length, words = (closes - opens) % DAY or DAY, f"from {window['from']} to {window['to']}"
            for weekday in map(_SHORT_WEEKDAYS.index, window.get("days", ())):
                self._weekly.append((weekday * DAY + opens, length, 7 * DAY, f"{_WEEKDAYS[weekday].title()} {words}"))
            if "days" not in window:
                self._weekly.append((opens, length, DAY, f"every day {words}"))

    def excludes(self, instant: int) -> str | None:
        """Why nothing may fire at this instant, or None."""
        exclusion = self.exclusion(instant)
        return exclusion.reason if exclusion else None

    def move(self, instant: int) -> int | None:
        """The instant if it is allowed, or the allowed one that replaces it. None if there is none within years."""
        time_of_day = self._zone.wall(instant // SECOND) % DAY
        for _ in range(MAX_MOVES):
            exclusion = self.exclusion(instant)
            if exclusion is None:
                return instant if instant <= LAST_INSTANT else None
            wall = self._zone.wall(exclusion.end // SECOND)
            if exclusion.whole_day:
                instant = self._zone.reaches(wall - wall % DAY + time_of_day) * SECOND + instant % SECOND
            else:
                instant, time_of_day = exclusion.end, wall % DAY
        return None

    def exclusion(self, instant: int) -> Exclusion | None:
        moment = instant // SECOND
        wall = self._zone.wall(moment)
        day = date.fromordinal(min(wall // DAY + EPOCH_ORDINAL, date.max.toordinal()))
        if why := "an excluded date" if day in self._dates else self._day_off(day):
            return Exclusion(f"{day} is {why}", self._zone.reaches(wall - wall % DAY + DAY, moment) * SECOND, True)
        for start, end in self._ranges:
            if start <= instant < end:
                return Exclusion(f"the window from {rfc3339(start)} to {rfc3339(end)} is excluded", end, False)
        for opens, length, period, words in self._weekly:
            if (elapsed := (day.weekday() * DAY + wall % DAY - opens) % period) < length:
                end = self._zone.reaches(wall - elapsed + length, moment) * SECOND
                return Exclusion(f"{words} ({self._zone.name}) is excluded", end, False)
        return None

    def _day_off(self, day: date) -> str | None:
        if self._country is None:
            return None
        holidays = _holidays(self._country, self._subdivision, day.year)
        if holidays.is_working_day(day):
            return None
        return f"not a working day in {self._country} ({holidays.get(day) or _WEEKDAYS[day.weekday()].title()})"


@lru_cache(maxsize=256)
def _holidays(country: str, subdivision: str | None, year: int) -> "HolidayBase":
    from holidays import country_holidays

    # A make-up workday may be listed under the neighbouring year's holiday. The language must not follow the host's.
    years = range(year - 1, min(year + 2, date.max.year))
    return country_holidays(country, subdivision, years=years, expand=False, language="en_US")


def _items(raw: object, field: str, limit: int) -> list[tuple[str, object]]:
    if not isinstance(raw, list | tuple):
        raise Invalid(field, "must be a list")
    if len(raw) > limit:
        raise Invalid(field, f"has {len(raw)} entries; keep at most {limit}")
    return [(f"{field}.{index}", item) for index, item in enumerate(raw)]


def _date(raw: object, field: str) -> str:
    if day := read_date(raw):
        return day.isoformat()
    raise Invalid(field, "is not a date; write it like '2030-12-25'")


def _clock(raw: object) -> int | None:
    """Seconds after midnight, if `raw` is a time of day."""
    match = _CLOCK.fullmatch(str(raw).strip()) if isinstance(raw, str | time) else None
    return int(match[1] or 24) * 3600 + int(match[2] or 0) * 60 + int(match[3] or 0) if match else None


def _window(raw: object, zone: Zone, field: str) -> dict[str, Any]:
    given = read_object(raw, field, ("from", "to", "days"), '{"from": "22:00", "to": "06:00"}')
    opens, closes = _clock(given.get("from")), _clock(given.get("to"))
    if opens is None and closes is None and given.keys() == {"from", "to"}:
        start = read_instant(given["from"], zone, f"{field}.from")
        end = read_instant(given["to"], zone, f"{field}.to", whole_day=True)
        end = min(end + (read_date(given["to"]) is not None), LAST_INSTANT)
        if end <= start:
            raise Invalid(f"{field}.to", "is not after from; give a later time")
        return {"from": rfc3339(start), "to": rfc3339(end)}
    if opens is None or closes is None or opens == DAY:
        raise Invalid(field, "needs from and to: two times of day such as '22:00', with optional days, or two dates")
    if opens == closes:
        raise Invalid(f"{field}.to", "is the same as from; for a whole day use '00:00' to '24:00'")
    window: dict[str, Any] = {"from": _clock_text(opens), "to": _clock_text(closes)}
    if "days" in given:
        days = {_weekday(item, path) for path, item in _items(given["days"], f"{field}.days", 7)}
        if not days:
            raise Invalid(f"{field}.days", "is empty; name a day, or remove it to mean every day")
        window["days"] = [name for name in _SHORT_WEEKDAYS if name in days]
    return window


def _clock_text(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}" + (f":{seconds % 60:02}" if seconds % 60 else "")


def _weekday(raw: object, field: str) -> str:
    name = raw.strip().lower() if isinstance(raw, str) else ""
    if name not in _WEEKDAYS + _SHORT_WEEKDAYS:
        raise Invalid(field, f"is not a day of the week; use {', '.join(_SHORT_WEEKDAYS)}")
    return name[:3]


def _region(country: object, subdivision: object) -> dict[str, str]:
    from holidays import country_holidays
    from holidays.registry import COUNTRIES

    codes = {alias.upper(): names[1] for names in COUNTRIES.values() for alias in names}
    name = country.replace(" ", "").upper() if isinstance(country, str) else ""
    if name not in codes:
        raise Invalid("calendar.country", f"must be an ISO country code, such as 'DE' or 'CN'{nearest(name, codes)}")
    if subdivision is None:
        return {"country": codes[name]}
    rules = country_holidays(codes[name])
    known = {code.upper(): code for code in rules.subdivisions}
    known |= {alias.upper(): code for alias, code in rules.subdivisions_aliases.items()}
    wanted = str(subdivision).strip().upper()
    if wanted not in known:
        fix = f"use one of {', '.join(rules.subdivisions)}" if known else "remove it"
        raise Invalid("calendar.subdivision", f"is not known in {codes[name]}; {fix}")
    return {"country": codes[name], "subdivision": known[wanted]}
