"""A run as lists show it, and in full with its attempts."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import bindparam, case, select

from steadybeat.model.endings import Outcome
from steadybeat.model.instants import SECOND
from steadybeat.model.sanitiser import Sanitiser, secrets_in
from steadybeat.model.states import Kind, Reason, State
from steadybeat.store.nodes import SILENCE
from steadybeat.store.queries import families, long_lived
from steadybeat.store.queries.shown import HEALTHY, UNKNOWN, View, parsed, policies, time_of
from steadybeat.store.run_controls import no_such_run
from steadybeat.store.tables import attempts, nodes, runs
from steadybeat.store.transaction import Record, Tx, Values

_AS_STORED = (
    *("id", "job", "key", "handler", "kind", "state", "reason", "detail", "trigger", "trace_id", "queue", "priority"),
    *("pool", "ordering_key", "attempt", "reruns", "worker", "error_group"),
)
_TIMES = ("scheduled_for", "created_at", "not_before", "started_at", "finished_at")
SUMMARY = select(
    *(runs.c[name] for name in (*_AS_STORED, *_TIMES, "parent_id", "labels", "progress", "stop")),
    case(((runs.c.state == State.SKIPPED) | (runs.c.kind != Kind.TASK), runs.c.context)).label("context"),
)
_SUMMARY_NAMES = SUMMARY.selected_columns.keys()
_ONE = SUMMARY.add_columns(runs.c.args, runs.c.steps, runs.c.policy, runs.c.result, runs.c.token, *long_lived.COLUMNS)
_ONE = _ONE.where(runs.c.id == bindparam("id"))
_ATTEMPTS = select(attempts).where(attempts.c.run_id == bindparam("id")).order_by(attempts.c.number)
_ENDED = select(*(attempts.c[name] for name in ("run_id", "number", "worker", "started_at", "finished_at")))
# A queued run keeps the reason it last waited for. Only these still say something about it.
_TRUE_WHILE_QUEUED = (Reason.RETRY, Reason.RECOVERY, Reason.RERUN, Reason.NO_HANDLER)


def get_run(tx: Tx, run_id: int, masked: bool = True) -> View:
    row = tx.row(_ONE, {"id": run_id})
    if row is None:
        raise no_such_run(run_id)
    run = row._asdict()
    args, steps = parsed(run["args"]), parsed(run["steps"])
    mask: Callable[[Any], Any] = Sanitiser(secrets_in([args, steps])).data if masked else lambda value: value
    history = _history(tx, run)
    summary = _summary(tx, run, history[-1] if history else None, _heartbeats(tx, [run]))
    return {
        **summary,
        **policies(run["policy"], False),
        **long_lived.details(tx, run, mask),
        "args": mask(args),
        "result": mask(parsed(run["result"])),
        "error": history[-1]["error"] if history and run["state"] != State.SUCCEEDED else None,
        "graph": families.graph(tx, run_id, steps) if steps else None,
        "attempts": [
            _attempt(attempt, summary["scheduled_for"], mask(parsed(attempt["result"]))) for attempt in history
        ],
    }


def summaries(tx: Tx, rows: Sequence[Record]) -> list[View]:
    """`rows` come from `SUMMARY`."""
    found = [dict(zip(_SUMMARY_NAMES, row, strict=True)) for row in rows]
    moved_out = [run["id"] for run in found if run["attempt"] and run["worker"] is None]
    ended = tx.rows(_ENDED.where(tx.among(attempts.c.run_id, moved_out))) if moved_out else ()
    by_number = {(attempt.run_id, attempt.number): attempt._asdict() for attempt in ended}
    heard = _heartbeats(tx, found)
    return [_summary(tx, run, by_number.get((run["id"], run["attempt"])), heard) for run in found]


def _history(tx: Tx, run: Values) -> list[Values]:
    """An attempt that is running or has succeeded lives in the run's row."""
    in_row = run["token"] is not None
    ended = tx.rows(_ATTEMPTS, {"id": run["id"]}) if run["attempt"] > in_row else ()
    # Anything later happened after the run was read.
    history = [attempt._asdict() for attempt in ended if attempt.number <= run["attempt"] - in_row]
    if in_row:
        outcome = State.RUNNING if run["state"] == State.RUNNING else Outcome.SUCCEEDED
        history.append(
            run | {"number": run["attempt"], "outcome": outcome, "reason": None, "error": None, "late": None}
        )
    return history


def _heartbeats(tx: Tx, found: Sequence[Values]) -> dict[str, int]:
    workers = {run["worker"] for run in found if run["state"] == State.RUNNING and run["worker"]}
    if not workers:
        return {}
    beats = tx.rows(select(nodes.c.id, nodes.c.heartbeat_at).where(tx.among(nodes.c.id, workers)))
    return {node.id: node.heartbeat_at for node in beats}


def _summary(tx: Tx, run: Values, last_attempt: Values | None, heard: dict[str, int]) -> View:
    view = {name: run[name] for name in _AS_STORED} | {name: time_of(run[name]) for name in _TIMES}
    attempt = last_attempt or run
    heard_at = health = None
    if run["state"] == State.RUNNING and run["worker"]:
        heard_at = heard.get(run["worker"])
        health = HEALTHY if (heard_at or 0) > tx.now - SILENCE else UNKNOWN
    elif run["state"] == State.QUEUED and run["reason"] not in _TRUE_WHILE_QUEUED:
        view.update(reason=Reason.WAITING_FOR_WORKER, detail=None)
    view.update(
        parent=run["parent_id"],
        health=health,
        heartbeat_at=time_of(heard_at),
        cancelling=run["stop"] not in (None, Reason.JOB_DELETED),
        labels=parsed(run["labels"]) or {},
        progress=parsed(run["progress"]),
        missed=(parsed(run["context"]) or {}).get("missed"),
        children=None if run["kind"] == Kind.TASK else families.counts(run["context"]),
        worker=attempt["worker"],
        started_at=time_of(attempt["started_at"]),
        duration=_duration(attempt),
    )
    return view


def _attempt(attempt: Values, scheduled_for: str, result: Any) -> View:
    return {
        "number": attempt["number"],
        "worker": attempt["worker"],
        "scheduled_for": scheduled_for,
        "started_at": time_of(attempt["started_at"]),
        "finished_at": time_of(attempt["finished_at"]),
        "duration": _duration(attempt),
        "outcome": attempt["outcome"],
        "reason": attempt["reason"],
        "error": attempt["error"],
        "result": result,
        "late": bool(attempt["late"]),
    }


def _duration(attempt: Values) -> float | None:
    started, finished = attempt["started_at"], attempt["finished_at"]
    return None if started is None or finished is None else (finished - started) / SECOND
