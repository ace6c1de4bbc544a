"""Examples of faults that no count shows. Each search reads a limited stretch, where the fault would show first."""

from typing import NamedTuple

from sqlalchemy import select

from steadybeat.model.alerts.kinds import AlertKind
from steadybeat.model.states import Reason, State
from steadybeat.model.why.answers import Answer
from steadybeat.store.alerts.latest import policy_of
from steadybeat.store.nodes import SILENCE
from steadybeat.store.queries.runs import RunFilter, run_ids
from steadybeat.store.queries.why import installation, needs_of
from steadybeat.store.replanning import expected_instant
from steadybeat.store.tables import ACROSS_ALL_RUNS, alerts, jobs, nodes, runs
from steadybeat.store.transaction import Tx

_SAMPLE = 100
_OF_A_JOB = "name schedule anchor next_fire_at policy handler steps"


class Trouble(NamedTuple):
    missing_handlers: list[tuple[str, str]]
    on_silent_worker: int | None
    planned_ahead: str | None
    held: bool
    unserved: tuple[str, Answer] | None
    """A job that will fire although no worker could run it."""


def find_trouble(tx: Tx) -> Trouble:
    lacking = select(alerts.c.subject).where(
        alerts.c.key.between(f"{AlertKind.NO_HANDLER}:", f"{AlertKind.NO_HANDLER};")
    )
    needs = [(queue, handler) for queue, handler in (text.split("/") for text in tx.values(lacking.limit(_SAMPLE)))]
    around = installation(tx)
    live = select(nodes.c.id).where(nodes.c.heartbeat_at > tx.now - SILENCE)
    running = select(runs.c.id).where(ACROSS_ALL_RUNS, runs.c.state == State.RUNNING, runs.c.worker.is_not(None))
    planned = select(*(jobs.c[name] for name in _OF_A_JOB.split()))
    planned = planned.where(jobs.c.next_fire_at.is_not(None)).limit(_SAMPLE)
    ends = [*tx.rows(planned.order_by(jobs.c.next_fire_at)), *tx.rows(planned.order_by(jobs.c.next_fire_at.desc()))]
    held = RunFilter(states=[State.PENDING], reason=Reason.RESTORED, oldest_first=True)
    obstacles = ((job.name, around.obstacle(*need)) for job in ends for need in needs_of(job, policy_of(job)))
    return Trouble(
        missing_handlers=[need for need in needs if around.obstacle(*need)],
        on_silent_worker=tx.value(running.where(runs.c.worker.not_in(live)).limit(1)),
        planned_ahead=next((job.name for job in ends if expected_instant(job, tx.now)), None),
        held=bool(run_ids(tx, held, 1, None)[0]),
        unserved=next(((name, obstacle) for name, obstacle in obstacles if obstacle), None),
    )
