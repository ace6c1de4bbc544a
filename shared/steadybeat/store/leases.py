"""Attempts that are running: what a worker holds, and whose lease has ended."""

from collections.abc import Collection, Sequence

from sqlalchemy import Text, select

from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.instants import micros
from steadybeat.model.policy import load_policy
from steadybeat.model.states import Reason, State
from steadybeat.store import outcomes
from steadybeat.store.nodes import SILENCE
from steadybeat.store.prepared import given
from steadybeat.store.tables import ACROSS_ALL_RUNS, nodes, runs
from steadybeat.store.transaction import Dialect, Query, Record, Tx
from steadybeat.store.transitions import in_state, lock_runs

_HEARD_AT = select(nodes.c.heartbeat_at).where(nodes.c.id == runs.c.worker).scalar_subquery()
_RUNNING = select(runs.c.id, runs.c.token, runs.c.worker, runs.c.policy, runs.c.started_at, _HEARD_AT.label("heard_at"))


def held_by(tx: Tx, worker: str) -> Sequence[Record]:
    return tx.fetch(_held, worker=worker)


def _held(_: Dialect) -> Query:
    running = (ACROSS_ALL_RUNS, runs.c.state == State.RUNNING, runs.c.worker == given("worker", Text()))
    return select(runs.c.id, runs.c.token, runs.c.stop, runs.c.handler).where(*running)


def lost_and_untouched(tx: Tx, ids: Collection[int]) -> set[int]:
    """Those that are still open dead letters."""
    found = tx.rows(select(runs.c.id, runs.c.error_group).where(tx.among(runs.c.id, ids), in_state(State.LOST)))
    return {run.id for run in found if run.error_group}


def ended(tx: Tx, contact: int, after_id: int, limit: int) -> tuple[list[Ending], int]:
    """Attempts whose lease has ended, and the id to go on from, or 0.

    `contact` is how long the caller has reached the database without a break. A worker's silence for longer than
    that may be the database's fault.
    """
    now = tx.now
    found = tx.fetch(_on_silent_workers, heard_since=now - SILENCE, after_id=after_id, limit=limit)
    endings = []
    for run_id, token, worker, policy, started_at, heard_at in found:
        lease = load_policy(policy).lease_seconds
        # The claim was a sign of life too.
        if lease is not None and min(contact, now - max(heard_at or 0, started_at)) >= micros(lease):
            summary = f"worker {worker} was silent for its whole lease of {lease:g} s, so the outcome is unknown"
            lost = Ending(run_id, token, Outcome.LOST, Reason.LEASE_EXPIRED, summary=summary, presumed=True)
            endings.append(lost)
    return endings, found[-1][0] if len(found) == limit else 0


def _on_silent_workers(_: Dialect) -> Query:
    live = select(nodes.c.id).where(nodes.c.heartbeat_at > given("heard_since"))
    running = _RUNNING.where(ACROSS_ALL_RUNS, runs.c.state == State.RUNNING, runs.c.id > given("after_id"))
    silent = running.where(runs.c.worker.is_not(None), runs.c.worker.not_in(live))
    return silent.order_by(runs.c.id).limit(given("limit"))


def expire(tx: Tx, contact: int, after_id: int, limit: int) -> int:
    """Returns how many attempts were given up. Leases are read again under the lock, in case one was just renewed."""
    suspects = [ending.run_id for ending in ended(tx, contact, after_id, limit)[0]]
    locked = {run.id for run in lock_runs(tx, suspects, [runs.c.id])}
    endings = [ending for ending in ended(tx, contact, after_id, limit)[0] if ending.run_id in locked]
    outcomes.end_attempts(tx, endings)
    return len(endings)
