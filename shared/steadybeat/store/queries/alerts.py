"""Open alerts, which are what needs attention, and the receivers that hear of them."""

from sqlalchemy import func, select

from steadybeat.model import data
from steadybeat.model.alerts.digest import Digest
from steadybeat.model.alerts.kinds import HEADLINES
from steadybeat.store.alerts.receivers import IN_USE
from steadybeat.store.queries.paging import PAGE, Page, ascending, page
from steadybeat.store.queries.shown import View, time_of
from steadybeat.store.tables import alerts, receivers
from steadybeat.store.transaction import Query, Record, Tx

COUNTED = 10_000
_TOLD = alerts.c.told_at.is_not(None)


def list_alerts(
    tx: Tx, kind: str | None = None, job: str | None = None, limit: int = PAGE, cursor: str | None = None
) -> Page:
    """By kind and subject."""
    query = select(alerts).where(_TOLD)
    if job:
        query = query.where(alerts.c.job == job)
    return page(tx.rows(ascending(_of_kind(query, kind) if kind else query, alerts.c.key, cursor, limit)), limit, _view)


def count_alerts(tx: Tx) -> dict[str, int]:
    """By kind, each up to `COUNTED`."""
    some = (_of_kind(select(alerts.c.key).where(_TOLD), kind).limit(COUNTED).subquery() for kind in HEADLINES)
    counts = tx.rows(select(*(select(func.count()).select_from(keys).scalar_subquery() for keys in some)))[0]
    return dict(zip(HEADLINES, counts, strict=True))


def list_receivers(tx: Tx) -> Page:
    """Those that a scheduler has named lately."""
    found = tx.rows(select(receivers).where(receivers.c.seen_at > tx.now - IN_USE).order_by(receivers.c.name))
    return {"items": [_receiver(row) for row in found], "next_cursor": None}


def _of_kind(query: Query, kind: str) -> Query:
    return query.where(alerts.c.key > f"{kind}:", alerts.c.key < f"{kind};")


def _view(alert: Record) -> View:
    facts = {name: getattr(alert, name) for name in ("kind", "subject", "job", "run_id", "summary", "times")}
    times = {name: time_of(getattr(alert, name)) for name in ("opened_at", "seen_at")}
    return facts | times | {"headline": HEADLINES[alert.kind][0].format(alert.subject)}


def _receiver(row: Record) -> View:
    facts = {"name": row.name, "labels": data.load(row.labels), "failures": row.failures}
    return facts | {
        "undelivered": Digest.load(row.sending, row.waiting).counts.total(),
        "sent_at": time_of(row.sent_at),
    }
