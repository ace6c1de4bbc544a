"""The shapes of the API's replies. They type the client's results, and the OpenAPI document is made from them."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from types import UnionType
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints

from steadybeat.model.states import FINAL, State


class Reply:
    """Fields are attributes, with times as `datetime`. `raw` and `reply["field"]` give the JSON as it came."""

    def __init__(self, raw: dict[str, Any]) -> None:
        self.raw = raw

    def __getitem__(self, name: str) -> Any:
        return self.raw[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reply) and self.raw == other.raw

    def __repr__(self) -> str:
        # Only what identifies it, because arguments and results may hold secrets.
        shown = (name for name in ("id", "name", "job", "state", "reason") if self.raw.get(name) is not None)
        return f"{type(self).__name__}({', '.join(f'{name}={self.raw[name]!r}' for name in shown)})"

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in (readers := _readers(type(self))):
                raise AttributeError(f"{type(self).__name__} has no field {name!r}")
            value = self.raw.get(name)
            return None if value is None else readers[name](value)


@cache
def _readers(kind: type[Reply]) -> dict[str, Callable[[Any], Any]]:
    return {name: _reader(hint) for name, hint in get_type_hints(kind).items()}


def _reader(hint: Any) -> Callable[[Any], Any]:
    if isinstance(hint, UnionType):
        return _reader(get_args(hint)[0])
    if get_origin(hint) is list:
        read = _reader(get_args(hint)[0])
        return lambda items: [read(item) for item in items]
    if hint is datetime:
        return datetime.fromisoformat
    return hint if isinstance(hint, type) and issubclass(hint, Reply) else lambda value: value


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


class Job(RunPolicy):
    name: str
    handler: str | None
    args: Any
    steps: list[dict[str, Any]] | None
    args_withheld: str | None
    schedule: dict[str, Any] | None
    description: str | None
    labels: dict[str, str]
    ordering_key: str | None
    concurrency: str
    misfire: str
    misfire_grace: float
    catch_up_limit: int
    spread: float | None
    calendar: str | None
    on_excluded: str
    pause_after_failures: int | None
    alert_after_skips: int
    alert_if_late: float | None
    alert_if_longer: float | None
    alert_if_no_success: float | None
    revision: int
    state: str
    state_detail: str | None
    paused: bool
    source: str | None
    undeclared: bool
    failures: int
    next_fire_at: datetime | None
    last_fired_at: datetime | None
    created_at: datetime
    updated_at: datetime


class Change(Reply):
    name: str
    revision: int
    change: str
    differences: dict[str, list[Any]]


class Changes(Reply):
    items: list[Change]
    created: int
    updated: int
    unchanged: int
    deleted: int
    dry_run: bool


class ChangedJobs(Reply):
    changed: list[str]
    next_cursor: str | None


class Event(Reply):
    id: int
    at: datetime
    kind: str
    job: str | None
    run_id: int | None
    actor: str | None
    details: dict[str, Any]


class Preview(Reply):
    description: str
    next: list[datetime]
    runs_per_day: float | None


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


class Node(Reply):
    id: str
    state: str
    health: str | None
    host: str | None
    pid: int | None
    version: str | None
    slots: int
    running: int
    queues: list[str]
    handlers: list[str]
    started_at: datetime
    heartbeat_at: datetime


class Handler(Reply):
    name: str
    description: str | None
    is_async: bool
    queues: list[str]
    workers: int


class Calendar(Reply):
    name: str
    timezone: str
    dates: list[str]
    windows: list[dict[str, Any]]
    country: str | None
    subdivision: str | None
    updated_at: datetime


class Pool(Reply):
    name: str
    capacity: int | None
    rate: int | None
    per: float | None
    close_after_failures: int | None
    close_for: float | None
    failures: int
    closed_until: datetime | None
    running: int
    waiting: int
    waiting_is_partial: bool


class BackfillPreview(Reply):
    job: str
    count: int
    excluded: int
    first: datetime | None
    last: datetime | None


class Token(Reply):
    name: str
    role: str
    jobs: list[str] | None
    state: str
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None


class NewToken(Token):
    token: str


class Identity(Reply):
    name: str
    role: str
    jobs: list[str] | None


class Alive(Reply):
    ok: bool
    problems: list[str]


class Ready(Alive):
    scheduler: str
    scheduler_seen_at: datetime | None


class Health(Ready):
    broker: str
    workers: int


class Why(Reply):
    reason: str
    ok: bool
    answer: str
    fix: str | None
    params: dict[str, Any]


class Check(Reply):
    name: str
    status: str
    found: str
    fix: str | None


class Checkup(Reply):
    checks: list[Check]


class Alert(Reply):
    kind: str
    subject: str
    job: str | None
    run_id: int | None
    headline: str
    summary: str
    times: int
    opened_at: datetime
    seen_at: datetime


class Receiver(Reply):
    name: str
    labels: dict[str, str]
    undelivered: int
    failures: int
    sent_at: datetime | None


class Problem(Reply):
    code: str
    field: str | None
    message: str


class Failure(Reply):
    error: Problem
