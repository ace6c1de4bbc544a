"""Stepped runs: what the end of a step makes of its run, and keeping their history short."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, select, update

from steadybeat.model import limits
from steadybeat.model.endings import Ending, Step
from steadybeat.model.instants import micros
from steadybeat.model.policy import load_policy
from steadybeat.model.states import Reason, State
from steadybeat.store import events, transitions
from steadybeat.store.locks import POOL
from steadybeat.store.references import POOLS
from steadybeat.store.tables import attempts, gates, output, runs
from steadybeat.store.transaction import Record, Tx, Values

_TRIM_EVERY = 10


def move(tx: Tx, run: Record, ending: Ending, step: Step) -> Values:
    """The run's new values. A step that ends well renews the budgets, so only one that keeps failing uses them up."""
    reason, detail = ending.reason, ending.summary
    pool = run.pool if reason == Reason.PAUSED else step.pool or load_policy(run.policy).pool
    if pool and pool != run.pool and not tx.row(POOLS.where(gates.c.name == POOL + pool)):
        missing = f"its next step is in pool {pool!r}, which does not exist"
        reason, detail = Reason.PAUSED, f"{missing}; create it with `steadybeat pool set`, then resume the run"
    not_before = step.until if step.wait is None else tx.now + micros(step.wait)
    values: Values = {
        "id": run.id,
        "state": State.PENDING,
        "reason": reason,
        "detail": detail,
        "not_before": None if reason == Reason.PAUSED else not_before,
        "finished_at": None,
        "due_at": max(tx.now, not_before or 0),
        "retries_used": 0,
        "losses": 0,
        "continuation": step.continuation,
        "steps_done": (run.steps_done or 0) + 1,
        "wakes_seen": step.wakes_seen,
        "pool": pool,
        "linked": True if pool or run.linked else None,
    }
    if reason == Reason.PAUSED and not run.stop:
        details = {"handler": run.handler, "detail": detail}
        events.record(tx, events.event("run_paused", run.job, run.id, details=details, alert=True))
    trim(tx, run, values["steps_done"])
    return values | overruled(tx, run, reason, step.wakes_seen)


def overruled(tx: Tx, run: Record, reason: str | None, wakes_seen: int | None) -> Values:
    """For a run that is about to wait: what a cancel or a wake that came meanwhile changes."""
    if run.stop:
        at_boundary = run.stop == Reason.CANCELLED_WHILE_RUNNING and reason in Reason.BETWEEN_STEPS
        why = Reason.CANCELLED_AT_STEP_BOUNDARY if at_boundary else run.stop
        cancelled = {"state": State.CANCELLED, "reason": why, "detail": run.detail}
        return cancelled | {"not_before": None, "finished_at": tx.now}
    if reason == Reason.PARKED and (run.wakes or 0) > (wakes_seen or 0):
        return {"reason": Reason.WOKEN, "not_before": tx.now, "due_at": tx.now}
    return {}


def store(tx: Tx, stepped: Sequence[tuple[Record, Values]]) -> None:
    """A run that is due and has no gate would pass admission untouched, so it is queued in this transaction."""
    at_once, others = [], []
    for run, values in stepped:
        if not values["linked"] and values["not_before"] is not None and values["not_before"] <= tx.now:
            at_once.append((run, values))
        else:
            others.append(values)
    transitions.queue_next_steps(tx, at_once)
    transitions.leave_attempts(tx, others)


def trim(tx: Tx, run: Record, turn: int) -> None:
    if turn % _TRIM_EVERY == 0 and (oldest := run.attempt - limits.STEP_HISTORY) > 0:
        tx.change(delete(attempts).where(attempts.c.run_id == run.id, attempts.c.number <= oldest))
        tx.change(delete(output).where(output.c.run_id == run.id, output.c.attempt <= oldest))


def start_over(tx: Tx, succeeded: Collection[int]) -> None:
    """For a rerun. A run that did not succeed goes on from its last state instead."""
    if succeeded:
        query = select(runs.c.id, runs.c.policy, runs.c.steps_done).where(tx.among(runs.c.id, succeeded))
        for run in (run for run in tx.rows(query) if run.steps_done):
            fresh = {"continuation": None, "steps_done": 0, "pool": load_policy(run.policy).pool}
            tx.change(update(runs).where(runs.c.id == run.id).values(fresh))
