"""A job's next instant after it is saved or resumed. It is never in the past, nor at or before one already fired."""

from collections.abc import Mapping

from steadybeat.model import data, schedules
from steadybeat.model.instants import SECOND
from steadybeat.model.states import JobState, Trigger
from steadybeat.store import transitions
from steadybeat.store.transaction import Tx, Values
from steadybeat.store.triggers import unfinished_runs


def new_anchor(now: int) -> int:
    """On a whole second, so that intervals fall due together and read well."""
    return now - now % SECOND


def await_planned_runs(tx: Tx, schedule_by_job: Mapping[str, str | None]) -> set[str]:
    """Of these locked jobs, the one-offs and fixed delays that have a planned run to wait for. Each will hear of its
    end, also if the run was made under another schedule."""
    names = [name for name, text in schedule_by_job.items() if text and ('"delay"' in text or '"at"' in text)]
    found = unfinished_runs(tx, names)
    planned = {run.id: name for name in found for run in found[name] if run.trigger == Trigger.SCHEDULE}
    return {planned[run_id] for run_id in transitions.link_unfinished(tx, planned)}


def plan(schedule: str | None, anchor: int, after: int, has_planned_run: bool = False) -> Values:
    """The state and next instant of a job that is not paused."""
    state, next_at = JobState.ACTIVE, None
    if schedule is not None:
        stored = data.load(schedule)
        if not (has_planned_run and "delay" in stored):
            next_at = schedules.build(stored, anchor).next_after(after)
            if next_at is None and not (has_planned_run and "at" in stored):
                state = JobState.FINISHED
    return {"state": state, "state_detail": None, "next_fire_at": next_at}
