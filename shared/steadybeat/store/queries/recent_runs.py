"""The last few runs of each job on a page."""

from collections.abc import Iterable

from sqlalchemy import bindparam, literal_column, select, union_all

from steadybeat.model.states import STATES
from steadybeat.store.queries.shown import View, time_of
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Query, Tx

RECENT = 14


def _newest(state: str) -> Query:
    """A range, because given an equality PostgreSQL may walk all ids instead and hope for early matches."""
    word = literal_column(f"'{state}'", runs.c.state.type)
    return (
        select(runs.c.id, runs.c.state, runs.c.scheduled_for, runs.c.finished_at)
        .with_hint(runs, f"FORCE INDEX ({runs.name}_by_job)", "mysql")
        .where(runs.c.job == bindparam("job"), runs.c.state.between(word, word))
        .order_by(runs.c.state.desc(), runs.c.id.desc())
        .limit(literal_column(str(RECENT)))
    )


_OF_EACH_STATE = union_all(*(select(_newest(state).subquery()) for state in STATES))


def recent_runs(tx: Tx, job_names: Iterable[str]) -> dict[str, list[View]]:
    """Oldest first."""
    return {
        name: [
            {"id": run_id, "state": state, "scheduled_for": time_of(instant), "finished_at": time_of(ended)}
            for run_id, state, instant, ended in sorted(map(tuple, tx.rows(_OF_EACH_STATE, {"job": name})))[-RECENT:]
        ]
        for name in job_names
    }
