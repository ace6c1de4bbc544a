"""The way from pending to queued: first the run's time, then its locks, then its pool."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import select

from steadybeat.model.states import Kind, Reason, State
from steadybeat.store import locks, pools, transitions
from steadybeat.store.prepared import given
from steadybeat.store.statements import earliest
from steadybeat.store.tables import gates, runs
from steadybeat.store.transaction import Dialect, Query, Record, Tx

COLUMNS = (*transitions.ROUTING, runs.c.kind, runs.c.pool, runs.c.reason, runs.c.linked, runs.c.not_before)
_LOCK_REASONS = {locks.JOB: Reason.WAITING_FOR_LOCK, locks.KEY: Reason.WAITING_FOR_KEY}
_EXPIRED = "it had not started when it expired"
_PARENTS_PER_PASS = 10


def admit(tx: Tx, locked: Sequence[Record]) -> None:
    """For pending runs whose time has come."""
    blocked = locks.blocking(tx, [run.id for run in locked if run.linked])
    for prefix, reason in _LOCK_REASONS.items():
        transitions.wait_at_gate(tx, [run_id for run_id, gate in blocked.items() if gate.startswith(prefix)], reason)
    let_through(tx, [run for run in locked if run.id not in blocked])


def let_through(tx: Tx, free: Sequence[Record]) -> None:
    """For pending runs that wait for neither a time nor a lock."""
    if parents := [run.id for run in free if run.kind != Kind.TASK]:
        transitions.start_parents(tx, parents)
    pools.join(tx, [run for run in free if run.kind == Kind.TASK and run.pool])
    if unpooled := [run for run in free if run.kind == Kind.TASK and not run.pool]:
        transitions.enqueue(tx, unpooled)


def admit_ids(tx: Tx, ids: Collection[int]) -> None:
    admit(tx, transitions.lock_runs(tx, ids, COLUMNS, State.PENDING))


def admit_turns(tx: Tx, ids: Collection[int]) -> None:
    """For runs that were just handed a lock. Those that also wait for something else are admitted when that ends."""
    # The reason is read under the row's lock, so a run that is about to start waiting is not missed.
    locked = transitions.lock_runs(tx, ids, COLUMNS, State.PENDING)
    admit(tx, [run for run in locked if run.reason in _LOCK_REASONS.values() and run.not_before is None])


def admit_due(tx: Tx, limit: int) -> int:
    due = select(*COLUMNS).where(runs.c.not_before <= tx.now, runs.c.unsettled.is_(None))
    locked = tx.rows(due.order_by(runs.c.not_before).limit(limit).with_for_update(skip_locked=True))
    admit(tx, locked)
    return len(locked)


def crowded_instant(tx: Tx, soonest: int, latest: int, size: int) -> int | None:
    """An instant in that span from now for which at least `size` runs wait."""
    for (instant,) in tx.fetch(_nth_waiting, soonest=tx.now + soonest, latest=tx.now + latest, before=size - 1):
        if tx.fetch(_nth_waiting, soonest=instant, latest=instant, before=size - 1):
            return int(instant)
    return None


def _nth_waiting(_: Dialect) -> Query:
    ahead = select(runs.c.not_before).where(runs.c.not_before.between(given("soonest"), given("latest")))
    return ahead.order_by(runs.c.not_before).offset(given("before")).limit(1)


def queue_for(tx: Tx, instant: int, limit: int) -> None:
    """Queue runs that wait for nothing but this instant, as of that instant. The caller publishes them then."""
    ungated = (runs.c.kind == Kind.TASK, runs.c.pool.is_(None), runs.c.ordering_key.is_(None))
    waiting = select(*transitions.ROUTING).where(runs.c.not_before == instant, runs.c.reason == Reason.RUN_AT, *ungated)
    tx.now = instant
    transitions.enqueue(tx, tx.rows(waiting.limit(limit).with_for_update(skip_locked=True)))


def expire_due(tx: Tx, limit: int) -> None:
    due = select(runs.c.id, runs.c.state).where(runs.c.expires_at <= tx.now).order_by(runs.c.expires_at)
    locked = tx.rows(due.limit(limit).with_for_update(skip_locked=True))
    transitions.close_waiting(tx, [run.id for run in locked], State.SKIPPED, Reason.EXPIRED, _EXPIRED)
    _expire_locked_parents(tx, [run.id for run in locked if run.state == State.RUNNING][:_PARENTS_PER_PASS])


def expire_parents(tx: Tx, ids: Collection[int]) -> bool:
    """For a worker about to start their children, since no scheduler may be alive. False means ask again."""
    due = select(runs.c.id).where(tx.among(runs.c.id, ids), runs.c.expires_at + 0 <= tx.now).order_by(runs.c.id)
    return _expire_locked_parents(tx, tx.values(due.with_for_update()))


def _expire_locked_parents(tx: Tx, ids: Collection[int]) -> bool:
    unclear = transitions.cancel_unbegun(tx, ids, _EXPIRED, Reason.EXPIRED)
    tx.update_many(runs, [{"id": run_id, "expires_at": None} for run_id in ids if run_id not in unclear])
    return not unclear


_UPCOMING = (
    earliest(runs.c.not_before).label("admit"),
    earliest(runs.c.expires_at).label("expire"),
    earliest(gates.c.wake_at).label("refill"),
    select(runs.c.id)
    .where(runs.c.unsettled.is_not(None))
    .order_by(runs.c.unsettled, runs.c.id)
    .limit(1)
    .label("unsettled"),
)


def _upcoming(dialect: Dialect) -> Query:
    return select(dialect.now, *_UPCOMING)


def upcoming(tx: Tx) -> tuple[Any, ...]:
    """The database's time, the next instant of each kind of wait, and a run that is yet to be settled."""
    return tx.fetch(_upcoming)[0]
