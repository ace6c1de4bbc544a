"""Bringing back jobs that were planned while the database's clock was ahead."""

from collections.abc import Collection

from steadybeat.model import data, schedules
from steadybeat.model.instants import SECOND, rfc3339
from steadybeat.model.states import JobState
from steadybeat.store import events, planning, watches
from steadybeat.store.jobs import lock_jobs
from steadybeat.store.tables import jobs
from steadybeat.store.transaction import Record, Tx

_SLACK = 60 * SECOND


def expected_instant(job: Record, now: int) -> int | None:
    """The next instant by the job's schedule, if the stored one is later than that."""
    if job.next_fire_at is None or job.next_fire_at <= now + _SLACK:
        return None
    try:
        expected = schedules.build(data.load(job.schedule), _anchor(job, now)).next_after(now)
    except Exception:  # It is flagged as broken when it falls due.
        return None
    return expected if expected is not None and expected + _SLACK < job.next_fire_at else None


def replan(tx: Tx, names: Collection[str], actor: str) -> list[str]:
    """Returns the jobs that needed it. An instant that fired early keeps its run, and the unique key bars a second."""
    now, rows, found = tx.now, [], lock_jobs(tx, names)
    for job in found.values():
        expected = expected_instant(job, now)
        paused_ahead = job.state == JobState.PAUSED and max(job.last_fired_at or 0, job.anchor) > now + _SLACK
        if expected or (paused_ahead and '"at"' not in (job.schedule or "")):
            last = job.last_fired_at if (job.last_fired_at or 0) <= now else None
            rows.append(
                {"name": job.name, "next_fire_at": expected, "anchor": _anchor(job, now), "last_fired_at": last}
            )
    tx.update_many(jobs, rows)
    changed = [found[row["name"]] for row in rows]
    watches.restart(tx, ((job.name, job.policy) for job in changed))
    was = {job.name: {"was": job.next_fire_at and rfc3339(job.next_fire_at)} for job in changed}
    events.record(tx, *(events.event("job_replanned", name, actor=actor, details=was[name]) for name in was))
    return list(was)


def _anchor(job: Record, now: int) -> int:
    return int(min(job.anchor, planning.new_anchor(now)))
