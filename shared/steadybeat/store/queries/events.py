"""Who changed what: a job's history, a run's, or everything."""

from sqlalchemy import select

from steadybeat.store.queries.paging import PAGE, SCAN, Page, by_id, next_cursor, page, within
from steadybeat.store.queries.shown import View, parsed, time_of
from steadybeat.store.tables import events
from steadybeat.store.transaction import Record, Tx


def list_events(
    tx: Tx,
    job: str | None = None,
    run_id: int | None = None,
    limit: int = PAGE,
    cursor: str | None = None,
    actor: str | None = None,
    kind: str | None = None,
) -> Page:
    """Newest first. Their details were masked when they were recorded."""
    query = select(events)
    if job or run_id:
        column = events.c.run_id if run_id else events.c.job
        query = within(tx, query, column, run_id or job)
    if not (actor or kind or (job and run_id)):
        return page(tx.rows(by_id(query, events.c.id, cursor, limit)), limit, _view)
    # No index serves these, so they sift a limited stretch.
    ids = tx.values(by_id(query.with_only_columns(events.c.id), events.c.id, cursor, SCAN))
    sieve = (events.c[name] == value for name, value in (("actor", actor), ("kind", kind), ("job", job)) if value)
    sifted = select(events).where(tx.among(events.c.id, ids[:SCAN]), *(check.is_(True) for check in sieve))
    rows = tx.rows(by_id(sifted, events.c.id, None, limit))
    return {"items": [_view(row) for row in rows[:limit]], "next_cursor": next_cursor(rows, limit, ids, SCAN)}


def _view(event: Record) -> View:
    facts = {name: getattr(event, name) for name in ("id", "kind", "job", "run_id", "actor")}
    return facts | {"at": time_of(event.at), "details": parsed(event.data) or {}}
