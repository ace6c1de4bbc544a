"""Parent runs. Settling drives them: a parent hears of each child's end once, under the lock of its own row.

All that a parent has yet to do is in its row, and it stays unsettled until that is done, so a crash loses nothing.
"""

from collections.abc import Collection, Sequence

from steadybeat.model.states import FINAL, Kind, State
from steadybeat.store import transitions
from steadybeat.store.families.backfill import Backfill
from steadybeat.store.families.batch import Batch
from steadybeat.store.families.family import COLUMNS, Family
from steadybeat.store.families.shards import Shards
from steadybeat.store.families.workflow import Workflow
from steadybeat.store.jobs import lock_jobs
from steadybeat.store.transaction import Record, Tx

_KINDS: dict[str, type[Family]] = {
    Kind.BATCH: Batch,
    Kind.SHARDS: Shards,
    Kind.BACKFILL: Backfill,
    Kind.WORKFLOW: Workflow,
}


def lock(tx: Tx, parent_ids: Collection[int]) -> list[Family]:
    return [_KINDS[run.kind](tx, run) for run in transitions.lock_runs(tx, parent_ids, COLUMNS)]


def concerned(tx: Tx, settling: Sequence[Record]) -> list[Family]:
    """Lock the parents that have news in these runs. Advance them once gates have been handed on."""
    woken = {run.id for run in settling if run.kind != Kind.TASK and run.state == State.RUNNING}
    ended: dict[int, list[Record]] = {}
    for run in settling:
        if run.parent_id and run.state in FINAL:
            ended.setdefault(run.parent_id, []).append(run)
    families = lock(tx, woken.union(ended))
    for family in families:
        family.woken, family.ended = family.id in woken, ended.get(family.id, [])
    if backfilled := {family.run.job for family in families if family.run.kind == Kind.BACKFILL}:
        lock_jobs(tx, backfilled)  # Now, because jobs are locked before gates.
    return families
