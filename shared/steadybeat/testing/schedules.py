"""When a schedule or a decorated job will fire."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from steadybeat.handlers import JOBS
from steadybeat.model import data
from steadybeat.model.errors import Invalid
from steadybeat.model.policy import load_policy
from steadybeat.model.schedules import normalise
from steadybeat.model.schedules.calendars import Calendar, normalise_calendar
from steadybeat.model.schedules.preview import preview
from steadybeat.testing.inputs import check_whole, instant_of, registered


def next_instants(
    of: Any,
    count: int = 5,
    *,
    after: datetime | None = None,
    calendar: Mapping[str, Any] | None = None,
    on_excluded: str | None = None,
) -> list[datetime]:
    """When a schedule, a cron expression, or a decorated job or workflow or its name, will fire, in UTC."""
    check_whole("count", count, 0)
    if isinstance(of, str) and (" " in of or of.startswith("@")):  # No job has such a name.
        of = {"cron": of}
    if isinstance(of, Mapping):
        schedule, policy = normalise(of), load_policy("{}")
    else:
        job = JOBS[registered(of, JOBS, "job")]
        if job.schedule is None:
            return []
        schedule, policy = data.load(job.schedule), load_policy(job.policy)
    if policy.calendar and calendar is None:
        raise Invalid("calendar", f"the job uses the calendar {policy.calendar!r}; pass its contents, or {{}} for none")
    if on_excluded not in (None, "skip", "move"):
        raise Invalid("on_excluded", "must be skip or move")
    excluded = Calendar(normalise_calendar(calendar)) if calendar else None
    shown = preview(schedule, instant_of(after, "after"), count, excluded, on_excluded or policy.on_excluded)
    return [datetime.fromisoformat(instant) for instant in shown["next"]]
