"""What a person does to runs: cancel, rerun, discard and release."""

from collections.abc import Collection, Sequence

from sqlalchemy import select, update

from steadybeat.model import limits
from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.errors import Conflict, NotFound
from steadybeat.model.overlap import Unfinished
from steadybeat.model.policy import load_policy
from steadybeat.model.states import FINAL, Reason, State, Trigger
from steadybeat.store import events, locks, outcomes, settling, transitions
from steadybeat.store.jobs import lock_jobs
from steadybeat.store.nodes import SILENCE
from steadybeat.store.tables import attempts, nodes, runs
from steadybeat.store.transaction import Record, Tx
from steadybeat.store.triggers import Triggers

_NEEDED = "id state job trigger policy ordering_key reruns unsettled error_group token attempt worker started_at"
_COLUMNS = [runs.c[name] for name in (*_NEEDED.split(), "finished_at", "result", "kind", "parent_id")]


def lock_run(tx: Tx, run_id: int) -> Record:
    for run in transitions.lock_runs(tx, [run_id], _COLUMNS):
        return run
    raise no_such_run(run_id)


def no_such_run(run_id: int) -> NotFound:
    return NotFound(f"there is no run {run_id}; it may have been removed by retention")


def cancel(tx: Tx, run_id: int, actor: str) -> None:
    run = lock_run(tx, run_id)
    if run.state == State.CANCELLED:
        return
    if run.state in FINAL:
        raise Conflict(f"run {run_id} has already ended as {run.state}, so there is nothing to cancel")
    transitions.cancel(tx, [run_id], f"cancelled by {actor}")
    events.record(tx, events.event("run_cancelled", run.job, run_id, actor))


def rerun(tx: Tx, run_id: int, actor: str) -> None:
    lock_run(tx, run_id)
    if refused := rerun_many(tx, [run_id], actor):
        raise Conflict(refused[run_id])


def rerun_many(tx: Tx, ids: Collection[int], actor: str) -> dict[int, str]:
    """Returns the runs that were left as they are, each with the reason."""
    locked = transitions.lock_runs(tx, ids, _COLUMNS)
    if unsettled := [run.id for run in locked if run.unsettled and run.state in FINAL]:
        settling.settle(tx, unsettled)
    job_names = {run.job for run in locked if run.job}
    failing = {name for name, job in lock_jobs(tx, job_names).items() if job.failures}
    triggers = Triggers(tx, job_names)
    refused, accepted, key_places = {}, [], []
    for position, run in zip(tx.new_ids(len(locked)), locked, strict=True):
        if problem := _rerun_problem(run, triggers, position, tx.now):
            refused[run.id] = problem
            continue
        accepted.append(run)
        if run.ordering_key:
            key_places.append(locks.place(run.id, locks.KEY + run.ordering_key, position))
    _archive_successes(tx, accepted)
    transitions.reopen(tx, [run.id for run in accepted], actor)
    linked = [run.id for run in accepted if run.job in failing or run.ordering_key or load_policy(run.policy).exclusive]
    tx.update_many(runs, [{"id": run_id, "linked": True} for run_id in linked])
    triggers.store()
    locks.join(tx, key_places)
    events.record(tx, *(events.event("run_rerun", run.job, run.id, actor) for run in accepted))
    return refused


def discard(tx: Tx, run_id: int, actor: str) -> None:
    run = lock_run(tx, run_id)
    if run.state not in (State.FAILED, State.LOST):
        raise Conflict(f"run {run_id} is {run.state}; only a failed or lost run can be discarded")
    discard_many(tx, [run_id], actor)


def lock_dead_letters(tx: Tx, ids: Collection[int]) -> list[Record]:
    locked = transitions.lock_runs(tx, ids, (runs.c.id, runs.c.job, runs.c.error_group))
    return [run for run in locked if run.error_group]


def discard_many(tx: Tx, ids: Collection[int], actor: str) -> int:
    dead = lock_dead_letters(tx, ids)
    tx.change(update(runs).where(tx.among(runs.c.id, [run.id for run in dead])).values(error_group=None))
    events.record(tx, *(events.event("run_discarded", run.job, run.id, actor) for run in dead))
    return len(dead)


def release(tx: Tx, run_id: int, actor: str) -> None:
    """A person vouches that a silent worker's attempt is over."""
    run = lock_run(tx, run_id)
    if run.state != State.RUNNING or run.worker is None:
        raise Conflict(f"run {run_id} is {run.state} and has no attempt to release")
    heard_at = tx.value(select(nodes.c.heartbeat_at).where(nodes.c.id == run.worker))
    if (heard_at or 0) > tx.now - SILENCE:
        raise Conflict(f"run {run_id} is healthy on worker {run.worker}; cancel it instead")
    summary = f"released by {actor} while worker {run.worker} was silent, so the outcome is unknown"
    outcomes.end_attempts(tx, [Ending(run_id, run.token, Outcome.LOST, Reason.RELEASED, summary=summary)])
    events.record(tx, events.event("run_released", run.job, run_id, actor))


def _rerun_problem(run: Record, triggers: Triggers, position: int, now: int) -> str | None:
    if run.state not in FINAL:
        return f"run {run.id} is still {run.state}; wait for it to end, or cancel it"
    if run.reruns >= limits.RERUNS:
        return f"run {run.id} has been rerun {limits.RERUNS} times, which is the limit; start a new run instead"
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
