"""Replies about runs and dead letters."""

from datetime import datetime
from typing import Any

from steadybeat.model.replies.base import Reply
from steadybeat.model.states import FINAL, State


class RunPolicy(Reply):
    queue: str
    priority: int
    pool: str | None
    idempotent: bool
    retries: int
    backoff: dict[str, Any]
    timeout: float | None
    stop_grace: float
    lease: float | str | None
    effective_lease: float | str
    expires: float | None
    shards: int | None


class Missed(Reply):
    count: int
    first: datetime
    last: datetime


class Children(Reply):
    total: int
    unfinished: int
    succeeded: int
    skipped: int
    cancelled: int
    failed: int
    lost: int
    open: bool


class Step(Reply):
    """A node of a workflow's graph: a step, or the compensation that `undoes` one."""

    name: str
    handler: str
    needs: dict[str, str]
    optional: bool
    compensate: str | None
    undoes: str | None
    run: int | None
    state: str | None
    reason: str | None
    detail: str | None
    attempt: int
    finished_at: datetime | None


class RunSummary(Reply):
    id: int
    job: str | None
    key: str | None
    handler: str | None
    kind: str
    parent: int | None
    state: str
    reason: str | None
    detail: str | None
    health: str | None
    cancelling: bool
    trigger: str
    trace_id: str
    queue: str
    priority: int
    pool: str | None
    ordering_key: str | None
    labels: dict[str, str]
    attempt: int
    reruns: int
    worker: str | None
    heartbeat_at: datetime | None
    progress: Any
    missed: Missed | None
    children: Children | None
    error_group: str | None
    scheduled_for: datetime
    created_at: datetime
    not_before: datetime | None
    started_at: datetime | None
    finished_at: datetime | None
    duration: float | None

    @property
    def finished(self) -> bool:
        return self.state in FINAL

    @property
    def succeeded(self) -> bool:
        return self.state == State.SUCCEEDED


class Attempt(Reply):
    number: int
    worker: str
    scheduled_for: datetime
    started_at: datetime
    finished_at: datetime | None
    duration: float | None
    outcome: str
    reason: str | None
    error: str | None
    result: Any
    late: bool


class Stepping(Reply):
    steps: int
    continuation: Any
    wakes: int
    wakes_seen: int


class Release(Reply):
    state: str
    attempt: int
    process_ended: bool
    evidence: str | None
    observed_at: datetime | None
    checks: int
    check_run: int | None
    next_check_at: datetime | None
    ended_at: datetime | None
    released_at: datetime | None
    released_by: str | None
    next_state: str | None
    next_reason: str | None


class Woken(Reply):
    woken: list[int]


class RunDetail(RunSummary, RunPolicy):
    stepping: Stepping | None
    release: Release | None
    args: Any
    result: Any
    error: str | None
    attempts: list[Attempt]
    graph: list[Step] | None


class Chunk(Reply):
    attempt: int
    text: str


class Output(Reply):
    items: list[Chunk]
    next_cursor: str | None
    position: str
    finished: bool


class DeadLetterGroup(Reply):
    group: str
    count: int
    count_is_partial: bool
    latest: RunSummary


class Refusal(Reply):
    id: int
    message: str


class Handled(Reply):
    count: int
    refused: list[Refusal]
    next_cursor: str | None
