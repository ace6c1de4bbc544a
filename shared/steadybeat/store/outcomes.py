"""Storing how attempts ended. Only the holder of the current token changes a run."""

import random
from collections.abc import Sequence

from sqlalchemy import select

from steadybeat.model.endings import Ending, Outcome, error_group, next_move
from steadybeat.model.instants import micros
from steadybeat.model.policy import Policy, load_policy
from steadybeat.model.states import DEAD, Reason, State, Trigger
from steadybeat.store import releases, stepping, transitions
from steadybeat.store.tables import attempts, runs
from steadybeat.store.transaction import Record, Tx, Values

_NEEDED = "id state token attempt worker started_at handler policy stop detail retries_used losses solo"
_NEEDED += " linked parent_id error_group result job trigger reason queue priority pool steps_done wakes managed"
_COLUMNS = [runs.c[name] for name in _NEEDED.split()]
_chance = random.SystemRandom().random


def success(ending: Ending) -> Values:
    return {"id": ending.run_id, "token": ending.token, "duration": ending.duration, "result": ending.result}


def end_attempts(tx: Tx, endings: Sequence[Ending]) -> None:
    """Safe to repeat, so a worker that is unsure of a commit just calls it again."""
    locked = {run.id: run for run in transitions.lock_runs(tx, [ending.run_id for ending in endings], _COLUMNS)}
    successes, moves, history, stepped = [], [], [], []
    for ending in endings:
        run = locked.get(ending.run_id)
        if run is None:
            continue
        if run.token != ending.token:
            _store_late(tx, run, ending)
            if run.reason == Reason.AWAITING_RELEASE:
                releases.note_late(tx, run, ending)
        elif run.state != State.RUNNING:
            continue
        elif ending.outcome == Outcome.SUCCEEDED and not run.managed:
            successes.append(success(ending))
            if run.linked:
                tx.unsettled.append(run.id)
        else:
            history.append(attempt_row(run, ending, tx.now))
            move = stepping.move(tx, run, ending, ending.step) if ending.step else _move(run, ending, tx.now)
            if run.managed:
                (releases.note_check if run.trigger == Trigger.RELEASE else releases.hold_back)(tx, run, ending, move)
            elif ending.step:
                stepped.append((run, move))
            else:
                moves.append(move)
    tx.update_many(transitions.SUCCEED, successes)
    transitions.leave_attempts(tx, moves)
    stepping.store(tx, stepped)
    tx.insert_many(attempts, history)


def attempt_row(run: Record, ending: Ending, now: int) -> Values:
    held = {"run_id": run.id, "number": run.attempt, "token": run.token, "worker": run.worker}
    return held | {"started_at": run.started_at} | _facts(ending, run.started_at, now)


def _facts(ending: Ending, started_at: int, now: int) -> Values:
    return {
        "finished_at": now if ending.duration is None else started_at + ending.duration,
        "outcome": ending.outcome,
        "reason": ending.reason,
        "error": None if ending.step else ending.error or ending.summary,
        "result": ending.result,
    }


def _move(run: Record, ending: Ending, now: int) -> Values:
    move = next_move(ending, _policy(run), run.retries_used, run.losses, run.stop, _chance())
    waits = move.state == State.PENDING
    return {
        "id": run.id,
        "state": move.state,
        "reason": move.reason,
        "detail": run.detail if move.state == State.CANCELLED and run.stop else ending.summary,
        "not_before": now + micros(move.wait) if waits else None,
        "finished_at": None if waits else now,
        "retries_used": run.retries_used + move.spends_retry,
        "losses": run.losses + move.counts_loss,
        "solo": True if ending.reason == Reason.CRASHED else run.solo or None,
        "error_group": error_group(run.handler, ending.summary) if move.state in DEAD else None,
    }


def _policy(run: Record) -> Policy:
    try:
        return load_policy(run.policy)
    except (TypeError, ValueError):  # The defaults repeat nothing.
        return Policy()


def _store_late(tx: Tx, run: Record, ending: Ending) -> None:
    if ending.outcome == Outcome.LOST:
        return
    given_up = (attempts.c.run_id == run.id, attempts.c.token == ending.token, attempts.c.outcome == Outcome.LOST)
    attempt = tx.row(select(attempts.c.number, attempts.c.started_at, attempts.c.reason).where(*given_up))
    if attempt is None:
        return
    key = {"run_id": run.id, "number": attempt.number, "late": True}
    tx.update_many(attempts, [key | _facts(ending, attempt.started_at, tx.now)])
    # A rerun, a discard, a release and a parent that has moved on have each acted on the loss.
    untouched = run.state == State.LOST and run.attempt == attempt.number and run.error_group and not run.parent_id
    if untouched and attempt.reason == Reason.LEASE_EXPIRED and not ending.step:
        move = next_move(ending, Policy(), 0, 0, None, 0)
        transitions.correct_loss(tx, run, move.state, move.reason, ending.summary, ending.result)
