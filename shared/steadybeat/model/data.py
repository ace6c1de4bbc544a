"""Arguments and results are stored as JSON text and handed on exactly."""

import json
from typing import Any

from steadybeat.model import limits

UNSTORABLE = "$unstorable"
UNSTORABLE_PREFIX = f'{{"{UNSTORABLE}":'
POSITIONAL = "*"

# The standard library, because it keeps integers of any size. ASCII, because databases refuse NUL and lone surrogates.
_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode
canonical = json.JSONEncoder(allow_nan=False, separators=(",", ":"), sort_keys=True).encode
load = json.JSONDecoder().decode


def dump(value: object, max_bytes: int) -> str:
    """Raises ValueError, saying why, for a value that cannot be stored."""
    try:
        text = _encode(value)
    except (TypeError, RecursionError) as error:
        raise ValueError(str(error)) from None
    if len(text) > max_bytes:
        raise ValueError(f"{len(text):,} bytes of JSON is over the limit of {max_bytes:,}")
    if text.count("[") + text.count("{") > limits.NESTING and _too_deep(value):
        raise ValueError(f"it is nested more than {limits.NESTING} levels deep")
    return text


def dump_result(value: object) -> str | None:
    if value is None:
        return None
    try:
        return dump(value, limits.RESULT_BYTES)
    except Exception as error:  # Encoding can run the value's own code.
        return _encode({UNSTORABLE: str(error)[: limits.DETAIL_LENGTH]})


def same(left: str, right: str) -> bool:
    """Whether two JSON texts differ in nothing but the order of keys."""
    return left == right or (len(left) == len(right) and canonical(load(left)) == canonical(load(right)))


def call_arguments(args: list[Any] | dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """Split stored arguments into positional and keyword ones."""
    if isinstance(args, list):
        return args, {}
    return args.pop(POSITIONAL, []), args


def _too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING + 1):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list | tuple)
        ]
        if not containers:
            return False
        level = [item for container in containers for item in container]
    return True
