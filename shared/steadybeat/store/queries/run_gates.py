"""The gates that a run holds or waits at."""

from sqlalchemy import select

from steadybeat.store.locks import JOB, Status
from steadybeat.store.queries.shown import View
from steadybeat.store.tables import places, runs
from steadybeat.store.transaction import Tx

_HOLDERS_NAMED = 5


def gates_of(tx: Tx, run_id: int) -> list[View]:
    statuses = {place.gate: place.status for place in tx.rows(select(places).filter_by(run_id=run_id))}
    if job := tx.value(select(runs.c.overlap_lock).where(runs.c.id == run_id)):
        statuses[JOB + job] = Status.HELD
    views = []
    for gate, status in sorted(statuses.items()):
        kind, _, name = gate.partition(":")
        holders = select(places.c.run_id).filter_by(gate=gate, status=Status.HELD).order_by(places.c.position)
        behind = tx.values(holders.limit(_HOLDERS_NAMED)) if status == Status.WAITING else []
        views.append({"kind": kind, "name": name, "held": status == Status.HELD, "behind": behind})
    return views
