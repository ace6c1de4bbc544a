"""Workflows and pools, declared in the modules that workers load."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from steadybeat.handlers import declare_job
from steadybeat.model.errors import Invalid, SteadybeatError
from steadybeat.submitting import Submitter

Named: TypeAlias = str | Callable[..., Any] | Mapping[str, Any]
"""A name, a decorated function, or a step."""
POOLS: dict[str, dict[str, Any]] = {}


def step(
    handler: str | Callable[..., Any],
    *,
    name: str | None = None,
    needs: Iterable[Named] | Named = (),
    on_failure_of: Iterable[Named] | Named = (),
    always_after: Iterable[Named] | Named = (),
    compensate: Named | None = None,
    **fields: Any,
) -> dict[str, Any]:
    """A step, as JSON. Its name defaults to its handler's. `fields` are `args`, `optional` and policies."""
    edges = {
        _name(need): fires_on
        for fires_on, given in (("success", needs), ("failure", on_failure_of), ("always", always_after))
        for need in ([given] if isinstance(given, str | Mapping) or callable(given) else given)
    }
    undo = _name(compensate) if callable(compensate) else compensate
    written = {"name": name or _name(handler), "handler": _name(handler), "needs": edges or None, "compensate": undo}
    return {field: value for field, value in (written | fields).items() if value is not None}


def workflow(name: str, steps: Iterable[Mapping[str, Any]], **fields: Any) -> Submitter[...]:
    """A job whose work is a graph of steps. `fields` are as for `@steadybeat.job`."""
    declare_job(f"steadybeat.workflow({name!r})", fields | {"name": name, "steps": list(steps)})
    return Submitter(name, is_job=True)


def pool(name: str, **limits: Any) -> str:
    """Have workers create this pool if it is missing. Returns its name. `limits` are as for `Client.put_pool`."""
    from steadybeat.model.fields import check_name
    from steadybeat.model.pool_schema import load_pool

    try:
        POOLS[check_name(name, "name")] = load_pool(limits)
    except Invalid as error:
        raise SteadybeatError(f"steadybeat.pool({name!r}): {error}") from None
    return name


def _name(named: Any) -> str:
    if isinstance(named, Mapping):
        return str(named["name"])
    if isinstance(named, str):
        return named
    if not hasattr(named, "handler_name"):
        raise SteadybeatError(f"{named!r} is not a handler; decorate it with @steadybeat.handler, or give its name")
    return str(named.handler_name)
