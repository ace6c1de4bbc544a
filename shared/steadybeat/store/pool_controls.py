"""Creating, changing and deleting pools."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, select

from steadybeat.model import data
from steadybeat.model.errors import Conflict, NotFound
from steadybeat.model.pools import LIMITS, Pool
from steadybeat.store import events, pools
from steadybeat.store.locks import POOL, line, lock_gates
from steadybeat.store.references import POOLS
from steadybeat.store.tables import gates, jobs
from steadybeat.store.transaction import Tx


def no_such_pool(name: str) -> NotFound:
    return NotFound(f"there is no pool named {name!r}; `steadybeat pool list` shows them")


def save(tx: Tx, name: str, limits: Mapping[str, Any], actor: str) -> None:
    """It takes effect at once, and opens a pool that failures had closed. Running attempts carry on."""
    gate = POOL + name
    lock_gates(tx, [gate])
    next_start_at = tx.value(select(gates.c.next_start_at).where(gates.c.name == gate))
    if next_start_at:  # A faster rate must not wait out the gap of a slower one.
        next_start_at = min(next_start_at, tx.now + Pool(**limits).spacing)
    state = {"failures": 0, "closed_until": None, "next_start_at": next_start_at}
    tx.update_many(gates, [{"name": gate, **dict.fromkeys(LIMITS), **limits, **state}])
    pools.refill(tx, [gate])
    events.record(tx, events.event("pool_saved", actor=actor, details={"pool": name, **limits}))


def create_missing(tx: Tx, declared: Mapping[str, Mapping[str, Any]], actor: str) -> int:
    """Returns how many. A pool that exists is left alone, so that a deploy does not undo what an operator has set."""
    names = [POOL + name for name in declared]
    lock_gates(tx, names)
    missing = set(names).difference(tx.values(POOLS.where(tx.among(gates.c.name, names))))
    for gate in sorted(missing):
        save(tx, gate.removeprefix(POOL), declared[gate.removeprefix(POOL)], actor)
    return len(missing)


def remove(tx: Tx, name: str, actor: str) -> None:
    gate = POOL + name
    if not tx.row(POOLS.where(gates.c.name == gate).with_for_update()):
        raise no_such_pool(name)
    mention = data.canonical({"pool": name})[1:-1]
    names_it = jobs.c.policy.contains(mention, autoescape=True) | jobs.c.steps.contains(mention, autoescape=True)
    if user := tx.value(select(jobs.c.name).where(names_it).limit(1)):
        raise Conflict(f"job {user!r} uses pool {name!r}; change that job first")
    if run_id := tx.value(line(gate).limit(1)):
        raise Conflict(f"run {run_id} is in pool {name!r}; wait until the pool is empty, or cancel its runs")
    tx.change(delete(gates).where(gates.c.name == gate))
    events.record(tx, events.event("pool_deleted", actor=actor, details={"pool": name}))
