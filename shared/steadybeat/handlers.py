"""The decorators, and the registry that they fill."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, overload

from steadybeat.long_lived import EndedAttempt
from steadybeat.model import limits
from steadybeat.model.errors import Invalid, SteadybeatError, nearest
from steadybeat.model.releases import CHECK_SUFFIX
from steadybeat.submitting import Submittable, make_submittable

if TYPE_CHECKING:
    from steadybeat.model.specs import JobSpec

F = TypeVar("F", bound=Callable[..., Any])
P = ParamSpec("P")
R = TypeVar("R")
RESERVED = ("command", "http")
RELEASE_TIMEOUT = 10
_LONG_LIVED_OPTIONS = ("stepped", "release", "release_timeout")
_SCHEDULE_FIELDS = ("cron", "timezone", "dialect", "every", "at", "delay", "start", "end")


@dataclass(frozen=True, slots=True)
class Handler:
    name: str
    function: Callable[..., Any]
    is_async: bool
    stepped: bool = False
    release: Callable[..., Any] | None = None
    release_timeout: float = RELEASE_TIMEOUT

    def facts(self) -> dict[str, Any]:
        """What the API shows about it."""
        description = (inspect.getdoc(self.function) or "").partition("\n")[0][:200]
        return {"async": self.is_async, "description": description, "stepped": self.stepped}


HANDLERS: dict[str, Handler] = {}
JOBS: dict[str, "JobSpec"] = {}


@overload
def handler(name: Callable[P, R]) -> Submittable[P, R]: ...
@overload
def handler(
    name: str | None = None,
    *,
    stepped: bool = False,
    release: Callable[[EndedAttempt], Any] | None = None,
    release_timeout: float = RELEASE_TIMEOUT,
) -> Callable[[Callable[P, R]], Submittable[P, R]]: ...
def handler(name: Any = None, **options: Any) -> Any:
    """Let workers run this function under `name`, which defaults to `module.function`. It stays a plain callable.

    A `stepped` handler may return `Continue`, `Park` or `Pause`. With a `release` check, what an attempt holds is
    handed on only after that check has passed.
    """
    if callable(name):
        return handler(**options)(name)

    def decorate(function: F) -> F:
        register(full_name := _chosen_name(name, function), function, **options)
        make_submittable(function, full_name)
        return function

    return decorate


@overload
def job(name: Callable[P, R]) -> Submittable[P, R]: ...
@overload
def job(name: str | None = None, **fields: Any) -> Callable[[Callable[P, R]], Submittable[P, R]]: ...
def job(name: Any = None, **fields: Any) -> Any:
    """A handler and its job in one. `fields` are a job's, with the schedule's (`cron`, `every`, ...) among them."""
    if callable(name):
        return job()(name)
    options = {option: fields.pop(option) for option in _LONG_LIVED_OPTIONS if option in fields}

    def decorate(function: F) -> F:
        register(full_name := _chosen_name(name, function), function, **options)
        declare_job(f"@steadybeat.job on {_default_name(function)}", fields | {"name": full_name, "handler": full_name})
        make_submittable(function, full_name, is_job=True)
        return function

    return decorate


def declare_job(where: str, fields: dict[str, Any]) -> None:
    from steadybeat.model.schemas import load_job

    schedule = {field: fields[field] for field in _SCHEDULE_FIELDS if fields.get(field) is not None}
    others = {field: value for field, value in fields.items() if field not in _SCHEDULE_FIELDS}
    try:
        spec = load_job({"schedule": schedule or None} | others)
    except Invalid as error:
        raise SteadybeatError(f"{where}: {error}") from None
    JOBS[spec.name] = spec


def register(name: str, function: Callable[..., Any], **options: Any) -> None:
    from steadybeat.model.fields import check_name

    check_name(name, f"the handler name of {_default_name(function)}")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise SteadybeatError(f"handler {name!r} is a generator, so calling it would run nothing; remove its `yield`")
    taken = HANDLERS.get(name)
    if taken and _default_name(taken.function) != _default_name(function):
        raise SteadybeatError(
            f"handler {name!r} is both {_default_name(taken.function)} and {_default_name(function)}; rename one"
        )
    _check_options(name, options)
    HANDLERS[name] = Handler(name, function, inspect.iscoroutinefunction(function), **options)


def _check_options(name: str, options: dict[str, Any]) -> None:
    for option in options.keys() - _LONG_LIVED_OPTIONS:
        hint = nearest(option, _LONG_LIVED_OPTIONS) or "; policies belong to a job or a submission"
        raise SteadybeatError(f"handler {name!r} has no option {option!r}{hint}")
    check, timeout = options.get("release"), options.get("release_timeout", RELEASE_TIMEOUT)
    if check is not None and not callable(check):
        raise SteadybeatError(f"the release of handler {name!r} must be a function that takes the ended attempt")
    if check is not None and len(name) > (longest := limits.NAME_LENGTH - len(CHECK_SUFFIX)):
        raise SteadybeatError(f"handler {name!r} has a release check, so its name can have up to {longest} characters")
    if not isinstance(timeout, int | float) or not 0.01 <= timeout <= 3_600:
        raise SteadybeatError(f"the release_timeout of handler {name!r} must be from 0.01 to 3,600 seconds")
    checked = name.removesuffix(CHECK_SUFFIX) if name.endswith(CHECK_SUFFIX) else None
    if (check and name + CHECK_SUFFIX in HANDLERS) or (checked in HANDLERS and HANDLERS[checked].release):
        taken = name + CHECK_SUFFIX if check else name
        raise SteadybeatError(f"{taken!r} names both a handler and a release check; rename the handler")


def _chosen_name(name: str | None, function: Callable[..., Any]) -> str:
    if name in RESERVED:
        raise SteadybeatError(f"{name!r} is a built-in handler; give {_default_name(function)} another name")
    return name or _default_name(function)


def _default_name(function: Callable[..., Any]) -> str:
    return f"{_as_imported(function.__module__)}.{getattr(function, '__name__', type(function).__name__)}"


def _as_imported(module: str) -> str:
    """A module that is run as a program must submit its handlers under the names that a worker gives them."""
    if module not in ("__main__", "__mp_main__"):
        return module
    program = sys.modules[module]
    return program.__spec__.name if program.__spec__ else Path(getattr(program, "__file__", module)).stem
