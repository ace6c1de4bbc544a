"""What a schedule will do, for a person to check before saving it."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from steadybeat.model.instants import rfc3339
from steadybeat.model.schedules.calendars import Calendar
from steadybeat.model.schedules.dialects import parse
from steadybeat.model.schedules.kinds import Schedule, build
from steadybeat.model.schedules.words import describe
from steadybeat.model.schedules.zones import DAY

__all__ = ["describe", "preview", "runs_per_day", "upcoming"]

_MAX_EXCLUDED_IN_A_ROW = 2000


def preview(
    stored: Mapping[str, Any],
    after: int,
    count: int,
    calendar: Calendar | None = None,
    on_excluded: str = "skip",
    *,
    anchor: int | None = None,
    language: str = "en",
) -> dict[str, Any]:
    """`anchor` is when a saved schedule was saved. A fixed delay is shown as if its runs took no time."""
    schedule = build(stored, after if anchor is None else anchor)
    return {
        "description": describe(stored, language),
        "next": [
            rfc3339(instant) for instant in sorted(islice(upcoming(schedule, after, calendar, on_excluded), count))
        ],
        "runs_per_day": runs_per_day(stored),
    }


def upcoming(
    schedule: Schedule, after: int, calendar: Calendar | None = None, on_excluded: str = "skip"
) -> Iterator[int]:
    """When each later trigger will run. Stops where a calendar seems to exclude everything."""
    excluded = 0
    while excluded < _MAX_EXCLUDED_IN_A_ROW and (instant := schedule.next_after(after)) is not None:
        after = instant
        if calendar is None or (exclusion := calendar.exclusion(instant)) is None:
            excluded = 0
            yield instant
        elif on_excluded == "skip":
            excluded, after = excluded + 1, exclusion.end - 1
        elif (moved := calendar.move(instant)) is not None:
            yield moved
        else:
            return


def runs_per_day(stored: Mapping[str, Any]) -> float | None:
    """For cron, on a day that it fires. None for a one-off."""
    if "cron" in stored:
        return parse(stored["cron"], stored.get("dialect")).per_day
    if "at" in stored:
        return None
    runs: float = DAY / (stored.get("every") or stored["delay"])
    return int(runs) if runs.is_integer() else round(runs, 2) or float(f"{runs:.1g}")
