"""Waking stepped runs. A wake is counted on the run, and a step that ends behind the count does not park."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, func, select, update

from steadybeat.model import limits
from steadybeat.model.errors import Invalid
from steadybeat.model.states import UNFINISHED, Kind, Reason, State
from steadybeat.model.wakes import Wake
from steadybeat.store import transitions
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Record, Tx

_FACTS = select(runs.c.id, runs.c.state, runs.c.reason, runs.c.unsettled)


def find(tx: Tx, wake: Wake) -> list[int]:
    """The unfinished runs that it names, with each parent replaced by its children."""
    checked, indexed = transitions.in_state(*UNFINISHED), runs.c.state.in_(UNFINISHED)
    within = runs.c.parent_id == wake.parent if wake.parent else runs.c.parent_id.is_(None)
    searches = [
        (wake.ids, tx.among(runs.c.id, wake.ids) & checked),
        (wake.jobs, tx.among(runs.c.job, wake.jobs) & indexed),
        (wake.keys, tx.among(runs.c.key, wake.keys) & runs.c.key.is_not(None) & within & checked),
    ]
    conditions: list[ColumnElement[bool]] = [condition for names, condition in searches if names]
    ids: set[int] = set()
    while conditions:
        found = tx.rows(select(runs.c.id, runs.c.kind).where(conditions.pop()).limit(limits.WAKE_RUNS + 1))
        ids.update(run.id for run in found if run.kind == Kind.TASK)
        if max(len(ids), len(found)) > limits.WAKE_RUNS:
            raise Invalid("body", f"names more than {limits.WAKE_RUNS:,} unfinished runs; wake them by id, in parts")
        if parents := [run.id for run in found if run.kind != Kind.TASK]:
            conditions.append(tx.among(runs.c.parent_id, parents) & indexed)
    return sorted(ids)


def wake_free(tx: Tx, ids: Collection[int]) -> dict[int, bool]:
    """Returns the runs that it reached, each with whether it is still unfinished.

    It waits for no lock unless it wants only one: whoever holds a run may be about to invite another into its pool.
    """
    query = _FACTS.where(tx.among(runs.c.id, ids)).order_by(runs.c.id)
    locked = tx.rows(query.with_for_update(skip_locked=len(ids) > 1))
    if live := [run for run in locked if run.state in UNFINISHED]:
        counted = update(runs).values(wakes=func.coalesce(runs.c.wakes, 0) + 1)
        tx.change(counted.where(tx.among(runs.c.id, [run.id for run in live])))
        transitions.end_wait(tx, [run.id for run in live if _is_parked(run)], Reason.WOKEN, None)
    # Whoever came to settle these while they were locked here has passed them over.
    tx.unsettled += [run.id for run in locked if run.unsettled and not _is_parked(run)]
    gone = dict.fromkeys(ids, False) if len(ids) == 1 else {}
    return gone | {run.id: run.state in UNFINISHED for run in locked}


def _is_parked(run: Record) -> bool:
    return bool(run.state == State.PENDING and run.reason == Reason.PARKED)
