"""What the end of a run means for its job: a streak of failures, a one-off finished, the next fixed delay."""

from collections.abc import Sequence

from steadybeat.model import data
from steadybeat.model.policy import load_policy
from steadybeat.model.states import DEAD, JobState, State
from steadybeat.store import events, job_controls, planning
from steadybeat.store.jobs import lock_jobs
from steadybeat.store.tables import jobs
from steadybeat.store.transaction import Record, Tx


def note(tx: Tx, ended: Sequence[Record]) -> None:
    by_job: dict[str, list[Record]] = {}
    for run in ended:
        by_job.setdefault(run.job, []).append(run)
    if not by_job:
        return
    streaks, plans, recoveries, to_pause = [], [], [], {}
    for name, job in lock_jobs(tx, by_job).items():
        failures = job.failures
        for run in sorted(by_job[name], key=lambda run: run.finished_at):
            failures = failures + 1 if run.state in DEAD else 0 if run.state == State.SUCCEEDED else failures
            if run.instant and _awaits_end_of_run(job, run):
                after = max(run.finished_at, job.last_fired_at)
                plans.append({"name": name} | planning.plan(job.schedule, job.anchor, after))
        if failures == job.failures:
            continue
        streaks.append({"name": name, "failures": failures})
        if not failures:
            recoveries.append(events.event("job_recovered", name, by_job[name][-1].id, alert=True))
        elif job.state == JobState.ACTIVE and failures >= (
            load_policy(job.policy).pause_after_failures or failures + 1
        ):
            to_pause[name] = failures
    tx.update_many(jobs, streaks)
    tx.update_many(jobs, list({plan["name"]: plan for plan in plans}.values()))
    events.record(tx, *recoveries)
    for name, failures in to_pause.items():
        job_controls.pause(tx, [name], "Steadybeat", f"{failures} runs in a row failed")
        events.record(tx, events.event("job_paused_by_failures", name, details={"failures": failures}, alert=True))


def _awaits_end_of_run(job: Record, run: Record) -> bool:
    if job.state != JobState.ACTIVE or job.next_fire_at is not None or job.schedule is None:
        return False
    # A job just edited to a fixed delay waits for whichever planned run was unfinished.
    return bool(run.instant == job.last_fired_at or ("delay" in data.load(job.schedule) and not run.reruns))
