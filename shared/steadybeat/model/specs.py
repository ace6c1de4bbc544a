"""Validated requests, with their JSON parts already in stored form."""

from dataclasses import dataclass

from steadybeat.model import data


@dataclass(slots=True, kw_only=True)
class Work:
    """What a run copies when it is created. A stored job's row has the same attributes."""

    handler: str | None
    args: str = "{}"
    policy: str = "{}"
    ordering_key: str | None = None
    steps: str | None = None
    labels: str | None = None


@dataclass(slots=True, kw_only=True)
class Submission(Work):
    key: str | None = None
    run_at: int | None = None


@dataclass(slots=True, kw_only=True)
class JobSpec(Work):
    name: str
    schedule: str | None = None
    description: str | None = None
    paused: bool = False
    """Create it paused. Ignored for a job that exists, since pause is state and not configuration."""


CONFIGURATION = ("handler", "args", "policy", "ordering_key", "steps", "labels", "schedule", "description")


def changed_fields(before: object, after: object) -> list[str]:
    """Compare two things that have a job's attributes."""
    pairs = ((name, getattr(before, name), getattr(after, name)) for name in CONFIGURATION)
    return [name for name, old, new in pairs if old != new and not _reordered(name, old, new)]


def _reordered(name: str, old: str | None, new: str | None) -> bool:
    return name in ("args", "steps") and old is not None and new is not None and data.same(old, new)
