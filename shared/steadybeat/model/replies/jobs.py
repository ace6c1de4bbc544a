"""Replies about jobs and their schedules."""

from datetime import datetime
from typing import Any

from steadybeat.model.replies.base import Reply
from steadybeat.model.replies.runs import RunPolicy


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


class Preview(Reply):
    description: str
    next: list[datetime]
    runs_per_day: float | None


class Calendar(Reply):
    name: str
    timezone: str
    dates: list[str]
    windows: list[dict[str, Any]]
    country: str | None
    subdivision: str | None
    updated_at: datetime


class BackfillPreview(Reply):
    job: str
    count: int
    excluded: int
    first: datetime | None
    last: datetime | None
