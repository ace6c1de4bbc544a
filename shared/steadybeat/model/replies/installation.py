"""Replies about the installation: its services, pools, tokens, health and alerts, and its errors."""

from datetime import datetime
from typing import Any

from steadybeat.model.replies.base import Reply


class Event(Reply):
    id: int
    at: datetime
    kind: str
    job: str | None
    run_id: int | None
    actor: str | None
    details: dict[str, Any]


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
