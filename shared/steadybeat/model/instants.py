"""Inside Steadybeat an instant is a count of microseconds since the epoch."""

from datetime import UTC, datetime, timedelta

SECOND = 1_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def micros(seconds: float) -> int:
    return round(seconds * SECOND)


def from_datetime(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def to_datetime(instant: int) -> datetime:
    return _EPOCH + instant * _MICROSECOND


def rfc3339(instant: int) -> str:
    return to_datetime(instant).isoformat()[:-6] + "Z"
