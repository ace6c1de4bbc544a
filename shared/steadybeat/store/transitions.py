"""Every change of a run's state. Each names the state it expects, so a stale caller changes nothing."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, String, Text, Update, case, func, literal_column, null, or_, true
from sqlalchemy import select as select_statement
from sqlalchemy import update as update_statement

from steadybeat.model.endings import error_group
from steadybeat.model.states import DEAD, FINAL, UNFINISHED, WAITING, Kind, Reason, State
from steadybeat.store.statements import BulkUpdate, Fields
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Dialect, Query, Record, Route, Tx, Values

_NOT_WAITING: Values = {"not_before": None, "published_at": None}
_NO_ATTEMPT: Values = dict.fromkeys(("token", "worker", "started_at", "overlap_lock", "stop"))


def _word(word: str) -> ColumnElement[str]:
    return literal_column(f"'{word}'", String)


def in_state(*states: str) -> ColumnElement[bool]:
    """A check on rows found by id. The function hides it from planners, which would walk the state index instead."""
    return func.lower(runs.c.state).in_([_word(state) for state in states])


def lock_runs(tx: Tx, ids: Collection[int], columns: Sequence[Any], *states: str) -> Sequence[Record]:
    return tx.fetch(_locking(tuple(columns), states), ids) if ids else ()


@cache
def _locking(columns: tuple[Any, ...], states: tuple[str, ...]) -> Callable[[Dialect], Query]:
    query = select_statement(*columns).where(*[in_state(*states)] if states else ())
    return lambda dialect: query.where(dialect.among_given(runs.c.id)).order_by(runs.c.id).with_for_update()


def link_unfinished(tx: Tx, ids: Collection[int]) -> list[int]:
    """Returns those that have not ended. Their end will be settled, even if it is a success."""
    unfinished = [run.id for run in lock_runs(tx, ids, [runs.c.id], *UNFINISHED)]
    _move(tx, unfinished, UNFINISHED, {"linked": True})
    return unfinished


def _move(tx: Tx, ids: Collection[int], expected: Sequence[str], values: Values) -> int:
    if not ids:
        return 0
    return tx.change(update_statement(runs).where(tx.among(runs.c.id, ids), in_state(*expected)).values(values))


def _move_and_settle(tx: Tx, ids: Collection[int], expected: Sequence[str], values: Values) -> int:
    tx.unsettled += ids
    return _move(tx, ids, expected, values | {"unsettled": True})


ROUTING = (runs.c.id, runs.c.queue, runs.c.priority, runs.c.handler, runs.c.attempt, runs.c.steps_done)


def enqueue(tx: Tx, locked: Sequence[Record]) -> None:
    """pending → queued; or queued → queued, for a message that is published again."""
    queued = {"state": State.QUEUED, "not_before": None, "published_at": tx.now}
    _move(tx, [run.id for run in locked], WAITING, queued)
    for run in locked:
        # Retries and recoveries travel alone.
        route = Route(run.queue, run.priority, None if run.attempt and not run.steps_done else run.handler)
        tx.queued.setdefault(route, []).append(run.id)


def wait_at_gate(tx: Tx, ids: Collection[int], reason: str, detail: str | None = None) -> int:
    """pending, queued → pending, until the gate lets it through."""
    return _move(tx, ids, WAITING, _NOT_WAITING | {"state": State.PENDING, "reason": reason, "detail": detail})


def defer(tx: Tx, ids: Collection[int], reason: str, detail: str, not_before: int) -> int:
    """queued → pending, for a while."""
    waiting = {"state": State.PENDING, "reason": reason, "detail": detail, "not_before": not_before}
    return _move_and_settle(tx, ids, (State.QUEUED,), _NOT_WAITING | waiting)


def _claim(row: Fields, now: ColumnElement[int]) -> Update:
    """queued → running. `attempt` is the count the worker read, so that it runs what it read."""
    fresh = or_(runs.c.expires_at.is_(None), runs.c.expires_at > now)
    cleared = dict.fromkeys(("published_at", "expires_at", "reason", "detail", "progress"), null())
    return (
        update_statement(runs)
        .where(runs.c.id == row["claim_id"], in_state(State.QUEUED), runs.c.attempt == row["attempt"], fresh)
        .values(
            state=_word(State.RUNNING),
            attempt=runs.c.attempt + literal_column("1"),
            token=row["claim_token"],
            worker=row["worker"],
            started_at=now,
            overlap_lock=row["overlap_lock"],
            **cleared,
        )
    )


CLAIM = BulkUpdate(
    {
        "claim_id": BigInteger(),
        "claim_token": BigInteger(),
        "attempt": BigInteger(),
        "worker": Text(),
        "overlap_lock": Text(),
    },
    _claim,
)


def _succeed(row: Fields, _: ColumnElement[int]) -> Update:
    """running → succeeded, for the holder of the token, unless a release comes first."""
    return (
        update_statement(runs)
        .where(runs.c.id == row["id"], runs.c.token == row["token"], runs.c.finished_at.is_(None))
        .where(runs.c.managed.is_not(true()))
        .values(
            state=_word(State.SUCCEEDED),
            finished_at=runs.c.started_at + row["duration"],
            result=row["result"],
            overlap_lock=null(),
            stop=null(),
            unsettled=runs.c.linked,
        )
    )


SUCCEED = BulkUpdate({"id": BigInteger(), "token": BigInteger(), "duration": BigInteger(), "result": Text()}, _succeed)
SUCCEED_SETTLED = BulkUpdate(SUCCEED.fields, lambda row, now: _succeed(row, now).values(unsettled=null()))


def leave_attempts(tx: Tx, locked: Sequence[Values]) -> None:
    """running → pending, failed, skipped, cancelled or lost. The caller has checked each token under the lock."""
    tx.update_many(runs, [values | _NO_ATTEMPT | {"unsettled": True} for values in locked])
    tx.unsettled += [values["id"] for values in locked]


def queue_next_steps(tx: Tx, locked: Sequence[tuple[Record, Values]]) -> None:
    """running → queued, for stepped runs with nothing to wait for."""
    queued = _NO_ATTEMPT | {"state": State.QUEUED, "not_before": None, "published_at": tx.now}
    tx.update_many(runs, [values | queued for _, values in locked])
    for run, _ in locked:
        tx.queued.setdefault(Route(run.queue, run.priority, run.handler), []).append(run.id)


def await_release(tx: Tx, locked: Values) -> None:
    """running → pending. It is not settled and keeps its overlap lock, until `leave_attempts` at the release."""
    waiting = {"state": State.PENDING, "reason": Reason.AWAITING_RELEASE, "detail": None, "finished_at": None}
    no_attempt = {name: None for name in _NO_ATTEMPT if name != "overlap_lock"}
    tx.update_many(runs, [locked | no_attempt | waiting])


def end_wait(tx: Tx, ids: Collection[int], reason: str, detail: str | None) -> None:
    """pending → pending, and due now. The caller has checked under the lock what each waited for."""
    due = {"reason": reason, "detail": detail, "not_before": tx.now, "due_at": tx.now}
    _move_and_settle(tx, ids, (State.PENDING,), due)


def close_waiting(tx: Tx, ids: Collection[int], state: str, reason: str, detail: str | None) -> int:
    """pending, queued → skipped or cancelled."""
    closed = {"state": state, "reason": reason, "detail": detail, "finished_at": tx.now, "expires_at": None}
    return _move_and_settle(tx, ids, WAITING, _NOT_WAITING | closed)


def cancel(tx: Tx, ids: Collection[int], detail: str, reason: str | None = None) -> int:
    """A waiting run is cancelled at once. A running one is asked to stop, and keeps what it holds until it has."""
    facts = (runs.c.id, runs.c.state, runs.c.reason, runs.c.kind, runs.c.attempt, runs.c.steps_done, runs.c.stop)
    locked = lock_runs(tx, ids, facts, *UNFINISHED)
    running: list[Record] = []
    waiting: dict[str, list[int]] = {}
    for run in locked:
        if run.state == State.RUNNING or run.reason == Reason.AWAITING_RELEASE:
            if run.stop != Reason.CANCELLED_BY_FORCE:  # A gentler request does not take that back.
                running.append(run)
        else:
            started = Reason.CANCELLED_AT_STEP_BOUNDARY if run.steps_done else Reason.CANCELLED_WHILE_WAITING
            waiting.setdefault(started if run.attempt else Reason.CANCELLED_BEFORE_START, []).append(run.id)
    for why, matching in waiting.items():
        close_waiting(tx, matching, State.CANCELLED, reason or why, detail)
    stop = {"stop": reason or Reason.CANCELLED_WHILE_RUNNING, "detail": detail}
    _move(tx, [run.id for run in running if run.kind == Kind.TASK], UNFINISHED, stop)
    _move_and_settle(tx, [run.id for run in running if run.kind != Kind.TASK], (State.RUNNING,), stop)
    return len(locked)


def cancel_unbegun(tx: Tx, parent_ids: Collection[int], detail: str, reason: str) -> set[int]:
    """Locked parents end whole or not at all: once any shard or step has begun, the rest must follow.

    Returns those that it could not judge, because a child may be being claimed. Waiting for that could deadlock.
    """
    if not parent_ids:
        return set()
    children = select_statement(runs.c.id, runs.c.parent_id, runs.c.attempt)
    children = children.where(tx.among(runs.c.parent_id, parent_ids))
    free = set(tx.values(children.with_for_update(skip_locked=True)))
    found = tx.rows(children)
    begun = {child.parent_id for child in found if child.attempt}
    unclear = {child.parent_id for child in found if child.id not in free} - begun
    unbegun = set(parent_ids) - begun - unclear
    cancel(tx, [*unbegun, *(child.id for child in found if child.parent_id in unbegun)], detail, reason)
    return unclear


def wind_down(tx: Tx, ids: Collection[int], detail: str) -> None:
    """For the runs of a deleted job. What has begun may finish, but no retry, step or backfilled instant follows it."""
    locked = lock_runs(tx, ids, (runs.c.id, runs.c.state, runs.c.kind, runs.c.stop), *UNFINISHED)
    cancel(tx, [run.id for run in locked if run.state in WAITING], detail)
    running = [run for run in locked if run.state == State.RUNNING and not run.stop]
    last_attempt = {"stop": Reason.JOB_DELETED, "detail": detail}
    whole = {run.id for run in running if run.kind in (Kind.SHARDS, Kind.WORKFLOW)}
    _move(tx, [run.id for run in running if run.id not in whole], (State.RUNNING,), last_attempt)
    cancel_unbegun(tx, whole, detail, Reason.CANCELLED_BEFORE_START)


def start_parents(tx: Tx, ids: Collection[int]) -> None:
    """pending → running. A parent needs no worker: settling it starts its children. It can still expire."""
    started = {"state": State.RUNNING, "started_at": tx.now, "reason": None, "detail": None}
    _move_and_settle(tx, ids, (State.PENDING,), _NOT_WAITING | started)


def wake_parent(tx: Tx, parent_id: int) -> None:
    """running → running: it has something to do when it is next settled."""
    _move_and_settle(tx, [parent_id], (State.RUNNING,), {})


def finish_parent(
    tx: Tx, parent_id: int, state: str, reason: str | None, detail: str | None, result: str | None, group: str | None
) -> None:
    """running → a final state, after its last child."""
    ended = {"state": state, "reason": reason, "detail": detail, "result": result, "error_group": group}
    _move_and_settle(
        tx, [parent_id], (State.RUNNING,), ended | {"finished_at": tx.now, "stop": None, "expires_at": None}
    )


def refuse_step(tx: Tx, step_id: int, state: str, reason: str, detail: str) -> bool:
    """pending → skipped or failed, because of how its needs ended. Its workflow counts it there and then."""
    ended = {"state": state, "reason": reason, "detail": detail, "finished_at": tx.now}
    return bool(_move(tx, [step_id], (State.PENDING,), ended))


def reopen(tx: Tx, ids: Collection[int], actor: str) -> int:
    """Any final state → pending, with fresh budgets. A run that was cancelled ahead of its time waits for it again."""
    due = case(((runs.c.attempt == 0) & (runs.c.due_at > tx.now), runs.c.due_at), else_=tx.now)
    cleared = dict.fromkeys(("finished_at", "result", "error_group", "progress"))
    pending = {"state": State.PENDING, "reason": Reason.RERUN, "detail": f"rerun by {actor}", "not_before": due}
    budgets = {"retries_used": 0, "losses": 0, "reruns": runs.c.reruns + 1, "due_at": due}
    return _move_and_settle(tx, ids, FINAL, _NO_ATTEMPT | cleared | pending | budgets)


def correct_loss(tx: Tx, run: Record, state: str, reason: str | None, detail: str | None, result: str | None) -> None:
    """lost → what really happened, while nothing has acted on the loss."""
    group = error_group(run.handler, detail) if state in DEAD else None
    known = {"state": state, "reason": reason, "detail": detail, "result": result, "error_group": group}
    # The loss has already been counted and announced as a failure.
    (_move if state in DEAD else _move_and_settle)(tx, [run.id], (State.LOST,), known)
