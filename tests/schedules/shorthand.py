"""Schedules with times as text, for tables of cases."""

from datetime import UTC, datetime
from itertools import islice

from steadybeat.model.instants import from_datetime, rfc3339
from steadybeat.model.schedules import build, normalise
from steadybeat.model.schedules.preview import upcoming


def at(text):
    moment = datetime.fromisoformat(text)
    return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def fires(schedule, after, count):
    """The next instants of a schedule that was saved at `after`."""
    return [rfc3339(instant) for instant in islice(upcoming(build(normalise(schedule), at(after)), at(after)), count)]
