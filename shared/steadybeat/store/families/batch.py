"""A batch: a grouping of submissions, each with its own state, attempts and key."""

from collections.abc import Sequence

from sqlalchemy import bindparam

from steadybeat.model import data
from steadybeat.model.errors import Conflict, NotFound
from steadybeat.model.policy import Policy
from steadybeat.model.specs import Submission, Work
from steadybeat.model.states import Kind, State, Trigger
from steadybeat.store import creation, references, submissions, transitions
from steadybeat.store.families.family import COLUMNS, Family, Verdict
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Tx


class Batch(Family):
    def stop(self) -> None:
        self.notes.pop("open", None)
        super().stop()

    def verdict(self) -> Verdict | None:
        return None if self.notes.get("open") else super().verdict()

    def add(self, items: Sequence[Submission]) -> None:
        references.check(self.tx, items, bulk=True)
        drafts = submissions.drafts(self.tx, items)
        self.adopt(drafts)
        self.save()
        creation.store(self.tx, drafts)


def create(
    tx: Tx, items: Sequence[Submission], keep_open: bool = False, labels: str | None = None, trace_id: str | None = None
) -> int:
    (batch_id,) = tx.new_ids(1)
    row = creation.draft(batch_id, Work(handler=None, labels=labels), Policy(), Trigger.SUBMIT, tx.now, tx.now)
    row.update(kind=Kind.BATCH, state=State.RUNNING, started_at=tx.now, linked=True)
    row.update(trace_id=trace_id or row["trace_id"], context=data.canonical({"open": True} if keep_open else {}))
    tx.insert_many(runs, [row])
    _lock(tx, batch_id).add(items)
    if not items:
        transitions.wake_parent(tx, batch_id)
    return batch_id


def append(tx: Tx, batch_id: int, items: Sequence[Submission]) -> int:
    batch = _lock(tx, batch_id)
    if batch.run.stop or not batch.notes.get("open"):
        raise Conflict(f"batch {batch_id} is closed; to add items later, create a batch with open: true")
    if tx.met_duplicate:  # The unique index refused the last try, so find the key to name it.
        with_key = batch.children(runs.c.id).where(runs.c.key == bindparam("wanted"))
        if taken := next((item.key for item in items if tx.row(with_key, {"wanted": item.key})), None):
            raise Conflict(f"batch {batch_id} already has an item with key {taken!r}, so none was added; leave it out")
    batch.add(items)
    return batch_id


def close(tx: Tx, batch_id: int) -> None:
    batch = _lock(tx, batch_id)
    if batch.notes.pop("open", None):
        batch.save()
        transitions.wake_parent(tx, batch_id)


def _lock(tx: Tx, batch_id: int) -> Batch:
    for run in transitions.lock_runs(tx, [batch_id], COLUMNS):
        if run.kind == Kind.BATCH:
            return Batch(tx, run)
    raise NotFound(f"there is no batch {batch_id}; use the id of the run that creating the batch returned")
