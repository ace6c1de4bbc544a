"""Whether open alerts still hold. It is read from the jobs and runs themselves, so no lost event leaves one open."""

from collections.abc import Sequence
from functools import cached_property

from sqlalchemy import select

from steadybeat.model.alerts.kinds import LAPSING, AlertKind, Standing, Timing
from steadybeat.model.states import DEAD, UNFINISHED, WAITING, JobState, Kind, Reason, State
from steadybeat.model.why.runs import Installation
from steadybeat.store.alerts import deadlines, queues, skips
from steadybeat.store.alerts.latest import policy_of, with_last_success
from steadybeat.store.queries.why import installation
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Record, Tx

_DEADLINES = {
    AlertKind.OVERDUE: "alert_if_late",
    AlertKind.OVERLONG: "alert_if_longer",
    AlertKind.NO_SUCCESS: "alert_if_no_success",
}
_RUNS = select(runs.c.id, runs.c.kind, runs.c.state, runs.c.reason, runs.c.error_group, runs.c.finished_at)


class Standings:
    def __init__(self, tx: Tx, alerts: Sequence[Record], timing: Timing) -> None:
        self._tx, self._timing = tx, timing
        self._jobs = with_last_success(tx, {alert.job for alert in alerts if alert.job})
        named = tx.among(runs.c.id, {alert.run_id for alert in alerts if alert.run_id})
        self._runs = {run.id: run for run in tx.rows(_RUNS.where(named))}
        watched = {alert.job for alert in alerts if alert.kind in _DEADLINES}
        self._broken = {finding.key for finding in deadlines.broken_now(tx, watched)}
        self._skipping = set(skips.still_skipping(tx, [a.job for a in alerts if a.kind == AlertKind.SKIPPING]))

    def of(self, alert: Record) -> Standing:
        job, run = self._jobs.get(alert.job), self._runs.get(alert.run_id)
        if alert.kind == AlertKind.NEEDS_A_PERSON:
            waits = run and run.state == State.PENDING and run.reason in (Reason.PAUSED, Reason.AWAITING_RELEASE)
            return _open_if(bool(waits))
        lapsed = alert.kind in LAPSING and alert.seen_at + self._timing.remind <= self._tx.now
        if lapsed or (alert.job and job is None):
            return Standing.MOOT
        if alert.kind in (AlertKind.FAILED, AlertKind.LOST, AlertKind.SUBMITTED_FAILED):
            return _after_failure(job, run)
        return self._of_queue(alert, run) if job is None else self._of_job(alert, job)

    def _of_job(self, alert: Record, job: Record) -> Standing:
        if alert.kind in _DEADLINES:
            excused = alert.kind == AlertKind.NO_SUCCESS and job.state != JobState.ACTIVE
            if excused or getattr(policy_of(job), _DEADLINES[alert.kind]) is None:
                return Standing.MOOT
            return _open_if(alert.key in self._broken)
        if alert.kind == AlertKind.SKIPPING:
            excused = job.state != JobState.ACTIVE or not policy_of(job).alert_after_skips
            return Standing.MOOT if excused else _open_if(job.name in self._skipping)
        if alert.kind == AlertKind.MISFIRED:
            return Standing.MOOT if (job.success_id or 0) > alert.run_id else Standing.OPEN
        return _open_if(job.state == (JobState.BROKEN if alert.kind == AlertKind.BROKEN else JobState.PAUSED))

    def _of_queue(self, alert: Record, run: "Record | None") -> Standing:
        queue, _, handler = alert.subject.partition("/")
        offered = self._around.handlers_by_queue.get(queue)
        if offered is not None and (not handler or handler in offered):
            return Standing.RECOVERED
        waits = (run is not None and run.state in WAITING) if handler else queue in self._unserved
        return Standing.OPEN if waits else Standing.MOOT

    @cached_property
    def _around(self) -> Installation:
        return installation(self._tx)

    @cached_property
    def _unserved(self) -> set[str]:
        return queues.unserved(self._tx)


def _after_failure(job: "Record | None", run: "Record | None") -> Standing:
    """`run` is the latest that failed."""
    if run is None:
        return Standing.MOOT
    later_success = job and (job.success_id or 0) > run.id and job.success_at >= (run.finished_at or 0)
    if run.state == State.SUCCEEDED or later_success:
        return Standing.RECOVERED
    # A batch or a backfill is no dead letter itself: its children are.
    undealt = run.state in DEAD and (run.error_group or run.kind in (Kind.BATCH, Kind.BACKFILL))
    return Standing.OPEN if undealt or run.state in UNFINISHED else Standing.MOOT


def _open_if(holds: bool) -> Standing:
    return Standing.OPEN if holds else Standing.RECOVERED
