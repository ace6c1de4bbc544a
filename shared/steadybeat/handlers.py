"""The decorators, and the registry that they fill."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar, overload

from steadybeat.model.errors import Invalid, SteadybeatError

if TYPE_CHECKING:
    from steadybeat.model.specs import JobSpec

F = TypeVar("F", bound=Callable[..., Any])
_SCHEDULE_FIELDS = ("cron", "timezone", "dialect", "every", "at", "delay", "start", "end")


@dataclass(frozen=True, slots=True)
class Handler:
    name: str
    function: Callable[..., Any]
    is_async: bool

    def facts(self) -> dict[str, Any]:
        """What the API shows about it."""
        return {"async": self.is_async, "description": (inspect.getdoc(self.function) or "").partition("\n")[0][:200]}


HANDLERS: dict[str, Handler] = {}
JOBS: dict[str, "JobSpec"] = {}


@overload
def handler(name: F) -> F: ...
@overload
def handler(name: str | None = None) -> Callable[[F], F]: ...
def handler(name: Any = None) -> Any:
    """Let workers run this function under `name`, which defaults to `module.function`. It stays a plain callable."""
    if callable(name):
        return handler()(name)

    def decorate(function: F) -> F:
        register(name or _default_name(function), function)
        return function

    return decorate


@overload
def job(name: F) -> F: ...
@overload
def job(name: str | None = None, **fields: Any) -> Callable[[F], F]: ...
def job(name: Any = None, **fields: Any) -> Any:
    """A handler and its job in one. `fields` are a job's, with the schedule's (`cron`, `every`, ...) among them."""
    if callable(name):
        return job()(name)

    def decorate(function: F) -> F:
        from steadybeat.model.schemas import load_job

        full_name = name or _default_name(function)
        schedule = {field: fields[field] for field in _SCHEDULE_FIELDS if fields.get(field) is not None}
        others = {field: value for field, value in fields.items() if field not in _SCHEDULE_FIELDS}
        try:
            spec = load_job({"schedule": schedule or None} | others | {"name": full_name, "handler": full_name})
        except Invalid as error:
            raise SteadybeatError(f"@steadybeat.job on {_default_name(function)}: {error}") from None
        register(full_name, function)
        JOBS[full_name] = spec
        return function

    return decorate


def register(name: str, function: Callable[..., Any]) -> None:
    from steadybeat.model.fields import check_name

    check_name(name, f"the handler name of {_default_name(function)}")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise SteadybeatError(f"handler {name!r} is a generator, so calling it would run nothing; remove its `yield`")
    taken = HANDLERS.get(name)
    if taken and _default_name(taken.function) != _default_name(function):
        raise SteadybeatError(
            f"handler {name!r} is both {_default_name(taken.function)} and {_default_name(function)}; rename one"
        )
    HANDLERS[name] = Handler(name, function, inspect.iscoroutinefunction(function))


def _default_name(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{getattr(function, '__name__', type(function).__name__)}"
