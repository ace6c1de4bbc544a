"""Named calendars."""

from sqlalchemy import select

from steadybeat.model.errors import NotFound
from steadybeat.store.queries.paging import PAGE, Page, ascending, page
from steadybeat.store.queries.shown import View, parsed, time_of
from steadybeat.store.tables import calendars
from steadybeat.store.transaction import Record, Tx


def list_calendars(tx: Tx, limit: int = PAGE, cursor: str | None = None) -> Page:
    return page(tx.rows(ascending(select(calendars), calendars.c.name, cursor, limit)), limit, _view)


def get_calendar(tx: Tx, name: str) -> View:
    calendar = tx.row(select(calendars).where(calendars.c.name == name))
    if calendar is None:
        raise NotFound(f"there is no calendar named {name!r}; `steadybeat calendar list` shows them")
    return _view(calendar)


def _view(calendar: Record) -> View:
    empty: View = {"timezone": "UTC", "dates": [], "windows": [], "country": None, "subdivision": None}
    definition = parsed(calendar.definition) or {}
    return {"name": calendar.name, **empty, **definition, "updated_at": time_of(calendar.updated_at)}
