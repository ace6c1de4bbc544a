"""Which job a run belongs to, also through its parents."""

from collections.abc import Collection

from sqlalchemy import select

from steadybeat.store.tables import runs
from steadybeat.store.transaction import Tx


def jobs_of(tx: Tx, run_ids: Collection[int]) -> set[str | None]:
    """None stands for runs that have no job, or do not exist."""
    owners: set[str | None] = set()
    ids = set(run_ids)
    while ids:
        found = tx.rows(select(runs.c.job, runs.c.parent_id).where(tx.among(runs.c.id, ids)))
        owners.update(run.job for run in found if run.job or not run.parent_id)
        if len(found) < len(ids):
            owners.add(None)
        ids = {run.parent_id for run in found if run.parent_id and not run.job}
    return owners
