"""What a token that is limited to named jobs may call. A route that is not listed here is closed to it."""

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

from steadybeat.model.errors import Forbidden, NotFound
from steadybeat.store.queries.jobs import JobFilter, job_names
from steadybeat.store.queries.owners import jobs_of

if TYPE_CHECKING:
    from steadybeat_api.routing import Call

Path = Mapping[str, Any]
Rule = Callable[["Call", Path], None]


def rule_for(route: str, token: str) -> Rule:
    if route not in _RULES:
        raise Forbidden(
            f"token {token!r} is limited to some jobs, and this call is not; use a token with no such limit"
        )
    return _RULES[route]


def _require(call: "Call", jobs: Collection[str | None], fix: str = "use one that includes it") -> None:
    """The refusal is the same whether or not the job or run exists."""
    if not jobs or not set(jobs).issubset(call.caller.jobs or ()):
        raise Forbidden(f"token {call.caller.name!r} is limited to some jobs, and this goes beyond them; {fix}")


def _existing(call: "Call", names: Collection[str]) -> None:
    """The usual message for a missing job suggests the names of others."""
    _require(call, names)
    found, _ = call.backend.read(lambda tx: job_names(tx, JobFilter(names=names), len(names), None))
    if missing := set(names).difference(found):
        raise NotFound(f"there is no job named {min(missing)!r}")


def _job(call: "Call", path: Path) -> None:
    _existing(call, [path["name"]])


def _job_as_it_is(call: "Call", path: Path) -> None:
    _job(call, path)
    if "args" in call.body:
        raise Forbidden(f"token {call.caller.name!r} is limited to some jobs, so it cannot replace their arguments")


def _named_jobs(call: "Call", _: Path) -> None:
    _require(call, call.body.get("names", ()), "give names, from among its jobs")
    _existing(call, call.body["names"])


def _own_jobs(call: "Call", _: Path) -> None:
    call.query["names"] = call.caller.jobs


def _run(call: "Call", path: Path) -> None:
    _require(call, call.backend.read(lambda tx: jobs_of(tx, [path["run_id"]])))


def _filtered(call: "Call", _: Path) -> None:
    """Filters only narrow, so one that keeps within the token's jobs is enough."""
    filters, own = call.body or call.query, call.caller.jobs or ()
    if runs := filters.get("ids") or ("parent" in filters and [filters["parent"]]):
        _require(call, call.backend.read(lambda tx: jobs_of(tx, runs)))
        return
    if len(own) == 1 and not call.body:
        filters.setdefault("job", *own)
    _require(call, [filters.get("job")], "filter by one of its jobs")


def _harmless(call: "Call", _: Path) -> None:
    pass


_ROUTES_BY_RULE: dict[Rule, str] = {
    _job: "get_job list_job_history preview_job explain_job pause_job resume_job preview_backfill start_backfill",
    _job_as_it_is: "trigger_job",
    _named_jobs: "pause_jobs resume_jobs",
    _own_jobs: "list_jobs",
    _run: "get_run read_run_output list_run_history explain_run cancel_run"
    " rerun_run discard_run release_run resume_run check_release",
    _filtered: "list_runs list_dead_letters rerun_dead_letters discard_dead_letters list_alerts",
    _harmless: "get_identity get_openapi",
}
_RULES = {route: rule for rule, routes in _ROUTES_BY_RULE.items() for route in routes.split()}
