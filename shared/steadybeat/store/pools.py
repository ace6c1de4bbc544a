"""Gates with a capacity and a rate, held for one attempt.

A pool invites as many waiting runs as it expects to let in, so the broker holds no crowd, and decides at the claim.
"""

from collections.abc import Collection, Sequence
from dataclasses import fields

from sqlalchemy import delete, func, select, update

from steadybeat.model.instants import SECOND
from steadybeat.model.pools import Pool
from steadybeat.model.states import Reason, State
from steadybeat.store import transitions
from steadybeat.store.locks import POOL, Status, lock_gates, place
from steadybeat.store.tables import gates, places
from steadybeat.store.transaction import Record, Tx, Values

_COLUMNS = [gates.c[field.name] for field in fields(Pool)]
_PRIORITY_STEP = 1 << 56
_FAILURES = (Reason.ERROR, Reason.RETRY, Reason.RETRIES_EXHAUSTED, Reason.TIMEOUT, Reason.NOT_IDEMPOTENT)


def join(tx: Tx, locked: Sequence[Record]) -> None:
    if not locked:
        return
    pools = _lock(tx, {POOL + run.pool for run in locked})
    tx.insert_many(
        places, [place(run.id, POOL + run.pool, (9 - run.priority) * _PRIORITY_STEP + tx.now) for run in locked]
    )
    transitions.wait_at_gate(tx, [run.id for run in locked], Reason.WAITING_FOR_POOL)
    _fill(tx, pools)


def enter(tx: Tx, pool_name: str, claim: Values) -> bool:
    """Claim an invited run, or send it back to its place if the pool has closed or shrunk since."""
    gate, run_id = POOL + pool_name, claim["claim_id"]
    pools = _lock(tx, [gate])
    pool = pools[gate]
    its_place = (places.c.run_id == run_id) & (places.c.gate == gate)
    if tx.value(select(places.c.status).where(its_place)) != Status.INVITED:
        return False
    allowed = pool.room(_taken(tx, gate).get(Status.HELD, 0)) > 0 and pool.starts_allowed(tx.now) > 0
    if allowed:
        if not tx.update_many(transitions.CLAIM, [claim]):
            return False
        pool.note_start(tx.now)
    elif not transitions.wait_at_gate(tx, [run_id], Reason.WAITING_FOR_POOL):
        return False
    tx.change(update(places).where(its_place).values(status=Status.HELD if allowed else Status.WAITING))
    if pool.rate or not allowed:
        _fill(tx, pools)
    return allowed


def leave(tx: Tx, ended: Sequence[Record]) -> None:
    if not ended:
        return
    by_id = {run.id: run for run in ended}
    theirs = tx.among(places.c.run_id, by_id)
    found = tx.rows(select(places.c.run_id, places.c.gate, places.c.status).where(theirs).order_by(places.c.run_id))
    found = [row for row in found if row.gate.startswith(POOL)]
    if not found:
        return
    pools = _lock(tx, {row.gate for row in found})
    tx.change(delete(places).where(theirs, places.c.gate.startswith(POOL)))
    for run_id, gate, status in found:
        run = by_id[run_id]
        went_well = run.state == State.SUCCEEDED or run.reason in Reason.BETWEEN_STEPS
        if status == Status.HELD and (went_well or run.reason in _FAILURES):
            pools[gate].note_end(not went_well, tx.now)
    _fill(tx, pools)


def refill(tx: Tx, names: Collection[str]) -> None:
    _fill(tx, _lock(tx, names))


def wake_due(tx: Tx, limit: int) -> None:
    """Pools that were waiting for time to pass."""
    if names := tx.values(select(gates.c.name).where(gates.c.wake_at <= tx.now).order_by(gates.c.wake_at).limit(limit)):
        refill(tx, names)


def _lock(tx: Tx, names: Collection[str]) -> dict[str, Pool]:
    query = select(gates.c.name, *_COLUMNS).where(tx.among(gates.c.name, names)).order_by(gates.c.name)
    found = tx.rows(query.with_for_update())
    if len(found) < len(names):
        lock_gates(tx, names)
        found = tx.rows(query)
    return {name: Pool(*values) for name, *values in found}


def _taken(tx: Tx, gate: str) -> dict[int, int]:
    inside = (places.c.gate == gate) & (places.c.status < Status.WAITING)
    counts = tx.rows(select(places.c.status, func.count().label("runs")).where(inside).group_by(places.c.status))
    return {row.status: row.runs for row in counts}


def _fill(tx: Tx, pools: dict[str, Pool]) -> None:
    for gate, pool in pools.items():
        taken = _taken(tx, gate)
        room = pool.room(sum(taken.values()))
        wanted = max(0, min(room, pool.starts_allowed(tx.now) - taken.get(Status.INVITED, 0)))
        line = select(places.c.run_id).where(places.c.gate == gate, places.c.status == Status.WAITING)
        first = tx.values(line.order_by(places.c.position, places.c.run_id).limit(wanted + 1)) if room > 0 else []
        # A run that was cancelled meanwhile keeps its invitation until it is settled, which fills the pool again.
        tx.update_many(places, [{"run_id": run, "gate": gate, "status": Status.INVITED} for run in first[:wanted]])
        if invited := transitions.lock_runs(tx, first[:wanted], transitions.ROUTING, State.PENDING):
            transitions.enqueue(tx, invited)
        wake_at = None
        if len(first) > wanted:
            soon = tx.now + min(SECOND, max(SECOND // 50, pool.spacing))
            wake_at = pool.opens_at() if pool.opens_at() > tx.now else soon
        state = {"failures": pool.failures, "closed_until": pool.closed_until, "next_start_at": pool.next_start_at}
        tx.update_many(gates, [{"name": gate, "wake_at": wake_at, **state}])
