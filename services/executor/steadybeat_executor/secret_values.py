"""The secrets that this worker may hand to runs. Every value it has read is masked from then on."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from steadybeat.context import Fail
from steadybeat.model import data, secret_references
from steadybeat.model.endings import Ending
from steadybeat.model.errors import SteadybeatError
from steadybeat.model.sanitiser import MASK, Sanitiser, secrets_in
from steadybeat.runtime import logs, settings

_SHORTEST_PART = 6
_allowed: set[str] = set()
_known: frozenset[str] = frozenset()


def allow(names: Iterable[str]) -> None:
    """A secret that is missing stops the worker from starting, rather than a run at night."""
    for name in names:
        if not secret_references.NAME.fullmatch(name):
            raise SteadybeatError("--allow-secret takes the name of a variable, in letters, digits and _")
        _allowed.add(name)
        _read(name)


def sanitiser_for(args: str) -> Sanitiser:
    """It also masks the run's own secret arguments and the worker's secrets, wherever they appear."""
    try:
        return Sanitiser([*secrets_in(data.load(args)), *_known])
    except ValueError:
        return Sanitiser(_known)


def refresh() -> None:
    """For the main process, whose children may have read a file since it was rotated."""
    for name in _allowed:
        with suppress(SteadybeatError):
            _read(name)


def resolve(args: Any) -> Any:
    """No retry would mend a missing secret."""
    try:
        return secret_references.substitute(args, _read)
    except SteadybeatError as error:
        raise Fail(str(error)) from None


def mask_what_it_returned(ending: Ending) -> None:
    """Only the secrets: a result is otherwise stored exactly."""
    sanitiser = Sanitiser(_known)
    if ending.result:
        ending.result = data.dump_result(_masked(data.load(ending.result), sanitiser))
    if ending.step:
        ending.step.continuation = data.dump_result(_masked(data.load(ending.step.continuation), sanitiser)) or "null"


def _read(name: str) -> str:
    global _known
    if name not in _allowed:
        raise SteadybeatError(f"this worker may not use the secret {name}; name it in the worker's --allow-secret")
    if not (value := settings.secret(name)):
        raise SteadybeatError(f"the secret {name} has no value; set {name} or {name}_FILE for the worker")
    if value not in _known:
        # Output is masked a few lines at a time, and a token is often logged without its scheme.
        parts = (*value.splitlines(), value.removeprefix("Bearer ").removeprefix("Basic "))
        _known = _known | {value, *(part.strip() for part in parts if len(part.strip()) >= _SHORTEST_PART)}
        logs.mask(_known)
    return value


def _masked(value: Any, sanitiser: Sanitiser) -> Any:
    if isinstance(value, dict):
        return {sanitiser.only_secrets(key): _masked(item, sanitiser) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, sanitiser) for item in value]
    if isinstance(value, str):
        return sanitiser.only_secrets(value)
    return MASK if str(value) in _known else value
