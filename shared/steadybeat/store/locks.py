"""Gates of capacity one, held from a run's turn until its final state: a job's line, and ordering keys."""

from collections.abc import Collection, Sequence
from typing import Final

from sqlalchemy import ColumnElement, delete, literal_column, select

from steadybeat.store.tables import gates, places
from steadybeat.store.transaction import Query, Tx, Values

JOB, KEY, POOL = "job:", "key:", "pool:"


class Status:
    """In the order of a line."""

    HELD: Final = 0
    INVITED: Final = 1
    WAITING: Final = 2


def place(run_id: int, gate: str, position: int, status: int = Status.WAITING) -> Values:
    return {"run_id": run_id, "gate": gate, "position": position, "status": status}


def lock_gates(tx: Tx, names: Collection[str]) -> None:
    """Whoever changes a line holds its gate's row, or a leaver and a joiner could each miss the other."""
    tx.upsert(gates, [{"name": name} for name in sorted(names)])


def join(tx: Tx, new_places: Sequence[Values]) -> list[int]:
    """Returns the runs whose turn has come."""
    names = {new["gate"] for new in new_places}
    lock_gates(tx, names)
    tx.insert_many(places, new_places)
    return _hand_on(tx, names)


def leave(tx: Tx, run_ids: Collection[int]) -> list[int]:
    """Returns the runs whose turn has come."""
    if not run_ids:
        return []
    theirs = tx.among(places.c.run_id, run_ids)
    names = {name for name in tx.values(select(places.c.gate).where(theirs)) if not name.startswith(POOL)}
    if names:
        lock_gates(tx, names)
        tx.change(delete(places).where(theirs, ~places.c.gate.startswith(POOL)))
    return _hand_on(tx, names)


def blocking(tx: Tx, run_ids: Collection[int]) -> dict[int, str]:
    """For each run that still waits for a lock, that gate."""
    if not run_ids:
        return {}
    found = tx.rows(select(places.c.run_id, places.c.gate, places.c.status).where(tx.among(places.c.run_id, run_ids)))
    return {run_id: gate for run_id, gate, status in found if status == Status.WAITING and not gate.startswith(POOL)}


def in_line(tx: Tx, run_ids: Collection[int], prefix: str) -> set[int]:
    found = tx.rows(select(places.c.run_id, places.c.gate).where(tx.among(places.c.run_id, run_ids)))
    return {run_id for run_id, gate in found if gate.startswith(prefix)}


def line(gate: "str | ColumnElement[str]") -> Query:
    """The runs at a gate, holders first. Naming the status opens the index to it."""
    any_status = places.c.status >= literal_column(str(Status.HELD))
    return select(places.c.run_id).where(places.c.gate == gate, any_status).order_by(places.c.status, places.c.position)


_LINE = line(gates.c.name)
_HEADS = select(
    gates.c.name,
    _LINE.limit(1).scalar_subquery(),
    _LINE.with_only_columns(places.c.status).limit(1).scalar_subquery(),
)


def _hand_on(tx: Tx, names: Collection[str]) -> list[int]:
    if not names:
        return []
    heads = tx.rows(_HEADS.where(tx.among(gates.c.name, names)))
    if empty := [name for name, run_id, _ in heads if run_id is None]:
        tx.change(delete(gates).where(tx.among(gates.c.name, empty)))
    turns = [
        {"run_id": run_id, "gate": name, "status": Status.HELD}
        for name, run_id, status in heads
        if status == Status.WAITING
    ]
    tx.update_many(places, turns)
    return [turn["run_id"] for turn in turns]
