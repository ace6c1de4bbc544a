"""Making runs. A draft is a row for `runs`; it may be held or skipped before it is stored."""

import os
from collections.abc import Sequence
from typing import Any

from steadybeat.model.instants import micros
from steadybeat.model.policy import Policy
from steadybeat.model.states import Kind, Reason, State
from steadybeat.store import admission, locks
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Route, Tx, Values


def draft(run_id: int, work: Any, policy: Policy, trigger: str, scheduled_for: int, now: int) -> Values:
    """`work` has the attributes of `Work`: a submission, or a row of a job."""
    row: Values = {
        "id": run_id,
        "state": State.QUEUED,
        "kind": Kind.TASK,
        "trigger": trigger,
        "trace_id": os.urandom(16).hex(),
        "handler": work.handler,
        "args": work.args,
        "policy": work.policy,
        "queue": policy.queue,
        "priority": policy.priority,
        "scheduled_for": scheduled_for,
        "created_at": now,
        "due_at": now,
    }
    if work.labels:
        row["labels"] = work.labels
    if work.ordering_key:
        row["ordering_key"] = work.ordering_key
    if work.steps:
        row.update(kind=Kind.WORKFLOW, steps=work.steps)
    elif policy.shards:
        row["kind"] = Kind.SHARDS
    elif policy.pool:
        row["pool"] = policy.pool
    if policy.expires:
        row["expires_at"] = now + micros(policy.expires)
    return row


def hold(row: Values, reason: str, until: int, detail: str | None = None) -> None:
    if until <= row["due_at"]:
        return
    if "expires_at" in row:
        row["expires_at"] += until - row["due_at"]
    row.update(state=State.PENDING, reason=reason, detail=detail, not_before=until, due_at=until)


def skip(row: Values, reason: str, detail: str | None) -> None:
    row.update(state=State.SKIPPED, reason=reason, detail=detail, finished_at=row["created_at"])
    row.update(not_before=None, expires_at=None, unsettled=row.get("linked"))


def store(tx: Tx, drafts: Sequence[Values], job_places: Sequence[Values] = ()) -> None:
    """A run with nothing to wait for is born queued, so the common case is one insert."""
    new_places = list(job_places)
    lined_up = {new["run_id"] for new in new_places}
    to_admit = []
    now = tx.now
    for row in drafts:
        run_id = row["id"]
        if row["state"] == State.SKIPPED:
            if row["unsettled"]:
                tx.unsettled.append(run_id)
            continue
        if "ordering_key" in row:
            new_places.append(locks.place(run_id, locks.KEY + row["ordering_key"], run_id))
        if "ordering_key" in row or "pool" in row or run_id in lined_up or row["kind"] != Kind.TASK:
            row["linked"] = True
            if row["state"] == State.QUEUED:
                row.update(state=State.PENDING, reason=Reason.WAITING_FOR_LOCK)
                to_admit.append(run_id)
        elif row["state"] == State.QUEUED:
            row["published_at"] = now
            tx.queued.setdefault(Route(row["queue"], row["priority"], row["handler"]), []).append(run_id)
    tx.insert_many(runs, drafts)
    turns = locks.join(tx, new_places)
    admission.admit_ids(tx, to_admit)
    admission.admit_turns(tx, set(turns).difference(row["id"] for row in drafts) if turns else ())
