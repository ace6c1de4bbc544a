"""Dead letters, grouped by error."""

from sqlalchemy import func, select

from steadybeat.store.queries.paging import PAGE, Page, ascending, cursor_of, next_cursor
from steadybeat.store.queries.run_views import SUMMARY, summaries
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Tx

COUNTED = 100_000
"""How many dead letters a page counts. The group in which it stops shows a partial count."""


def list_groups(tx: Tx, limit: int = PAGE, cursor: str | None = None) -> Page:
    letters = select(runs.c.error_group, runs.c.id).where(runs.c.error_group.is_not(None))
    counted = ascending(letters, runs.c.error_group, cursor, COUNTED).subquery()
    grouped = select(counted.c.error_group, func.count(), func.max(counted.c.id)).group_by(counted.c.error_group)
    groups = tx.rows(ascending(grouped, counted.c.error_group, None, limit))
    following = next_cursor(groups, limit)
    partial = None
    if following is None and sum(count for _, count, _ in groups) > COUNTED:
        partial = groups[-1].error_group
        following = cursor_of(partial)
    groups = groups[:limit]
    rows = tx.rows(SUMMARY.where(tx.among(runs.c.id, [run_id for _, _, run_id in groups])))
    latest = {run["id"]: run for run in summaries(tx, rows)}
    items = [
        {"group": group, "count": count, "count_is_partial": group == partial, "latest": latest[run_id]}
        for group, count, run_id in groups
        if run_id in latest
    ]
    return {"items": items, "next_cursor": following}
