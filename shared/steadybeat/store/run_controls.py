"""What a person does to runs: cancel, resume, rerun, discard and release."""

from collections.abc import Collection

from sqlalchemy import select, update

from steadybeat.model import limits
from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.errors import Conflict, NotFound
from steadybeat.model.states import DEAD, FINAL, Kind, Reason, State, Trigger
from steadybeat.store import events, outcomes, releases, reruns, settling, transitions
from steadybeat.store.families import rerunning
from steadybeat.store.families.rerunning import Which
from steadybeat.store.nodes import SILENCE
from steadybeat.store.tables import nodes, runs
from steadybeat.store.transaction import Record, Tx


def lock_run(tx: Tx, run_id: int) -> Record:
    for run in transitions.lock_runs(tx, [run_id], reruns.COLUMNS):
        return run
    raise no_such_run(run_id)


def no_such_run(run_id: int) -> NotFound:
    return NotFound(f"there is no run {run_id}; it may have been removed by retention")


def cancel(tx: Tx, run_id: int, actor: str, force: bool = False) -> None:
    """A step that is running is left to finish, unless `force` is set."""
    run = lock_run(tx, run_id)
    if run.state == State.CANCELLED:
        return
    if run.state in FINAL:
        raise Conflict(f"run {run_id} has already ended as {run.state}, so there is nothing to cancel")
    forced = force and run.state == State.RUNNING
    transitions.cancel(tx, [run_id], f"cancelled by {actor}", Reason.CANCELLED_BY_FORCE if forced else None)
    events.record(tx, events.event("run_cancelled", run.job, run_id, actor))


def resume(tx: Tx, run_id: int, actor: str) -> None:
    run = lock_run(tx, run_id)
    if run.state != State.PENDING or run.reason not in (Reason.PAUSED, Reason.RESTORED):
        fix = "; wake it instead" if run.reason == Reason.PARKED else ""
        raise Conflict(f"run {run_id} has not paused for a person, so there is nothing to resume{fix}")
    transitions.end_wait(tx, [run_id], Reason.RESUMED, f"resumed by {actor}")
    events.record(tx, events.event("run_resumed", run.job, run_id, actor))


def rerun(tx: Tx, run_id: int, actor: str, which: Which | None = None) -> None:
    """`which` chooses among a parent's children."""
    run = lock_run(tx, run_id)
    if which and run.kind == Kind.TASK:
        raise Conflict(f"run {run_id} has no children to choose from; rerun it without naming which")
    if refused := rerun_many(tx, [run_id], actor, which):
        raise Conflict(refused[run_id])


def rerun_many(tx: Tx, ids: Collection[int], actor: str, which: Which | None = None) -> dict[int, str]:
    """Returns the runs that were left as they are, each with the reason."""
    locked = transitions.lock_runs(tx, ids, reruns.COLUMNS)
    if unsettled := [run.id for run in locked if run.unsettled and run.state in FINAL]:
        settling.settle(tx, unsettled)
    refused = rerunning.rerun(tx, [run for run in locked if run.parent_id or run.kind != Kind.TASK], actor, which)
    return refused | reruns.reopen(tx, [run for run in locked if not run.parent_id and run.kind == Kind.TASK], actor)


def discard(tx: Tx, run_id: int, actor: str) -> bool:
    """A batch or a backfill stands for its dead children. Returns whether it has more of them for another call."""
    run = lock_run(tx, run_id)
    if run.state not in DEAD:
        raise Conflict(f"run {run_id} is {run.state}; only a failed or lost run can be discarded")
    if run.trigger == Trigger.PARENT:
        raise Conflict(f"run {run_id} is a part of run {run.parent_id}, which is the dead letter; discard that")
    if run.kind not in (Kind.BATCH, Kind.BACKFILL):
        discard_many(tx, [run_id], actor)
        return False
    dead = select(runs.c.id).where(runs.c.parent_id == run_id, runs.c.state.in_(DEAD), runs.c.error_group.is_not(None))
    ids = tx.values(dead.limit(limits.BULK_ITEMS))
    discard_many(tx, ids, actor)
    return len(ids) == limits.BULK_ITEMS


def lock_dead_letters(tx: Tx, ids: Collection[int]) -> list[Record]:
    locked = transitions.lock_runs(tx, ids, (runs.c.id, runs.c.job, runs.c.error_group))
    return [run for run in locked if run.error_group]


def discard_many(tx: Tx, ids: Collection[int], actor: str) -> int:
    dead = lock_dead_letters(tx, ids)
    tx.change(update(runs).where(tx.among(runs.c.id, [run.id for run in dead])).values(error_group=None))
    events.record(tx, *(events.event("run_discarded", run.job, run.id, actor) for run in dead))
    return len(dead)


def release(tx: Tx, run_id: int, actor: str) -> None:
    """A person vouches that an attempt is over and uses nothing: one on a silent worker, or one awaiting release."""
    awaited = releases.release_by_hand(tx, run_id, actor)
    run = lock_run(tx, run_id)
    if not awaited:
        _give_up_attempt(tx, run, actor)
        releases.release_by_hand(tx, run_id, actor)
    events.record(tx, events.event("run_released", run.job, run_id, actor))


def check_release(tx: Tx, run_id: int, actor: str) -> None:
    if not releases.request_check(tx, run_id):
        raise Conflict(f"run {run_id} is {lock_run(tx, run_id).state} and is not awaiting release")
    events.record(tx, events.event("release_check_asked", lock_run(tx, run_id).job, run_id, actor))


def _give_up_attempt(tx: Tx, run: Record, actor: str) -> None:
    run_id = run.id
    if run.state != State.RUNNING or run.worker is None:
        raise Conflict(f"run {run_id} is {run.state} and has no attempt to release")
    heard_at = tx.value(select(nodes.c.heartbeat_at).where(nodes.c.id == run.worker))
    if (heard_at or 0) > tx.now - SILENCE:
        raise Conflict(f"run {run_id} is healthy on worker {run.worker}; cancel it instead")
    summary = f"released by {actor} while worker {run.worker} was silent, so the outcome is unknown"
    lost = Ending(run_id, run.token, Outcome.LOST, Reason.RELEASED, summary=summary, presumed=True)
    outcomes.end_attempts(tx, [lost])
