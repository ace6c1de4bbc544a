"""A run as a worker reads it."""

from typing import NamedTuple


class QueuedRun(NamedTuple):
    id: int
    attempt: int
    """How many attempts it has had."""
    handler: str
    args: str
    policy: str
    job: str | None
    key: str | None
    parent_id: int | None
    instant: int | None
    scheduled_for: int
    due_at: int
    trace_id: str
    queue: str
    pool: str | None
    ordering_key: str | None
    context: str | None
    linked: bool | None
    solo: bool | None
    continuation: str | None
    steps_done: int | None
    wakes: int | None
    inputs: "list[Input] | None"
    """For a step, how the steps that it needs ended. It is not a column."""


class Input(NamedTuple):
    name: str
    state: str
    detail: str | None
    result: str | None
