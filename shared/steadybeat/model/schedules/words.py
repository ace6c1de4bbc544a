"""A schedule in words."""

from collections.abc import Mapping
from typing import Any


def describe(stored: Mapping[str, Any], language: str = "en") -> str:
    return ", ".join(f"{key} {value}" for key, value in stored.items())
