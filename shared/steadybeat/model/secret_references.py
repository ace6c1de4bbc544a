"""`{"$secret": "NAME"}` in arguments stands for a value that only workers know."""

import re
from collections.abc import Callable
from typing import Any

from steadybeat.model.errors import Invalid

KEY = "$secret"
MARK = f'"{KEY}"'
"""Stored arguments that lack this text hold no reference."""
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")


def name_in(value: object) -> str | None:
    """The name, if the value is a well-formed reference."""
    name = value.get(KEY) if isinstance(value, dict) and len(value) == 1 else None
    return name if isinstance(name, str) and NAME.fullmatch(name) else None


def substitute(args: Any, value_of: Callable[[str], str]) -> Any:
    """A copy of the arguments, with each reference replaced."""
    if isinstance(args, dict) and KEY in args:
        raise Invalid("args", f"cannot be a {KEY} as a whole; put the reference under an argument's name")
    return _substitute(args, value_of)


def with_placeholders(args: Any) -> Any:
    """For checking arguments where the values are unknown. The placeholder suits any field that takes text."""
    return substitute(args, lambda _: "https://secret.invalid")


def _substitute(value: Any, value_of: Callable[[str], str]) -> Any:
    if isinstance(value, list | tuple):
        return [_substitute(item, value_of) for item in value]
    if not isinstance(value, dict):
        return value
    if KEY not in value:
        return {key: _substitute(item, value_of) for key, item in value.items()}
    if name := name_in(value):
        return value_of(name)
    # Not quoted: someone may have put the value where its name belongs.
    raise Invalid("args", f"{KEY} must stand alone in its object, and name a variable in letters, digits and _")
