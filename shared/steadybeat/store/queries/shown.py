"""Stored values as views show them."""

from dataclasses import asdict
from functools import lru_cache
from typing import Any, TypeAlias

from steadybeat.model import data
from steadybeat.model.instants import rfc3339
from steadybeat.model.policy import Policy, load_policy
from steadybeat.model.schemas import JobPolicySchema, RunPolicySchema

View: TypeAlias = dict[str, Any]
HEALTHY, UNKNOWN = "healthy", "unknown"
_JOB_POLICIES, _RUN_POLICIES = tuple(JobPolicySchema().load_fields), tuple(RunPolicySchema().load_fields)


@lru_cache(maxsize=4096)
def time_of(instant: int | None) -> str | None:
    return None if instant is None else rfc3339(instant)


def parsed(text: str | None) -> Any:
    """A damaged value shows as null, so that one row cannot break a list."""
    try:
        return None if text is None else data.load(text)
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def policies(text: str, of_job: bool) -> View:
    """With defaults filled in. `lease` stays as written, because its default follows `idempotent`."""
    try:
        policy = load_policy(text)
    except (TypeError, ValueError, AttributeError):
        policy = Policy()
    values = asdict(policy)
    named = {name: values[name] for name in (_JOB_POLICIES if of_job else _RUN_POLICIES)}
    return named | {"effective_lease": policy.lease_seconds or "manual"}
