"""Examples of faults that no count shows. Each search reads a limited stretch, where the fault would show first."""

from typing import NamedTuple

from sqlalchemy import select

from steadybeat.model.alerts.kinds import AlertKind
from steadybeat.model.states import Reason, State
from steadybeat.store.nodes import SILENCE
from steadybeat.store.queries.runs import RunFilter, run_ids
from steadybeat.store.queries.why import installation
from steadybeat.store.replanning import expected_instant
from steadybeat.store.tables import ACROSS_ALL_RUNS, alerts, jobs, nodes, runs
from steadybeat.store.transaction import Tx

_SAMPLE = 100


class Trouble(NamedTuple):
    missing_handlers: list[tuple[str, str]]
    on_silent_worker: int | None
    planned_ahead: str | None
    held: bool


def find_trouble(tx: Tx) -> Trouble:
    lacking = select(alerts.c.subject).where(
        alerts.c.key.between(f"{AlertKind.NO_HANDLER}:", f"{AlertKind.NO_HANDLER};")
    )
    needs = [(queue, handler) for queue, handler in (text.split("/") for text in tx.values(lacking.limit(_SAMPLE)))]
    around = installation(tx)
    live = select(nodes.c.id).where(nodes.c.heartbeat_at > tx.now - SILENCE)
    running = select(runs.c.id).where(ACROSS_ALL_RUNS, runs.c.state == State.RUNNING, runs.c.worker.is_not(None))
    planned = select(jobs.c.name, jobs.c.schedule, jobs.c.anchor, jobs.c.next_fire_at)
    planned = planned.where(jobs.c.next_fire_at.is_not(None)).limit(_SAMPLE)
    ends = [*tx.rows(planned.order_by(jobs.c.next_fire_at)), *tx.rows(planned.order_by(jobs.c.next_fire_at.desc()))]
    held = RunFilter(states=[State.PENDING], reason=Reason.RESTORED, oldest_first=True)
    return Trouble(
        missing_handlers=[need for need in needs if around.obstacle(*need)],
        on_silent_worker=tx.value(running.where(runs.c.worker.not_in(live)).limit(1)),
        planned_ahead=next((job.name for job in ends if expected_instant(job, tx.now)), None),
        held=bool(run_ids(tx, held, 1, None)[0]),
    )
