"""What the end of a run means for its job: a streak of failures, a one-off finished, the next fixed delay."""

from collections.abc import Sequence

from steadybeat.model.policy import load_policy
from steadybeat.model.states import DEAD, JobState, State
from steadybeat.store import events, job_controls, planning
from steadybeat.store.firing import flag_broken
from steadybeat.store.jobs import lock_jobs
from steadybeat.store.tables import jobs
from steadybeat.store.transaction import Record, Tx


def note(tx: Tx, ended: Sequence[Record]) -> None:
    by_job: dict[str, list[Record]] = {}
    for run in ended:
        by_job.setdefault(run.job, []).append(run)
    if not by_job:
        return
    locked = lock_jobs(tx, by_job)
    _plan_after_runs(tx, [job for job in locked.values() if _awaits_end_of_run(job)], by_job)
    streaks, recoveries, to_pause = [], [], {}
    for name, job in locked.items():
        failures = job.failures
        for run in sorted(by_job[name], key=lambda run: run.finished_at):
            failures = failures + 1 if run.state in DEAD else 0 if run.state == State.SUCCEEDED else failures
        if failures == job.failures:
            continue
        streaks.append({"name": name, "failures": failures})
        if not failures:
            recoveries.append(events.event("job_recovered", name, by_job[name][-1].id, alert=True))
        elif job.state == JobState.ACTIVE and failures >= (_failures_to_pause(tx, job) or failures + 1):
            to_pause[name] = failures
    tx.update_many(jobs, streaks)
    events.record(tx, *recoveries)
    for name, failures in to_pause.items():
        job_controls.pause(tx, [name], "Steadybeat", f"{failures} runs in a row failed")
        events.record(tx, events.event("job_paused_by_failures", name, details={"failures": failures}, alert=True))


def _awaits_end_of_run(job: Record) -> bool:
    return job.state == JobState.ACTIVE and job.next_fire_at is None and job.schedule is not None


def _plan_after_runs(tx: Tx, awaiting: Sequence[Record], ended: dict[str, list[Record]]) -> None:
    busy = planning.await_planned_runs(tx, {job.name: job.schedule for job in awaiting})
    plans = []
    for job in awaiting:
        if job.name not in busy and (ends := [run.finished_at for run in ended[job.name] if run.instant]):
            try:
                plan = planning.plan(job.schedule, job.anchor, max(*ends, job.last_fired_at or 0))
            except Exception as error:  # One bad row must not stop the settling of others.
                flag_broken(tx, job.name, f"its schedule cannot be read: {error}")
            else:
                plans.append({"name": job.name} | plan)
    tx.update_many(jobs, plans)


def _failures_to_pause(tx: Tx, job: Record) -> int | None:
    try:
        return load_policy(job.policy).pause_after_failures
    except Exception as error:
        flag_broken(tx, job.name, f"its policies cannot be read: {error!r}")
        return None
