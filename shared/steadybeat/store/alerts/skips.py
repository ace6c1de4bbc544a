"""Jobs whose runs keep giving way to an earlier one. Only new skipped runs are read, so firing does nothing for it."""

from collections.abc import Collection

from sqlalchemy import select

from steadybeat.model.alerts.kinds import AlertKind, Finding
from steadybeat.model.states import FINAL, STATES, Reason, State
from steadybeat.store.alerts import opening
from steadybeat.store.alerts.latest import newest, policy_of
from steadybeat.store.queries.paging import cursor_of
from steadybeat.store.queries.runs import RunFilter, find
from steadybeat.store.tables import jobs, runs, tallies
from steadybeat.store.transaction import Record, Tx

_BATCH = 500
_MARK = "skips seen up to"
_GAVE_WAY = (Reason.ALREADY_RUNNING, Reason.ALREADY_QUEUED, Reason.BACKLOG)
_SKIPS = select(runs.c.id, runs.c.job, runs.c.reason, runs.c.detail)


def survey(tx: Tx) -> bool:
    """Returns whether more may wait. A skip that commits out of order is missed, and the next one makes up for it."""
    mark = tx.value(select(tallies.c.value).where(tallies.c.name == _MARK)) or 0
    found, more = find(tx, _SKIPS, RunFilter(states=[State.SKIPPED], oldest_first=True), _BATCH, cursor_of(mark))
    if not found:
        return False
    opening.take_turn(tx)
    tx.upsert(tallies, [{"name": _MARK, "value": found[-1].id}], ("value",))
    last = {run.job: run for run in found if run.job and run.reason in _GAVE_WAY}
    by_threshold: dict[int, list[str]] = {}
    for job in tx.rows(select(jobs.c.name, jobs.c.policy).where(tx.among(jobs.c.name, last))):
        if threshold := policy_of(job).alert_after_skips:
            by_threshold.setdefault(threshold, []).append(job.name)
    for threshold, names in by_threshold.items():
        opening.report(tx, [_finding(last[name], threshold) for name in _skipping(tx, names, threshold, STATES)])
    return more is not None


def still_skipping(tx: Tx, names: Collection[str]) -> list[str]:
    """It is over when a run has ended and caused no skip, or a slow job would recover and relapse at every run."""
    return _skipping(tx, names, 1, FINAL) if names else []


def _skipping(tx: Tx, names: Collection[str], times: int, ended_by: Collection[str]) -> list[str]:
    first = (newest(tx, State.SKIPPED, column, times - 1) for column in ("id", "reason"))
    others = (newest(tx, state) for state in ended_by if state != State.SKIPPED)
    found = tx.rows(select(jobs.c.name, *first, *others).where(tx.among(jobs.c.name, names)))
    return [name for name, since, why, *ids in found if why in _GAVE_WAY and since > max(i or 0 for i in ids)]


def _finding(run: Record, times: int) -> Finding:
    summary = f"at least {times} in a row, the last because {run.detail}"
    return Finding(AlertKind.SKIPPING, run.job, summary, run.job, run.id)
