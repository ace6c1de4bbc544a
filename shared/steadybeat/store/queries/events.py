"""Who changed what: a job's history, a run's, or everything."""

from sqlalchemy import select

from steadybeat.store.queries.paging import PAGE, Page, by_id, page, within
from steadybeat.store.queries.shown import View, parsed, time_of
from steadybeat.store.tables import events
from steadybeat.store.transaction import Record, Tx


def list_events(
    tx: Tx, job: str | None = None, run_id: int | None = None, limit: int = PAGE, cursor: str | None = None
) -> Page:
    """Newest first. Their details were masked when they were recorded."""
    query = select(events)
    if job or run_id:
        column = events.c.run_id if run_id else events.c.job
        query = within(tx, query, column, run_id or job)
    return page(tx.rows(by_id(query, events.c.id, cursor, limit)), limit, _view)


def _view(event: Record) -> View:
    facts = {name: getattr(event, name) for name in ("id", "kind", "job", "run_id", "actor")}
    return facts | {"at": time_of(event.at), "details": parsed(event.data) or {}}
