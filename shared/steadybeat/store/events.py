"""One log for the audit trail, each job's history and the alert outbox."""

from typing import Any

from steadybeat.model import data
from steadybeat.store.tables import events
from steadybeat.store.transaction import Tx, Values


def event(
    kind: str,
    job: str | None = None,
    run_id: int | None = None,
    actor: str | None = None,
    details: dict[str, Any] | None = None,
    alert: bool = False,
) -> Values:
    """`details` must be masked already."""
    text = data.canonical(details) if details else None
    return {"kind": kind, "job": job, "run_id": run_id, "actor": actor, "data": text, "unsent": alert or None}


def record(tx: Tx, *new_events: Values) -> None:
    tx.insert_many(events, [new | {"at": tx.now} for new in new_events])
