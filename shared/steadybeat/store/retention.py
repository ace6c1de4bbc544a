"""Removing old history, a small batch at a time."""

from collections.abc import Sequence

from sqlalchemy import delete, exists, select

from steadybeat.model.instants import SECOND
from steadybeat.model.states import DEAD, UNFINISHED, Kind, State
from steadybeat.store import transitions
from steadybeat.store.tables import (
    ACROSS_ALL_RUNS,
    attempts,
    edges,
    events,
    idempotency_keys,
    nodes,
    output,
    places,
    releases,
    runs,
)
from steadybeat.store.transaction import Record, Tx

BATCH = 1_000
KEY_LIFE = 7 * 86_400 * SECOND
_NODE_LIFE = 3_600 * SECOND
_FACTS = [runs.c[name] for name in ("id", "kind", "parent_id", "created_at", "finished_at", "error_group", "unsettled")]


def prune_runs(tx: Tx, age: int, after_id: int) -> int | None:
    """Walks the table by id. Returns the id to go on from, or None on reaching runs that are too young."""
    cutoff = tx.now - age
    seen = tx.rows(select(*_FACTS).where(runs.c.id > after_id).order_by(runs.c.id).limit(BATCH))
    # Read again under the lock, in case someone is rerunning one.
    locked = transitions.lock_runs(tx, [run.id for run in seen if _is_old(run, cutoff)], _FACTS)
    old = {run.id: run for run in locked if _is_old(run, cutoff)}
    if old:
        for table in (idempotency_keys, places):
            for run_id in tx.values(select(table.c.run_id).where(tx.among(table.c.run_id, list(old)))):
                old.pop(run_id, None)
    if (unfinished := _remove(tx, list(old.values()))) is not None:
        return unfinished - 1
    return seen[-1].id if len(seen) == BATCH and not cutoff <= seen[-1].created_at <= tx.now else None


def prune_keys(tx: Tx) -> bool:
    """A key lives for a week, and for as long as its run is unfinished. Returns whether more may be due."""
    keys = idempotency_keys
    state = select(runs.c.state).where(runs.c.id == keys.c.run_id).scalar_subquery()
    aged = select(keys.c.key, state).where(keys.c.created_at < tx.now - KEY_LIFE).order_by(keys.c.created_at)
    found = tx.rows(aged.limit(BATCH))
    tx.update_many(keys, [{"key": key, "created_at": tx.now} for key, state in found if state in UNFINISHED])
    tx.change(delete(keys).where(tx.among(keys.c.key, [key for key, state in found if state not in UNFINISHED])))
    return len(found) == BATCH


def prune_events(tx: Tx, age: int) -> bool:
    """Returns whether more may be due."""
    oldest = tx.rows(select(events.c.id, events.c.at).order_by(events.c.id).limit(BATCH))
    old = [event.id for event in oldest if event.at < tx.now - age]
    tx.change(delete(events).where(tx.among(events.c.id, old)))
    return len(old) == BATCH


def prune_nodes(tx: Tx) -> None:
    holds_a_run = exists().where(ACROSS_ALL_RUNS, runs.c.state == State.RUNNING, runs.c.worker == nodes.c.id)
    gone = tx.values(select(nodes.c.id).where(nodes.c.heartbeat_at < tx.now - _NODE_LIFE, ~holds_a_run).limit(BATCH))
    tx.change(delete(nodes).where(tx.among(nodes.c.id, gone)))


def _is_old(run: Record, cutoff: int) -> bool:
    return not (run.parent_id or run.error_group or run.unsettled) and (run.finished_at or cutoff) < cutoff


def _remove(tx: Tx, old: Sequence[Record]) -> int | None:
    """Children go before their parent. Returns the id of the parent it had no room to finish, if any."""
    ids = [run.id for run in old if run.kind == Kind.TASK]
    room, unfinished = BATCH, None
    for parent in (run for run in old if run.kind != Kind.TASK):
        if _has_open_descendant(tx, parent.id):
            continue
        children = tx.rows(select(*_FACTS).where(runs.c.parent_id == parent.id).limit(room))
        room -= len(children)
        if _remove(tx, children) is not None or not room:
            unfinished = parent.id
            break
        ids.append(parent.id)
    if ids:
        for table in (attempts, output, edges, releases):
            tx.change(delete(table).where(tx.among(table.c.run_id, ids)))
        tx.change(delete(runs).where(tx.among(runs.c.id, ids)))
    return unfinished


def _has_open_descendant(tx: Tx, parent_id: int) -> bool:
    doubtful = select(runs.c.id, runs.c.state, runs.c.error_group).where(
        runs.c.parent_id == parent_id, runs.c.state.in_((*UNFINISHED, *DEAD))
    )
    if tx.row(doubtful.where(runs.c.error_group.is_not(None) | transitions.in_state(*UNFINISHED)).limit(1)):
        return True
    return any(_has_open_descendant(tx, child.id) for child in tx.rows(doubtful.where(runs.c.kind != Kind.TASK)))
