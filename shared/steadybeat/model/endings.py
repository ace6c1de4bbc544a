"""How an attempt ended, and what that makes of its run."""

import re
from dataclasses import dataclass
from typing import Final, NamedTuple

from steadybeat.model import limits
from steadybeat.model.policy import Policy
from steadybeat.model.states import Reason, State


class Outcome:
    SUCCEEDED: Final = "succeeded"
    FAILED: Final = "failed"
    SKIPPED: Final = "skipped"
    CANCELLED: Final = "cancelled"
    LOST: Final = "lost"
    INTERRUPTED: Final = "interrupted"
    """Stopped through no fault of its own."""
    STEPPED: Final = "stepped"
    """It did one step, and its run goes on."""


@dataclass(slots=True)
class Step:
    """What a step leaves for the next. With neither `wait` nor `until`, no time starts that."""

    continuation: str
    wakes_seen: int
    pool: str | None = None
    wait: float | None = None
    until: int | None = None


@dataclass(slots=True)
class Ending:
    run_id: int
    token: int
    outcome: str
    reason: str | None = None
    duration: int | None = None
    result: str | None = None
    summary: str | None = None
    """One sanitised line, for lists and for grouping dead letters."""
    error: str | None = None
    retry_after: float | None = None
    step: Step | None = None
    presumed: bool = False
    """Its worker did not say so, and its process may still be running."""


class Move(NamedTuple):
    state: str
    reason: str | None
    wait: float = 0
    spends_retry: bool = False
    counts_loss: bool = False


def next_move(ending: Ending, policy: Policy, retries_used: int, losses: int, stop: str | None, chance: float) -> Move:
    """`stop` is the reason of a cancel that was asked for while the attempt ran."""
    if stop == Reason.JOB_DELETED:
        move = next_move(ending, policy, retries_used, losses, None, chance)
        return Move(State.CANCELLED, stop) if move.state == State.PENDING else move
    outcome, reason = ending.outcome, ending.reason
    if outcome == Outcome.SUCCEEDED:
        return Move(State.SUCCEEDED, None)
    if outcome == Outcome.SKIPPED:
        return Move(State.SKIPPED, reason)
    if outcome == Outcome.LOST and not policy.idempotent:
        return Move(State.LOST, reason)
    if stop or outcome == Outcome.CANCELLED:
        return Move(State.CANCELLED, stop or reason)
    if not policy.idempotent:
        return Move(State.FAILED, Reason.NOT_IDEMPOTENT if reason == Reason.RETRY else reason)
    if outcome == Outcome.INTERRUPTED:
        return Move(State.PENDING, Reason.RECOVERY)
    if outcome == Outcome.LOST:
        if losses + 1 >= limits.LOSSES:
            return Move(State.LOST, reason, counts_loss=True)
        return Move(State.PENDING, Reason.RECOVERY, counts_loss=True)
    if reason in (Reason.HANDLER_FAILED, Reason.STEP_REFUSED):
        return Move(State.FAILED, reason)
    if retries_used >= policy.retries:
        exhausted = reason == Reason.RETRY or (reason == Reason.ERROR and policy.retries)
        return Move(State.FAILED, Reason.RETRIES_EXHAUSTED if exhausted else reason)
    wait = policy.backoff.seconds(retries_used, chance) if ending.retry_after is None else ending.retry_after
    return Move(State.PENDING, Reason.RETRY, wait, spends_retry=True)


_PARTICULARS = re.compile(r"\b[0-9a-f]{8}[0-9a-f-]{8,}\b|\d+")


def error_group(handler: str | None, summary: str | None) -> str:
    """Dead letters that differ only in numbers and ids share a group."""
    return f"{handler or 'parent'}: {_PARTICULARS.sub('#', summary or 'no message')}"[: limits.NAME_LENGTH]
