"""Why a job or a run is not running: `{"reason", "ok", "answer", "fix", "params"}`. The wordings are in the model."""

from dataclasses import fields
from typing import Any

from sqlalchemy import func, select

from steadybeat.model import workflows
from steadybeat.model.policy import Policy, load_policy
from steadybeat.model.pools import Pool
from steadybeat.model.states import DEAD, FINAL, UNFINISHED, JobState, Kind, Reason, State
from steadybeat.model.why.answers import Answer
from steadybeat.model.why.jobs import JobFacts, explain_job
from steadybeat.model.why.runs import Installation, RunFacts, explain_run
from steadybeat.store import locks, nodes, tables
from steadybeat.store.jobs import CODE, no_such_job
from steadybeat.store.queries.nodes import scheduler_health
from steadybeat.store.queries.runs import RunFilter, run_ids
from steadybeat.store.queries.shown import HEALTHY, View
from steadybeat.store.replanning import expected_instant
from steadybeat.store.run_controls import no_such_run
from steadybeat.store.tables import edges, gates, jobs, places, runs
from steadybeat.store.transaction import Record, Tx

_STORED = [field.name for field in fields(RunFacts) if field.name in runs.c]
_CHILDREN_ASKED = 3


def why_run(tx: Tx, run_id: int) -> View:
    return _explain(tx, run_id, installation(tx)).view()


def why_job(tx: Tx, name: str) -> View:
    job = tx.row(select(jobs).where(jobs.c.name == name))
    if job is None:
        raise no_such_job(tx, name)
    around = installation(tx)
    try:
        policy, state, detail = load_policy(job.policy), job.state, job.state_detail
    except (TypeError, ValueError, AttributeError):
        policy, state, detail = Policy(), JobState.BROKEN, job.state_detail or "its policies cannot be read"
    unfinished = _first(tx, RunFilter(job=name, states=UNFINISHED, oldest_first=True))
    ended = _first(tx, RunFilter(job=name, states=FINAL))
    dead = _first(tx, RunFilter(job=name, dead=True))
    facts = JobFacts(
        name=name,
        state=state,
        detail=detail,
        scheduled=job.schedule is not None,
        exclusive=policy.exclusive,
        undeclared=job.source == CODE and name not in nodes.declared_jobs(tx),
        next_fire_at=job.next_fire_at,
        expected_at=expected_instant(job, tx.now),
        needs=needs_of(job, policy),
        oldest_unfinished=_explain(tx, unfinished, around) if unfinished else None,
        last_ended=_explain(tx, ended, around) if ended else None,
        dead_letter=_explain(tx, dead, around) if dead else None,
    )
    return explain_job(facts, around).view()


def needs_of(job: Record, policy: Policy) -> list[tuple[str, str]]:
    """The queue and handler of each thing that the job runs."""
    try:
        actions = list(workflows.actions(job.steps)) or [{"handler": job.handler}]
        return [(action.get("queue", policy.queue), action["handler"]) for action in actions]
    except (TypeError, ValueError, LookupError, AttributeError):  # One damaged job must not stop the doctor.
        return []


def installation(tx: Tx) -> Installation:
    offered: dict[str, set[str]] = {}
    for worker in nodes.live_workers(tx):
        for queue in worker.info["queues"]:
            offered.setdefault(queue, set()).update(worker.info["handlers"])
    return Installation(tx.now, scheduler_health(tx)["scheduler"] == HEALTHY, offered)


def _explain(tx: Tx, run_id: int, around: Installation) -> Answer:
    run = tx.row(select(*(runs.c[name] for name in _STORED), runs.c.job).where(runs.c.id == run_id))
    if run is None:
        raise no_such_run(run_id)
    # The dead letters of a batch or a backfill are its children.
    if run.state in DEAD and run.kind != Kind.TASK and (dead := _first(tx, RunFilter(parent=run_id, dead=True))):
        return _explain(tx, dead, around)
    if run.state == State.RUNNING and run.kind != Kind.TASK:
        # A parent is held up by whatever holds up a child.
        children = run_ids(tx, RunFilter(parent=run_id, states=UNFINISHED, oldest_first=True), _CHILDREN_ASKED, None)[0]
        for child in children:
            if not (found := _explain(tx, child, around)).ok:
                return found
        more: dict[str, Any] = {"holder": children[0] if children else None}
    else:
        more = _surroundings(tx, run)
    return explain_run(RunFacts(**{name: getattr(run, name) for name in _STORED}, **more), around)


def _surroundings(tx: Tx, run: Record) -> dict[str, Any]:
    if run.state == State.RUNNING:
        heard_at = tx.value(select(tables.nodes.c.heartbeat_at).where(tables.nodes.c.id == run.worker))
        return {"worker_silent": (heard_at or 0) <= tx.now - nodes.SILENCE}
    if run.state != State.PENDING:
        return {}
    if run.reason == Reason.WAITING_FOR_KEY:
        return {"holder": _head(tx, locks.KEY + run.ordering_key, run.id)}
    if run.reason == Reason.WAITING_FOR_LOCK and run.job:
        locking = tx.value(select(runs.c.id).where(runs.c.overlap_lock == run.job))
        return {"holder": locking or _head(tx, locks.JOB + run.job, run.id)}
    if run.reason == Reason.WAITING_FOR_STEPS:
        need = tx.value(select(func.min(edges.c.needs_id)).where(edges.c.run_id == run.id, edges.c.met.is_(False)))
        return {"holder": need, "step": need and tx.value(select(runs.c.key).where(runs.c.id == need))}
    if run.reason == Reason.WAITING_FOR_POOL:
        gate = locks.POOL + run.pool
        limits = tx.row(select(*(gates.c[field.name] for field in fields(Pool))).where(gates.c.name == gate))
        inside = select(func.count()).where(places.c.gate == gate, places.c.status < locks.Status.WAITING)
        return {"limits": Pool(*limits or ()), "places_taken": tx.value(inside)}
    return {}


def _head(tx: Tx, gate: str, asking: int) -> int | None:
    line = locks.line(gate)
    head = tx.value(line.limit(1))
    return None if head == asking else head


def _first(tx: Tx, wanted: RunFilter) -> int | None:
    return next(iter(run_ids(tx, wanted, 1, None)[0]), None)
