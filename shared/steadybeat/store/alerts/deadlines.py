"""Looking at jobs with deadlines, each only when one of them could have passed."""

from collections.abc import Collection, Iterator

from sqlalchemy import delete, select

from steadybeat.model.alerts.deadlines import Since, Watched, judge
from steadybeat.model.alerts.kinds import Finding
from steadybeat.model.states import JobState, State, Trigger
from steadybeat.store.alerts import opening
from steadybeat.store.alerts.latest import policy_of, with_last_success
from steadybeat.store.tables import runs, watches
from steadybeat.store.transaction import Tx
from steadybeat.store.triggers import unfinished_runs
from steadybeat.store.watches import has_deadline

_BATCH = 500


def survey(tx: Tx) -> bool:
    """Returns whether more may be due."""
    due = select(watches.c.job).where(watches.c.check_at <= tx.now).order_by(watches.c.check_at)
    if tx.row(due.limit(1)) is None:
        return False
    opening.take_turn(tx)
    # Locked before the jobs are read, so that a change made meanwhile asks for another look afterwards.
    names = tx.values(due.limit(_BATCH).with_for_update(skip_locked=True))
    findings, kept = [], []
    for watched in _watched(tx, names):
        broken, check_at = judge(watched, tx.now)
        findings += broken
        since = watched.without_success.at if watched.without_success else tx.now
        kept.append({"job": watched.job, "check_at": check_at, "since": since})
    tx.update_many(watches, kept)
    tx.change(delete(watches).where(tx.among(watches.c.job, set(names).difference(row["job"] for row in kept))))
    opening.report(tx, findings)
    return len(names) == _BATCH


def broken_now(tx: Tx, names: Collection[str]) -> list[Finding]:
    return [finding for watched in _watched(tx, names) for finding in judge(watched, tx.now)[0]] if names else []


def _watched(tx: Tx, names: Collection[str]) -> Iterator[Watched]:
    since = {row.job: row.since for row in tx.rows(select(watches).where(tx.among(watches.c.job, names)))}
    # Jobs before runs: an instant that fires in between is then seen as both, and not as neither.
    found = with_last_success(tx, since)
    unfinished = unfinished_runs(tx, found)
    running = [run.id for theirs in unfinished.values() for run in theirs if run.state == State.RUNNING]
    starts = tx.rows(select(runs.c.id, runs.c.started_at).where(tx.among(runs.c.id, running))) if running else ()
    started = {run_id: Since(at, run_id) for run_id, at in starts if at}
    for name, job in found.items():
        if not has_deadline(job.policy):
            continue
        own = [run for run in unfinished.get(name, ()) if run.trigger != Trigger.BACKFILL]
        active = job.state == JobState.ACTIVE
        follows_a_run = active and job.schedule and job.next_fire_at is None
        yield Watched(
            name,
            policy_of(job),
            # Whatever its state: a parent is running while its first child still waits.
            [Since(run.due_at, run.id) for run in own if not run.attempt],
            [started[run.id] for run in own if run.id in started],
            Since(max(since[name], job.success_at or 0)) if active else None,
            tx.now if own or follows_a_run else job.next_fire_at,
        )
