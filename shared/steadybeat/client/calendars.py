"""Named calendars."""

from collections.abc import Iterator
from typing import Any

from steadybeat.client.connection import Connection, segment
from steadybeat.model.replies import Calendar


class Calendars(Connection):
    def calendar(self, name: str) -> Calendar:
        return Calendar(self.request("GET", f"/calendars/{segment(name)}"))

    def calendars(self) -> Iterator[Calendar]:
        return self._list(Calendar, "/calendars")

    def put_calendar(self, name: str, **fields: Any) -> Calendar:
        """`fields` are `timezone`, `dates`, `windows`, `country` and `subdivision`."""
        return Calendar(self.request("PUT", f"/calendars/{segment(name)}", fields, repeatable=True))

    def delete_calendar(self, name: str) -> None:
        self.request("DELETE", f"/calendars/{segment(name)}")
