"""What an operator does to a job without editing it: pause, resume and run now."""

from collections.abc import Collection

from steadybeat.model import data
from steadybeat.model.errors import Conflict
from steadybeat.model.instants import rfc3339
from steadybeat.model.policy import load_policy
from steadybeat.model.schedules import build
from steadybeat.model.schemas import check_fan_out
from steadybeat.model.states import JobState, Reason, Trigger
from steadybeat.store import creation, events, planning, watches
from steadybeat.store.firing import job_draft
from steadybeat.store.jobs import lock_job, lock_jobs
from steadybeat.store.tables import jobs
from steadybeat.store.transaction import Record, Tx
from steadybeat.store.triggers import Triggers

# How `state_detail` begins. Ending a group's maintenance must not start a job that was stopped for its own reasons.
_ALONE, _IN_BULK = "paused by", "paused in bulk by"


def pause(tx: Tx, names: Collection[str], actor: str, why: str | None = None, in_bulk: bool = False) -> list[str]:
    """Returns the jobs that were not paused before, or only in bulk and now by name. Runs that exist carry on."""
    changed = [
        name
        for name, job in lock_jobs(tx, names).items()
        if job.state != JobState.PAUSED or (not in_bulk and _was(job, _IN_BULK))
    ]
    detail = f"{_IN_BULK if in_bulk else _ALONE} {actor} at {rfc3339(planning.new_anchor(tx.now))}"
    detail += f": {why}" if why else ""
    paused = {"state": JobState.PAUSED, "state_detail": detail, "next_fire_at": None}
    tx.update_many(jobs, [{"name": name} | paused for name in changed])
    details = {"why": why} if why else None
    events.record(tx, *(events.event("job_paused", name, actor=actor, details=details) for name in changed))
    return changed


def resume(tx: Tx, names: Collection[str], actor: str, in_bulk: bool = False) -> list[str]:
    """Returns the jobs that it resumed. In bulk, it leaves those that were paused by name or for failing."""
    locked = lock_jobs(tx, names).values()
    paused = [job for job in locked if job.state == JobState.PAUSED and not (in_bulk and _was(job, _ALONE))]
    busy = planning.await_planned_runs(tx, {job.name: job.schedule for job in paused})
    resumed = []
    for job in paused:
        try:
            plan = planning.plan(job.schedule, job.anchor, max(tx.now, job.last_fired_at or 0), job.name in busy)
        except Exception as error:
            raise Conflict(f"the schedule of job {job.name!r} cannot be read ({error}); save the job again") from None
        passed = _skip_passed_one_off(tx, job) if plan["state"] == JobState.FINISHED else None
        resumed.append({"name": job.name, "failures": 0, "last_fired_at": passed or job.last_fired_at} | plan)
    tx.update_many(jobs, resumed)
    watches.restart(tx, ((job.name, job.policy) for job in paused))
    events.record(tx, *(events.event("job_resumed", job.name, actor=actor) for job in paused))
    return [job.name for job in paused]


def trigger(tx: Tx, name: str, actor: str, args: str | None = None, trace_id: str | None = None) -> int:
    """`args` replaces the job's arguments for this run."""
    job = lock_job(tx, name)
    if job.state == JobState.BROKEN:
        raise Conflict(f"job {name!r} is broken: {job.state_detail}")
    policy = load_policy(job.policy)
    if args:
        check_fan_out(args, policy.shards, job.steps)
    triggers = Triggers(tx, [name] if policy.exclusive else [])
    row = job_draft(tx.new_ids(1)[0], job, policy, Trigger.MANUAL, tx.now, tx.now)
    row.update(args=args or row["args"], trace_id=trace_id or row["trace_id"])
    triggers.add(row, policy)
    triggers.store()
    watches.touch(tx, [(name, job.policy)])
    events.record(tx, events.event("run_triggered", name, row["id"], actor))
    return int(row["id"])


def _was(job: Record, paused_how: str) -> bool:
    return str(job.state_detail).startswith(paused_how)


def _skip_passed_one_off(tx: Tx, job: Record) -> int | None:
    """A one-off job that was paused over its time never runs, and its history says why."""
    stored = data.load(job.schedule)
    instant = build(stored, job.anchor).next_after(job.last_fired_at or 0) if "at" in stored else None
    if instant is not None:
        row = job_draft(tx.new_ids(1)[0], job, load_policy(job.policy), Trigger.SCHEDULE, instant, tx.now)
        row["linked"] = None
        creation.skip(row, Reason.PAUSED, job.state_detail)
        creation.store(tx, [row])
    return instant
