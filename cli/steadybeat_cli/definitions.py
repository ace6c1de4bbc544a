"""Jobs as a person would write them, and the differences between two versions of one."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from steadybeat.model.policy import Policy
from steadybeat.model.replies import Job
from steadybeat_cli.terminal import cell

_POLICIES = asdict(Policy())
_DEFAULTS = dict.fromkeys(("name", "description", "handler", "steps", "schedule", "ordering_key"))
_DEFAULTS |= {"args": {}, "labels": {}, **_POLICIES, "paused": False}
_BY_KEY = ("args", "labels", "schedule")


def definition_of(job: Job) -> dict[str, Any]:
    """Only what differs from the defaults."""
    return {name: job[name] for name, default in _DEFAULTS.items() if job.raw.get(name, default) != default}


def describe_differences(differences: Mapping[str, list[Any]]) -> Iterator[str]:
    for field, (old, new) in differences.items():
        if field == "policy":
            yield from _changed_keys("", _POLICIES | (old or {}), _POLICIES | (new or {}))
        elif old == new:
            yield f"{field}: changed in a way that is masked here"
        elif field in _BY_KEY and isinstance(old, dict) and isinstance(new, dict):
            yield from _changed_keys(f"{field}.", old, new)
        else:
            yield f"{field}: {cell(old)} -> {cell(new)}"


def _changed_keys(prefix: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in old | new:
        if old.get(key, ...) != new.get(key, ...):
            yield f"{prefix}{key}: {cell(old.get(key))} -> {cell(new.get(key))}"
