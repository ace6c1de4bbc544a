"""What the whole installation is doing, from limited stretches of indexes."""

from typing import Any, NamedTuple

from sqlalchemy import func, select

from steadybeat.model.states import FINAL, JobState, Kind, State
from steadybeat.store.queries.runs import RunFilter, find
from steadybeat.store.queries.shown import View, time_of
from steadybeat.store.tables import ACROSS_ALL_RUNS, jobs, runs
from steadybeat.store.transaction import Query, Tx

COUNTED = 10_000
"""A count stops at one more than this."""
SAMPLED = 3_000


class Ended(NamedTuple):
    state: str
    at: int
    lag: int | None
    """From due to started, for a run that succeeded at its first attempt. Other attempts are in another table."""


def counts(tx: Tx) -> dict[str, int]:
    dead = select(runs.c.id).where(runs.c.error_group.is_not(None)).order_by(runs.c.error_group)
    queries = {state: _oldest(tx, state, runs.c.id) for state in (State.PENDING, State.RUNNING)} | {"dead": dead}
    for state in (JobState.ACTIVE, JobState.PAUSED, JobState.BROKEN):
        queries[state] = select(jobs.c.name).where(tx.among(jobs.c.state, [state])).order_by(jobs.c.state, jobs.c.name)
    capped = (select(func.count()).select_from(query.limit(COUNTED + 1).subquery()) for query in queries.values())
    return dict(zip(queries, tx.rows(select(*(count.scalar_subquery() for count in capped)))[0], strict=True))


def backlog(tx: Tx) -> dict[str, View]:
    """By queue, among the oldest queued runs."""
    queued = _oldest(tx, State.QUEUED, runs.c.queue, runs.c.due_at).limit(COUNTED + 1).subquery()
    found = tx.rows(select(queued.c.queue, func.count(), func.min(queued.c.due_at)).group_by(queued.c.queue))
    return {queue: {"queued": count, "oldest": time_of(oldest)} for queue, count, oldest in found}


def newest_ended(tx: Tx) -> list[Ended]:
    names = ("id", "state", "finished_at", "due_at", "started_at", "attempt", "kind")
    rows, _ = find(tx, select(*(runs.c[name] for name in names)), RunFilter(states=FINAL), SAMPLED, None)
    return [
        Ended(state, finished, max(0, started - due) if started and attempt == 1 and kind == Kind.TASK else None)
        for _, state, finished, due, started, attempt, kind in rows
        if finished
    ]


def next_to_fire(tx: Tx, limit: int) -> list[View]:
    planned = select(jobs.c.name, jobs.c.next_fire_at).where(jobs.c.next_fire_at.is_not(None))
    return [
        {"name": name, "at": time_of(at)} for name, at in tx.rows(planned.order_by(jobs.c.next_fire_at).limit(limit))
    ]


def _oldest(tx: Tx, state: str, *columns: Any) -> Query:
    return select(*columns).where(ACROSS_ALL_RUNS, tx.among(runs.c.state, [state])).order_by(runs.c.state, runs.c.id)
