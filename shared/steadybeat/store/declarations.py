"""Jobs that decorators define. Of the definitions that live workers hold, the one first seen most lately counts.

So an old worker in a rolling deploy changes nothing, and a rollback takes hold when the last newer worker is gone.
"""

import hashlib
from collections.abc import Mapping, Sequence

from sqlalchemy import select

from steadybeat.model import data
from steadybeat.model.specs import CONFIGURATION, JobSpec, changed_fields
from steadybeat.model.states import JobState
from steadybeat.store import nodes
from steadybeat.store.jobs import CODE
from steadybeat.store.tables import declarations, jobs
from steadybeat.store.transaction import Tx


def digest(spec: JobSpec) -> str:
    return hashlib.sha256(data.canonical([getattr(spec, name) for name in CONFIGURATION]).encode()).hexdigest()[:32]


def declare(tx: Tx, digests: Mapping[str, str]) -> None:
    rows = [{"job": job, "digest": value, "first_seen_at": tx.now} for job, value in sorted(digests.items())]
    tx.upsert(declarations, rows)


def outdated(tx: Tx, specs: Sequence[JobSpec]) -> list[JobSpec]:
    """Those of a worker's definitions that count and are not what is stored."""
    stored = {job.name: job for job in tx.rows(select(jobs).where(tx.among(jobs.c.name, [s.name for s in specs])))}
    differing = [
        spec
        for spec in specs
        if (job := stored.get(spec.name)) is None
        or (job.source != CODE or job.state == JobState.BROKEN or changed_fields(job, spec))
    ]
    if not differing:
        return []
    live = nodes.declared_jobs(tx)
    history = select(declarations).where(tx.among(declarations.c.job, [spec.name for spec in differing]))
    newest = {
        row.job: row.digest
        for row in tx.rows(history.order_by(declarations.c.first_seen_at, declarations.c.digest))
        if row.digest in live.get(row.job, ())
    }
    return [spec for spec in differing if newest.get(spec.name) == digest(spec)]
