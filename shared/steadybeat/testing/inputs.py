"""Checking what a test passes in."""

import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from steadybeat.model.errors import Invalid, NotFound, nearest
from steadybeat.model.instants import from_datetime


def check_whole(field: str, value: object, least: int) -> None:
    if not isinstance(value, int) or value < least:
        raise Invalid(field, f"must be a whole number from {least}, not {value!r}")


def registered(given: Any, registry: Mapping[str, object], kind: str) -> str:
    name = str(getattr(given, "handler_name", given))
    if name not in registry:
        raise NotFound(f"{name} is not a {kind}{nearest(name, registry) or f'; decorate it with @steadybeat.{kind}'}")
    return name


def instant_of(moment: datetime | None, field: str) -> int:
    if moment is None:
        return time.time_ns() // 1000
    if not isinstance(moment, datetime) or moment.utcoffset() is None:
        raise Invalid(field, "must be a datetime with a time zone, such as datetime.UTC")
    return from_datetime(moment)
