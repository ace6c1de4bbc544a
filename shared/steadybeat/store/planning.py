"""A job's next instant after it is saved or resumed. It is never in the past, nor at or before one already fired."""

from collections.abc import Collection

from steadybeat.model import data, schedules
from steadybeat.model.instants import SECOND
from steadybeat.model.states import JobState, Trigger
from steadybeat.store.transaction import Tx, Values
from steadybeat.store.triggers import unfinished_runs


def new_anchor(now: int) -> int:
    """On a whole second, so that intervals fall due together and read well."""
    return now - now % SECOND


def jobs_with_planned_run(tx: Tx, names: Collection[str]) -> set[str]:
    found = unfinished_runs(tx, names)
    return {name for name, unfinished in found.items() if any(run.trigger == Trigger.SCHEDULE for run in unfinished)}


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
