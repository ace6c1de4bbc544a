"""Values as templates show them."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from steadybeat.model import data
from steadybeat.model.errors import Invalid
from steadybeat.model.instants import rfc3339
from steadybeat.model.policy import Policy
from steadybeat.model.schedules.words import describe
from steadybeat.store.queries.activity import COUNTED
from steadybeat_api.console.language import chosen
from steadybeat_api.console.language import translate as _


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "—"
    if seconds < 0.9995:
        return _("{n} ms", n=f"{round(seconds * 1000, 1):.3g}")
    if seconds < 120:
        return _("{n} s", n=f"{seconds:.3g}")
    if seconds < 7_200:
        return _("{n} min", n=f"{seconds / 60:.3g}")
    return _("{n} h", n=f"{seconds / 3_600:.3g}") if seconds < 172_800 else _("{n} d", n=f"{seconds / 86_400:.4g}")


def number(count: float) -> str:
    return f"{count:,}"


def capped(count: int) -> str:
    return f"{COUNTED:,}+" if count > COUNTED else number(count)


def json_text(value: Any, indent: int | None = 2) -> str:
    """Half of a surrogate pair cannot be sent, so it stays an escape."""
    return json.dumps(value, indent=indent, ensure_ascii=False).encode(errors="backslashreplace").decode()


def changes(differences: dict[str, list[Any]]) -> Iterator[tuple[str, Any, Any]]:
    """Each name with its old and new value. Policies are stored as one field, but read better one by one."""
    for name, (old, new) in differences.items():
        if name != "policy":
            yield name, old, new
            continue
        usual = asdict(Policy())
        old, new = usual | (old or {}), usual | (new or {})
        yield from ((policy, old.get(policy), new[policy]) for policy in new if old.get(policy) != new[policy])


def in_words(schedule: dict[str, Any] | None) -> str:
    return _described(data.canonical(schedule), chosen()) if schedule else _("Only when triggered")


@lru_cache(maxsize=1024)
def _described(schedule: str, language: str) -> str:
    try:
        return describe(data.load(schedule), language)
    except (Invalid, LookupError, TypeError, ValueError):  # One broken job must not break a list.
        return schedule


FILTERS: dict[str, Any] = {
    function.__name__: function for function in (duration, number, capped, json_text, changes, in_words, rfc3339)
}
