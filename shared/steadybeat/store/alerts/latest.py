"""The newest runs of many jobs at once, each by one index probe."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ScalarSelect, select

from steadybeat.model.policy import Policy, load_policy
from steadybeat.model.states import State
from steadybeat.store.tables import jobs, runs
from steadybeat.store.transaction import Record, Tx


def newest(tx: Tx, state: str, column: str = "id", skip: int = 0) -> ScalarSelect[Any]:
    """For a query on `jobs`: a column of the job's newest run in this state, after passing over `skip` of them."""
    # Given an equality, PostgreSQL may walk all ids instead and hope for an early match.
    ranged = tx.connection.dialect.name == "postgresql"
    query = select(runs.c[column]).with_hint(runs, f"FORCE INDEX ({runs.name}_by_job)", "mysql")
    query = query.where(
        runs.c.job == jobs.c.name, runs.c.state.between(state, state) if ranged else runs.c.state == state
    )
    return query.order_by(runs.c.state.desc(), runs.c.id.desc()).limit(1).offset(skip or None).scalar_subquery()


def with_last_success(tx: Tx, names: Collection[str]) -> dict[str, Record]:
    """Jobs, each with its `success_id` and `success_at`."""
    if not names:
        return {}
    own = (jobs.c[name] for name in ("name", "state", "policy", "schedule", "next_fire_at"))
    last = (
        newest(tx, State.SUCCEEDED).label("success_id"),
        newest(tx, State.SUCCEEDED, "finished_at").label("success_at"),
    )
    return {job.name: job for job in tx.rows(select(*own, *last).where(tx.among(jobs.c.name, names)))}


def policy_of(job: Record) -> Policy:
    try:
        return load_policy(job.policy)
    except (TypeError, ValueError, AttributeError):  # It has an alert of its own once it falls due.
        return Policy()
