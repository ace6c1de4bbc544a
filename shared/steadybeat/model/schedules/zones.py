"""Time zones as spans of constant offset.

Times here are whole seconds: a `moment` counts from the epoch, a `wall` from 1970-01-01 00:00 on the zone's clocks.
"""

from bisect import bisect_left
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import tzdata  # type: ignore[import-untyped]

from steadybeat.model.errors import Invalid, nearest

DAY = 86_400
EPOCH_ORDINAL = datetime(1970, 1, 1).toordinal()

# The package's rules, never the host's, so that every scheduler computes the same instants.
_TZDATA = Path(tzdata.__file__).parent
_PROBE = 1 << 18  # Three days. No zone changes its offset twice within that.
_CHUNK = 1 << 25  # About a year.
_LAST_PROBE = 253_402_000_000  # `datetime` ends a few days later.


class Span(NamedTuple):
    start: int
    end: int
    offset: int
    previous_offset: int


class Zone:
    def __init__(self, name: str) -> None:
        self.name = name
        with (_TZDATA / "zoneinfo" / name).open("rb") as rules:
            self._rules = ZoneInfo.from_file(rules, key=name)
        self._chunks: dict[int, list[Span]] = {}

    def span(self, moment: int) -> Span:
        chunk = moment // _CHUNK
        for span in self._chunks.get(chunk) or self._chunks.setdefault(chunk, self._find_spans(chunk)):
            if moment < span.end:
                break
        return span

    def wall(self, moment: int) -> int:
        return moment + self.span(moment).offset

    def reaches(self, wall: int, since: int | None = None) -> int:
        """The first moment at which the clocks show `wall` or have jumped past it."""
        moment = wall - DAY if since is None else since
        while True:
            span = self.span(moment)
            if wall - span.offset < span.end:
                return max(moment, wall - span.offset)
            moment = span.end

    def _find_spans(self, chunk: int) -> list[Span]:
        """`zoneinfo` does not list its changes, so probe for them. Starting early catches one just before the chunk."""
        start, end = chunk * _CHUNK - _PROBE, (chunk + 1) * _CHUNK
        offset = previous = self._offset(start)
        spans = []
        for probe in range(start + _PROBE, end + 1, _PROBE):
            if (found := self._offset(probe)) != offset:
                suspects = range(probe - _PROBE, probe + 1)
                change = suspects[bisect_left(suspects, True, key=lambda moment: self._offset(moment) == found)]
                spans.append(Span(start, change, offset, previous))
                start, previous, offset = change, offset, found
        return [*spans, Span(start, end, offset, previous)]

    def _offset(self, moment: int) -> int:
        offset = datetime.fromtimestamp(min(moment, _LAST_PROBE), self._rules).utcoffset()
        return int(offset.total_seconds()) if offset else 0


@cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in (_TZDATA / "zones").read_text().split() if name != "Factory"}


_load = cache(Zone)


def find_zone(name: object, field: str = "schedule.timezone") -> Zone:
    if isinstance(name, ZoneInfo):
        name = name.key
    if not isinstance(name, str):
        raise Invalid(field, "must be the name of a time zone, such as 'Europe/Berlin' or 'UTC'")
    wanted = name.strip().lower()
    if known := _names().get(wanted):
        return _load(known)
    city = "/" + wanted.rpartition("/")[2].replace(" ", "_")
    guess = next((known for known in _names() if known.endswith(city)), name)
    hint = nearest(guess, _names().values()) or "; use a name such as 'Europe/Berlin' or 'UTC'"
    raise Invalid(field, f"unknown time zone {name[:60]!r}{hint}")
