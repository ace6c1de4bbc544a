"""From a schedule as people write it to the one form in which it is stored."""

from datetime import timedelta
from typing import Any

from steadybeat.model.errors import Invalid, nearest
from steadybeat.model.instants import rfc3339
from steadybeat.model.schedules.dialects import DIALECTS, parse
from steadybeat.model.schedules.inputs import read_instant, read_object
from steadybeat.model.schedules.zones import DAY, find_zone

MIN_SECONDS = 0.1
MAX_SECONDS = 100 * 365 * DAY

_KINDS = ("cron", "every", "at", "delay")
_KEYS = (*_KINDS, "timezone", "dialect", "start", "end")


def normalise(raw: object) -> dict[str, Any]:
    given = read_object(raw, "schedule", _KEYS, '{"cron": "30 2 * * *"} or {"every": 60}')
    kinds = [kind for kind in _KINDS if kind in given]
    if len(kinds) != 1:
        raise Invalid("schedule", f"has {' and '.join(kinds) or 'no kind'}; give exactly one of {', '.join(_KINDS)}")
    kind = kinds[0]
    if "dialect" in given and kind != "cron":
        raise Invalid("schedule.dialect", f"applies to cron, not to {kind}; remove it")
    zone = find_zone(given.get("timezone", "UTC"))

    stored: dict[str, Any]
    if kind == "cron":
        stored = {"cron": _expression(given["cron"]), "timezone": zone.name}
        if "dialect" in given:
            stored["dialect"] = _dialect(given["dialect"])
        parse(stored["cron"], stored.get("dialect"))
    elif kind == "at":
        stored = {"at": rfc3339(read_instant(given["at"], zone, "schedule.at"))}
    else:
        stored = {kind: _seconds(given[kind], f"schedule.{kind}")}

    bounds = {}
    for key in ("start", "end"):
        if key in given:
            if kind == "at":
                raise Invalid(f"schedule.{key}", "applies to schedules that repeat, not to at; remove it")
            bounds[key] = read_instant(given[key], zone, f"schedule.{key}", whole_day=key == "end")
            stored[key] = rfc3339(bounds[key])
    if len(bounds) == 2 and bounds["end"] < bounds["start"]:
        raise Invalid("schedule.end", f"{stored['end']} is before the start, {stored['start']}; give a later end")
    return stored


def _expression(raw: object) -> str:
    if not isinstance(raw, str):
        raise Invalid("schedule.cron", "must be text, such as '30 2 * * *'")
    return " ".join(raw.split())


def _dialect(raw: object) -> str:
    name = raw.strip().lower() if isinstance(raw, str) else ""
    if name not in DIALECTS:
        raise Invalid("schedule.dialect", f"must be one of {', '.join(DIALECTS)}{nearest(name, DIALECTS)}")
    return name


def _seconds(raw: object, field: str) -> float:
    if isinstance(raw, timedelta):
        raw = raw.total_seconds()
    if isinstance(raw, bool) or not isinstance(raw, int | float):
        raise Invalid(field, "must be a number of seconds, such as 300 for five minutes")
    if not MIN_SECONDS <= raw <= MAX_SECONDS:  # NaN fails too.
        raise Invalid(field, f"is out of range; give {MIN_SECONDS} to {MAX_SECONDS} seconds (100 years)")
    seconds = round(raw, 6)
    return int(seconds) if seconds == int(seconds) else seconds
