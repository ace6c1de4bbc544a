"""What a job's new run does about its unfinished ones."""

from collections.abc import Sequence
from typing import NamedTuple

from steadybeat.model.instants import micros
from steadybeat.model.policy import Policy
from steadybeat.model.states import Reason, Trigger


class Unfinished(NamedTuple):
    id: int
    state: str
    trigger: str
    attempt: int
    """0 until its code has started. For a parent, that is the code of any child."""
    due_at: int


class Verdict(NamedTuple):
    skip: str | None = None
    detail: str | None = None
    lines_up: bool = False
    replaces: tuple[int, ...] = ()


GO = Verdict()
LINE_UP = Verdict(lines_up=True)


def judge(policy: Policy, trigger: str, others: Sequence[Unfinished], now: int, catching_up: bool = False) -> Verdict:
    if catching_up:
        return LINE_UP
    if trigger == Trigger.BACKFILL:
        return LINE_UP if policy.exclusive else GO
    # A backfill never costs a live run its turn: the live run waits for the current child instead.
    live = [run for run in others if run.trigger != Trigger.BACKFILL]
    if policy.concurrency == "skip_if_running":
        if live:
            return Verdict(Reason.ALREADY_RUNNING, f"run {live[0].id} is still {live[0].state}")
        return LINE_UP if others else GO
    if trigger == Trigger.SCHEDULE and policy.misfire != "catch_up":
        overdue = now - micros(policy.misfire_grace)
        for run in live:
            if run.trigger == Trigger.SCHEDULE and not run.attempt and run.due_at < overdue:
                return Verdict(Reason.BACKLOG, f"run {run.id} has waited longer than misfire_grace and not started")
    if policy.concurrency == "replace":
        return Verdict(lines_up=True, replaces=tuple(run.id for run in live))
    if policy.concurrency == "queue_one":
        if len(live) > 1:
            return Verdict(Reason.ALREADY_QUEUED, f"run {live[-1].id} already waits behind run {live[0].id}")
        return LINE_UP
    return GO
