"""Returning ended runs to pending, through their job's concurrency policy and at the back of their key's line."""

from collections.abc import Sequence

from steadybeat.model import limits
from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.instants import micros
from steadybeat.model.overlap import Unfinished
from steadybeat.model.policy import Policy, load_policy
from steadybeat.model.states import FINAL, JobState, Kind, State, Trigger
from steadybeat.store import events, locks, outcomes, stepping, transitions, watches
from steadybeat.store.jobs import lock_jobs
from steadybeat.store.tables import attempts, runs
from steadybeat.store.transaction import Record, Tx
from steadybeat.store.triggers import Triggers

_NEEDED = "id state job trigger policy ordering_key reruns unsettled error_group token attempt worker started_at"
_NEEDED += " finished_at result kind parent_id reason due_at"
COLUMNS = [runs.c[name] for name in _NEEDED.split()]


def reopen(tx: Tx, locked: Sequence[Record], actor: str) -> dict[int, str]:
    """For runs that are settled. Returns those that were left as they are, each with the reason."""
    if not locked:
        return {}
    job_names = {run.job for run in locked if run.job}
    jobs = lock_jobs(tx, job_names)
    failing = {name for name, job in jobs.items() if job.failures}
    triggers = Triggers(tx, job_names)
    refused, accepted, key_places, linked = {}, [], [], []
    for position, run in zip(tx.new_ids(len(locked)), locked, strict=True):
        policy = _overlap_policy(run, jobs.get(run.job))
        if why := problem(run) or _overlap(run, policy, triggers, position, tx.now):
            refused[run.id] = why
            continue
        accepted.append(run)
        if run.job in failing or run.ordering_key or policy.exclusive:
            linked.append({"id": run.id, "linked": True})
        if run.ordering_key:
            key_places.append(locks.place(run.id, locks.KEY + run.ordering_key, position))
    _archive_successes(tx, accepted)
    stepping.start_over(tx, [run.id for run in accepted if run.state == State.SUCCEEDED])
    transitions.reopen(tx, [run.id for run in accepted], actor)
    tx.update_many(runs, linked)
    _restore_expiry(tx, [run for run in accepted if not run.attempt and run.due_at > tx.now])
    triggers.store()
    locks.join(tx, key_places)
    watches.touch(tx, ((run.job, run.policy) for run in accepted if run.job))
    events.record(tx, *(events.event("run_rerun", run.job, run.id, actor) for run in accepted))
    return refused


def problem(run: Record) -> str | None:
    if run.state not in FINAL:
        return f"run {run.id} is still {run.state}; wait for it to end, or cancel it"
    # Other parents reopen for each child that is rerun, so the children's own counts are the cap.
    if run.reruns >= limits.RERUNS and run.kind in (Kind.TASK, Kind.WORKFLOW):
        return f"run {run.id} has been rerun {limits.RERUNS} times, which is the limit; start a new run instead"
    return None


def _overlap_policy(run: Record, job: "Record | None") -> Policy:
    """A job that has forbidden overlaps since the run was made forbids this one too."""
    if job and job.state != JobState.BROKEN and run.kind != Kind.BACKFILL and load_policy(job.policy).exclusive:
        return load_policy(job.policy)
    return load_policy(run.policy)


def _overlap(run: Record, policy: Policy, triggers: Triggers, position: int, now: int) -> str | None:
    if run.job:
        trigger = Trigger.BACKFILL if run.trigger == Trigger.BACKFILL else Trigger.MANUAL
        again = Unfinished(run.id, State.PENDING, trigger, run.attempt, now)
        # Old work waits its turn. If it replaced, a bulk rerun would cancel all its dead letters but the last.
        verdict = triggers.judge(run.job, again, policy, position, catching_up=policy.concurrency == "replace")
        if verdict.skip:
            return f"run {run.id} would be skipped, because {verdict.detail}; rerun it when that has ended"
    return None


def _restore_expiry(tx: Tx, ahead_of_time: Sequence[Record]) -> None:
    expiring = ((run, load_policy(run.policy).expires) for run in ahead_of_time)
    tx.update_many(runs, [{"id": run.id, "expires_at": run.due_at + micros(after)} for run, after in expiring if after])


def _archive_successes(tx: Tx, reopened: Sequence[Record]) -> None:
    rows = []
    for run in reopened:
        if run.token is not None:
            ending = Ending(run.id, run.token, Outcome.SUCCEEDED, result=run.result)
            rows.append(outcomes.attempt_row(run, ending, run.finished_at))
    tx.insert_many(attempts, rows)
