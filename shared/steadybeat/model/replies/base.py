"""Reading a reply's JSON through its class's annotations."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from types import UnionType
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints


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
