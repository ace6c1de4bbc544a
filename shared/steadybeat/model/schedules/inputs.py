"""Reading the kinds of value that schedules and calendars share."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time

from steadybeat.model.errors import Invalid, nearest
from steadybeat.model.instants import SECOND, from_datetime
from steadybeat.model.schedules.zones import Zone

LAST_INSTANT = from_datetime(datetime.max.replace(tzinfo=UTC))


def read_object(raw: object, field: str, keys: Sequence[str], example: str) -> dict[str, object]:
    """The entries that are not null."""
    if not isinstance(raw, Mapping):
        raise Invalid(field, f"must be an object, such as {example}")
    for key in raw:
        if key not in keys:
            name = str(key)[:60]
            raise Invalid(f"{field}.{name}", f"unknown field{nearest(name, keys) or '; use ' + ', '.join(keys)}")
    return {key: value for key, value in raw.items() if value is not None}


def read_date(raw: object) -> date | None:
    """The date, if that is all `raw` is."""
    if isinstance(raw, str):
        with suppress(ValueError):
            return date.fromisoformat(raw.strip())
    return raw if isinstance(raw, date) and not isinstance(raw, datetime) else None


def read_instant(raw: object, zone: Zone, field: str, *, whole_day: bool = False) -> int:
    """A time without an offset is on the clocks of `zone`. A bare date is its start, or its end with `whole_day`."""
    if day := read_date(raw):
        midnight = from_datetime(datetime.combine(day, time(), UTC)) // SECOND
        instant = zone.reaches(max(midnight, -86_400) + 86_400 * whole_day) * SECOND - whole_day
    else:
        instant = _read_time(raw, zone, field)
    if not 0 <= instant <= LAST_INSTANT:
        raise Invalid(field, f"{raw} is out of range; give a time in the years 1970 to 9999")
    return instant


def _read_time(raw: object, zone: Zone, field: str) -> int:
    if isinstance(raw, str):
        with suppress(ValueError):
            raw = datetime.fromisoformat(raw.strip().upper())
    if not isinstance(raw, datetime):
        shown = repr(raw[:60]) if isinstance(raw, str) else "this"
        raise Invalid(field, f"{shown} is not a date and time; write it like '2030-01-31T09:00:00Z'")
    if raw.utcoffset() is not None:
        instant = from_datetime(raw)
        # In a gap, and only there, the second reading of a wall time is earlier than the first.
        skipped, zone_name = from_datetime(raw.replace(fold=1)) < from_datetime(raw.replace(fold=0)), str(raw.tzinfo)
    else:
        wall, fraction = divmod(from_datetime(raw.replace(tzinfo=UTC)), SECOND)
        wall = max(wall, -86_400)
        moment = zone.reaches(wall)
        instant = moment * SECOND + fraction
        skipped, zone_name = zone.wall(moment) != wall, zone.name
    if skipped:
        raise Invalid(
            field, f"{raw:%Y-%m-%d %H:%M} does not exist in {zone_name}, where the clocks skip it; choose another time"
        )
    return instant
