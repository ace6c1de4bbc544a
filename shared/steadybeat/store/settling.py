"""The consequences of an ended attempt or run: gates are handed on, and its job and parent hear of it.

Storing an outcome only flags the run. Whoever stored it settles it straight afterwards, many runs at a time,
and a scheduler settles whatever a crash left behind.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import select, update

from steadybeat.model.states import DEAD, FINAL, Kind, Reason, State
from steadybeat.store import admission, events, families, job_results, locks, pools
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Record, Tx

BATCH = 1_000
_MORE = ("state", "job", "instant", "parent_id", "detail", "finished_at", "reruns", "unsettled", "ordering_key")
_UNSETTLED = select(*admission.COLUMNS, *(runs.c[name] for name in _MORE))


def settle(tx: Tx, ids: Collection[int]) -> None:
    found = tx.rows(_UNSETTLED.where(tx.among(runs.c.id, ids)).order_by(runs.c.id).with_for_update(skip_locked=True))
    _settle(tx, [run for run in found if run.unsettled])


def settle_any(tx: Tx) -> int:
    oldest = _UNSETTLED.where(runs.c.unsettled.is_not(None)).order_by(runs.c.unsettled, runs.c.id).limit(BATCH)
    found = tx.rows(oldest.with_for_update(skip_locked=True))
    _settle(tx, found)
    return len(found)


def _settle(tx: Tx, locked: Sequence[Record]) -> None:
    if not locked:
        return
    tx.change(update(runs).where(tx.among(runs.c.id, [run.id for run in locked])).values(unsettled=None))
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
