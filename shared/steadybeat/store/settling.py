"""The consequences of an ended attempt or run: gates are handed on, and its job and parent hear of it.

Storing an outcome only flags the run. Whoever stored it settles it straight afterwards, many runs at a time,
and a scheduler settles whatever a crash left behind.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import select

from steadybeat.model.errors import Conflict
from steadybeat.model.states import DEAD, FINAL, Kind, Reason, State
from steadybeat.store import admission, events, families, job_results, locks, pools, transitions
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Dialect, Query, Record, Tx, Values

BATCH = 1_000
_MORE = ("state", "job", "instant", "parent_id", "detail", "finished_at", "reruns", "unsettled", "ordering_key")
_UNSETTLED = select(*admission.COLUMNS, *(runs.c[name] for name in _MORE))


def _by_id(dialect: Dialect) -> Query:
    return _UNSETTLED.where(dialect.among_given(runs.c.id)).order_by(runs.c.id)


def _free(dialect: Dialect) -> Query:
    return _by_id(dialect).with_for_update(skip_locked=True)


def settle(tx: Tx, ids: Collection[int]) -> None:
    _settle(tx, [run for run in tx.fetch(_free, ids) if run.unsettled])


def succeed_and_settle(tx: Tx, successes: Sequence[Values]) -> None:
    """Writes each row once instead of twice. Raises unless every attempt still holds its run."""
    if tx.update_many(transitions.SUCCEED_SETTLED, successes) != len(successes):
        raise Conflict("an attempt no longer holds its run")
    _follow_up(tx, [run for run in tx.fetch(_by_id, [success["id"] for success in successes]) if run.linked])


def settle_any(tx: Tx) -> int:
    oldest = _UNSETTLED.where(runs.c.unsettled.is_not(None)).order_by(runs.c.unsettled, runs.c.id).limit(BATCH)
    found = tx.rows(oldest.with_for_update(skip_locked=True))
    _settle(tx, found)
    return len(found)


def _settle(tx: Tx, locked: Sequence[Record]) -> None:
    if locked:
        tx.update_many(runs, [{"id": run.id, "unsettled": None} for run in locked])
        _follow_up(tx, locked)


def _follow_up(tx: Tx, locked: Sequence[Record]) -> None:
    final = [run for run in locked if run.state in FINAL]
    # Locks are always taken in this order: parents, then jobs, then lock gates, then pools.
    parents = families.concerned(tx, locked)
    job_results.note(tx, [run for run in final if run.job and not run.parent_id and run.kind != Kind.BACKFILL])
    turns = locks.leave(tx, [run.id for run in final if run.linked and (run.job or run.ordering_key)])
    admission.admit_turns(tx, turns)
    # A step may have named no pool for the next.
    pooled = [run for run in locked if run.pool or (run.steps_done and run.linked)]
    pools.leave(tx, [run for run in pooled if run.state != State.RUNNING and run.reason != Reason.AWAITING_RELEASE])
    admission.admit(tx, [run for run in locked if run.not_before is not None and run.not_before <= tx.now])
    for parent in parents:
        parent.advance()
    events.record(tx, *(_dead_letter_event(run) for run in final if run.state in DEAD and not run.parent_id))


def _dead_letter_event(run: Record) -> dict[str, object]:
    details = {"handler": run.handler, "reason": run.reason, "detail": run.detail}
    return events.event(f"run_{run.state}", run.job, run.id, details=details, alert=True)
