"""The numbers behind metrics and `doctor`. Each is a limited read of an index, whatever the size of the history."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, select

from steadybeat.model.instants import SECOND
from steadybeat.model.states import UNFINISHED, JobState, Kind, State
from steadybeat.store import firing, messages, nodes, pulse, tables
from steadybeat.store.alerts.outbox import COUNTED
from steadybeat.store.queries.alerts import count_alerts, list_receivers
from steadybeat.store.queries.shown import View
from steadybeat.store.tables import ACROSS_ALL_RUNS, jobs, runs, tallies
from steadybeat.store.transaction import Tx

MOST_COUNTED = 100_000
SAMPLE = 2_000
RECENT = 300 * SECOND


@dataclass(frozen=True, slots=True)
class Measures:
    """Durations are seconds."""

    scheduler_silence: float
    fire_lag: float
    live_schedulers: int
    workers: list[nodes.Node]
    runs: dict[str, int]
    jobs: dict[str, int]
    dead_letters: int
    queue_ages: dict[str, float]
    events: dict[str, int]
    alerts: dict[str, int]
    receivers: list[View]


@dataclass(frozen=True, slots=True)
class Recent:
    states: Counter[str]
    start_lags: list[float]
    durations: list[float]


def measure(tx: Tx) -> Measures:
    pulse_at = pulse.read(tx).pulse_at
    now, due = firing.next_due(tx)
    ages: dict[str, float] = {}
    for (queue, _), published_at in messages.lanes(tx).items():
        ages[queue] = max(ages.get(queue, 0), (now - published_at) / SECOND)
    node = tables.nodes.c
    scheduling = (node.role == nodes.SCHEDULER, node.state == nodes.NodeState.RUNNING)
    counted = (row for row in tx.rows(select(tallies)) if row.name.startswith(COUNTED))
    return Measures(
        scheduler_silence=abs(now - pulse_at) / SECOND,
        fire_lag=max(0, now - (due or now)) / SECOND,
        live_schedulers=count(tx, node.id, *scheduling, node.heartbeat_at > now - nodes.SILENCE),
        workers=nodes.live_workers(tx),
        runs={state: count(tx, runs.c.id, ACROSS_ALL_RUNS, runs.c.state == state) for state in UNFINISHED},
        jobs={state: count(tx, jobs.c.name, jobs.c.state == state) for state in (JobState.PAUSED, JobState.BROKEN)},
        dead_letters=count(tx, runs.c.id, runs.c.error_group.is_not(None)),
        queue_ages=ages,
        events={row.name.removeprefix(COUNTED): row.value for row in counted},
        alerts=count_alerts(tx),
        receivers=list_receivers(tx)["items"],
    )


def recent(tx: Tx) -> Recent:
    """Of the newest runs, those created in the last minutes."""
    columns = (
        runs.c[name] for name in ("created_at", "kind", "state", "attempt", "due_at", "started_at", "finished_at")
    )
    found = Recent(Counter(), [], [])
    for created, kind, state, attempt, due, started, ended in tx.rows(
        select(*columns).order_by(runs.c.id.desc()).limit(SAMPLE)
    ):
        if created > tx.now - RECENT and kind == Kind.TASK:
            found.states[state] += 1
            if started and attempt == 1:
                found.start_lags.append(max(0, started - due) / SECOND)
            if started and state == State.SUCCEEDED:
                found.durations.append((ended - started) / SECOND)
    return found


def count(tx: Tx, key: ColumnElement[Any], *conditions: ColumnElement[bool]) -> int:
    """Stops at `MOST_COUNTED`."""
    return int(
        tx.value(select(func.count()).select_from(select(key).where(*conditions).limit(MOST_COUNTED).subquery()))
    )
