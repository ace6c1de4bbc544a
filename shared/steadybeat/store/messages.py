"""Queued runs, seen as messages that may need publishing again."""

from collections.abc import Collection

from sqlalchemy import select

from steadybeat.model.states import State
from steadybeat.store import transitions
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Tx

_LANE = (runs.c.queue, runs.c.priority, runs.c.published_at)
_HEAD = select(*_LANE).where(runs.c.published_at.is_not(None)).order_by(*_LANE).limit(1)
_MOST_LANES = 1_000


def lanes(tx: Tx) -> dict[tuple[str, int], int]:
    """Each queue and priority that has queued runs, with the time of its oldest message. One index probe each."""
    found: dict[tuple[str, int], int] = {}
    lane = tx.row(_HEAD)
    while lane is not None and len(found) < _MOST_LANES:
        queue, priority, found[lane.queue, lane.priority] = lane
        lane = tx.row(_HEAD.where(runs.c.queue == queue, runs.c.priority > priority)) or tx.row(
            _HEAD.where(runs.c.queue > queue)
        )
    return found


def republish_older(tx: Tx, queue: str, priority: int, before: int, limit: int) -> int:
    lane = (runs.c.queue == queue, runs.c.priority == priority, runs.c.published_at < before)
    oldest = select(*transitions.ROUTING).where(*lane).order_by(runs.c.published_at).limit(limit)
    locked = tx.rows(oldest.with_for_update(skip_locked=True))
    transitions.enqueue(tx, locked)
    return len(locked)


def restamp(tx: Tx, ids: Collection[int]) -> list[int]:
    """For runs that a worker hands back to the broker: returns those still queued, noted as published now."""
    still_queued = [run.id for run in transitions.lock_runs(tx, ids, [runs.c.id], State.QUEUED)]
    tx.update_many(runs, [{"id": run_id, "published_at": tx.now} for run_id in still_queued])
    return still_queued
