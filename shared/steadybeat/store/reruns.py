"""Returning ended runs to pending, through their job's concurrency policy and at the back of their key's line."""

from collections.abc import Sequence

from steadybeat.model import limits
from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.overlap import Unfinished
from steadybeat.model.policy import load_policy
from steadybeat.model.states import FINAL, Kind, State, Trigger
from steadybeat.store import events, locks, outcomes, stepping, transitions, watches
from steadybeat.store.jobs import lock_jobs
from steadybeat.store.tables import attempts, runs
from steadybeat.store.transaction import Record, Tx
from steadybeat.store.triggers import Triggers

_NEEDED = "id state job trigger policy ordering_key reruns unsettled error_group token attempt worker started_at"
COLUMNS = [runs.c[name] for name in (*_NEEDED.split(), "finished_at", "result", "kind", "parent_id", "reason")]


def reopen(tx: Tx, locked: Sequence[Record], actor: str) -> dict[int, str]:
    """For runs that are settled. Returns those that were left as they are, each with the reason."""
    if not locked:
        return {}
    job_names = {run.job for run in locked if run.job}
    failing = {name for name, job in lock_jobs(tx, job_names).items() if job.failures}
    triggers = Triggers(tx, job_names)
    refused, accepted, key_places = {}, [], []
    for position, run in zip(tx.new_ids(len(locked)), locked, strict=True):
        if why := problem(run) or _overlap(run, triggers, position, tx.now):
            refused[run.id] = why
            continue
        accepted.append(run)
        if run.ordering_key:
            key_places.append(locks.place(run.id, locks.KEY + run.ordering_key, position))
    _archive_successes(tx, accepted)
    stepping.start_over(tx, [run.id for run in accepted if run.state == State.SUCCEEDED])
    transitions.reopen(tx, [run.id for run in accepted], actor)
    linked = [run.id for run in accepted if run.job in failing or run.ordering_key or load_policy(run.policy).exclusive]
    tx.update_many(runs, [{"id": run_id, "linked": True} for run_id in linked])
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


def _overlap(run: Record, triggers: Triggers, position: int, now: int) -> str | None:
    if run.job:
        trigger = Trigger.BACKFILL if run.trigger == Trigger.BACKFILL else Trigger.MANUAL
        again = Unfinished(run.id, State.PENDING, trigger, run.attempt, now)
        verdict = triggers.judge(run.job, again, load_policy(run.policy), position)
        if verdict.skip:
            return f"run {run.id} would be skipped, because {verdict.detail}; rerun it when that has ended"
    return None


def _archive_successes(tx: Tx, reopened: Sequence[Record]) -> None:
    rows = []
    for run in reopened:
        if run.token is not None:
            ending = Ending(run.id, run.token, Outcome.SUCCEEDED, result=run.result)
            rows.append(outcomes.attempt_row(run, ending, run.finished_at))
    tx.insert_many(attempts, rows)
