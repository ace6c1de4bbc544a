"""A run's attempts on one axis, each after the wait that led to it. Positions are percentages."""

from datetime import datetime
from typing import NamedTuple

from steadybeat.model.instants import SECOND, from_datetime
from steadybeat.store.queries.shown import View

_THINNEST = 0.8


class Bar(NamedTuple):
    attempt: View
    waits_from: float
    starts: float
    width: float
    waited: float
    lasted: float


def timeline(run: View, now: int) -> list[Bar]:
    spans = [
        (_instant(attempt["started_at"]), _instant(attempt["finished_at"]) if attempt["finished_at"] else now)
        for attempt in run["attempts"]
    ]
    if not spans:
        return []
    first = previous = min(max(_instant(run["created_at"]), _instant(run["scheduled_for"])), spans[0][0])
    scale = (100 - _THINNEST) / max(1, max(end for _, end in spans) - first)
    bars = []
    for attempt, (start, end) in zip(run["attempts"], spans, strict=True):
        waited, lasted = max(0, start - previous), max(0, end - start)
        places = ((start - waited - first) * scale, (start - first) * scale, max(_THINNEST, lasted * scale))
        bars.append(Bar(attempt, *places, waited / SECOND, lasted / SECOND))
        previous = end
    return bars


def _instant(text: str) -> int:
    return from_datetime(datetime.fromisoformat(text))
