"""Starting from a restored backup. What happened after it was taken is unknown, so none of it is done again unasked."""

from collections.abc import Sequence

from sqlalchemy import delete, select

from steadybeat.model import data, schedules
from steadybeat.model.endings import Ending, Outcome
from steadybeat.model.errors import Conflict
from steadybeat.model.instants import rfc3339
from steadybeat.model.policy import load_policy
from steadybeat.model.states import UNFINISHED, Kind, Reason, State, Trigger
from steadybeat.store import creation, events, firing, locks, outcomes, planning, transitions
from steadybeat.store.nodes import SILENCE, NodeState
from steadybeat.store.queries.runs import RunFilter, run_ids
from steadybeat.store.tables import attempts, jobs, nodes, places, runs
from steadybeat.store.transaction import Record, Tx

BATCH = 1_000
_HELD = "it was unfinished in the backup that was restored, so it may have run since"
_FACTS = "id state kind trigger reason not_before steps_done attempt token worker started_at"
_LINEAGE = (runs.c.id, runs.c.parent_id, runs.c.trigger)
# Each of these waits for a person already, or for a run that is held.
_SAFE_WAITS = (Reason.RESTORED, Reason.PAUSED, Reason.AWAITING_RELEASE, Reason.WAITING_FOR_STEPS)


def begin(tx: Tx, actor: str) -> None:
    heard = nodes.c.heartbeat_at.between(tx.now - SILENCE, tx.now + SILENCE)
    if node := tx.value(select(nodes.c.id).where(heard, nodes.c.state != NodeState.STOPPED).limit(1)):
        raise Conflict(f"{node} is using this database; stop every scheduler and worker first")
    events.record(tx, events.event("restored", actor=actor))


def pass_over_instants(tx: Tx, until: int) -> int:
    """Gives each job that is due one summary in place of its runs. Returns how many; call it until that is 0."""
    query = select(jobs).where(jobs.c.next_fire_at <= until).order_by(jobs.c.next_fire_at).limit(BATCH)
    due = tx.rows(query.with_for_update())
    summaries, plans = [], []
    for run_id, job in zip(tx.new_ids(len(due)), due, strict=True):
        try:
            count, last = _span(job, until)
            plan, policy = planning.plan(job.schedule, job.anchor, until), load_policy(job.policy)
        except Exception as error:  # One bad row must not stop the others.
            firing.flag_broken(tx, job.name, f"it cannot be read: {error}")
            continue
        row = firing.job_draft(run_id, job, policy, Trigger.SCHEDULE, job.next_fire_at, tx.now)
        missed = {"count": count, "first": rfc3339(job.next_fire_at), "last": rfc3339(last)}
        row.update(instant=job.next_fire_at, linked=None, context=data.canonical({"missed": missed}))
        span = "{count:,} from {first} to {last}".format_map(missed)
        creation.skip(row, Reason.RESTORED, f"its instants since the restored backup ({span}) may have run already")
        summaries.append(row)
        plans.append({"name": job.name, "last_fired_at": last} | plan)
    creation.store(tx, summaries)
    tx.update_many(jobs, plans)
    return len(due)


def hold_unfinished(tx: Tx, cursor: str | None) -> tuple[int, str | None]:
    """Returns how many are held now, and where to go on from."""
    ids, following = run_ids(tx, RunFilter(states=UNFINISHED, oldest_first=True), BATCH, cursor)
    locked = transitions.lock_runs(tx, ids, [runs.c[name] for name in _FACTS.split()], *UNFINISHED)
    doubtful = [run for run in locked if _may_have_run(run, tx.now)]
    started = [run for run in doubtful if run.state == State.RUNNING]
    unknown = Ending(0, 0, Outcome.LOST, Reason.RESTORED, summary=_HELD)
    tx.insert_many(attempts, [outcomes.attempt_row(run, unknown, tx.now) for run in started])
    transitions.leave_attempts(tx, [{"id": run.id, "state": State.PENDING, "managed": None} for run in started])
    held = [run.id for run in doubtful]
    transitions.wait_at_gate(tx, held, Reason.RESTORED, _HELD)
    tx.update_many(runs, [{"id": run_id, "expires_at": None} for run_id in held])
    # A pool would invite them. They keep their locks, and so their order.
    tx.change(delete(places).where(tx.among(places.c.run_id, held), places.c.gate.startswith(locks.POOL)))
    return len({*held, *(run.id for run in locked if run.reason == Reason.RESTORED)}), following


def decide_held(tx: Tx, resume: bool, actor: str, cursor: str | None) -> tuple[int, str | None]:
    """Resume or cancel a batch of held runs."""
    wanted = RunFilter(states=[State.PENDING], reason=Reason.RESTORED, oldest_first=True)
    ids, following = run_ids(tx, wanted, BATCH, cursor)
    locked = transitions.lock_runs(tx, ids, (*_LINEAGE, runs.c.job, runs.c.reason), State.PENDING)
    locked = [run for run in locked if run.reason == Reason.RESTORED]
    held = {run.id: run.job for run in locked}
    if resume:
        transitions.end_wait(tx, held, Reason.RESUMED, f"resumed by {actor}")
    else:
        _cancel_with_sequels(tx, locked, f"cancelled by {actor}")
    kind = "run_resumed" if resume else "run_cancelled"
    events.record(tx, *(events.event(kind, job, run_id, actor) for run_id, job in held.items()))
    return len(held), following


def _cancel_with_sequels(tx: Tx, doomed: Sequence[Record], detail: str) -> None:
    """What follows a held run may have run too, so its workflow or backfill ends with it, and undoes nothing."""
    ids = {run.id for run in doomed}
    while parents := {run.parent_id for run in doomed if run.trigger in (Trigger.PARENT, Trigger.BACKFILL)} - {None}:
        doomed = transitions.lock_runs(tx, parents, (*_LINEAGE, runs.c.kind, runs.c.context))
        flows = {run.id: data.load(run.context) | {"undoing": True} for run in doomed if run.kind == Kind.WORKFLOW}
        tx.update_many(runs, [{"id": run_id, "context": data.canonical(notes)} for run_id, notes in flows.items()])
        ids.update(parents, tx.values(select(runs.c.id).where(tx.among(runs.c.parent_id, flows))))
    transitions.cancel(tx, ids, detail)


def _span(job: Record, until: int) -> tuple[int, int]:
    stored, due = data.load(job.schedule), job.next_fire_at
    if "delay" in stored:
        return 1, due
    schedule = schedules.build(stored, job.anchor)
    return 1 + schedule.count(due, until), [due, *schedule.last(due, until, 1)][-1]


def _may_have_run(run: Record, now: int) -> bool:
    if run.state == State.RUNNING:
        return bool(run.kind == Kind.TASK and run.trigger != Trigger.RELEASE)  # A parent waits for its held children.
    not_due_yet = (run.not_before or 0) > now and not run.steps_done
    return not (
        not_due_yet or run.trigger == Trigger.RELEASE or (run.state == State.PENDING and run.reason in _SAFE_WAITS)
    )
