"""Jobs: one, a page, and what a schedule will do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, bindparam, case, exists, func, literal_column, select

from steadybeat.model.errors import Conflict
from steadybeat.model.policy import load_policy
from steadybeat.model.sanitiser import Sanitiser
from steadybeat.model.schedules.preview import preview
from steadybeat.model.states import JobState
from steadybeat.store import calendars, nodes
from steadybeat.store.jobs import CODE, no_such_job
from steadybeat.store.queries.paging import PAGE, SCAN, Page, ascending, next_cursor
from steadybeat.store.queries.shown import View, parsed, policies, time_of
from steadybeat.store.tables import job_labels, jobs
from steadybeat.store.transaction import Query, Record, Tx

LISTED_ARGS_BYTES = 2_048
_LAST_CHARACTER = "\U0010ffff"
_STORED = "name handler schedule description labels ordering_key policy revision state state_detail source failures"
_COLUMNS = [jobs.c[name] for name in (*_STORED.split(), "next_fire_at", "last_fired_at", "created_at", "updated_at")]
_FULL = select(*_COLUMNS, jobs.c.args, jobs.c.steps)
_SMALL = func.length(jobs.c.args) + func.coalesce(func.length(jobs.c.steps), 0) <= literal_column(
    str(LISTED_ARGS_BYTES)
)
_LIGHT = select(*_COLUMNS, case((_SMALL, jobs.c.args)), case((_SMALL, jobs.c.steps)))
_ONE = _FULL.where(jobs.c.name == bindparam("name"))
_schedule = lru_cache(maxsize=1024)(parsed)


@dataclass(frozen=True, slots=True)
class JobFilter:
    state: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    prefix: str | None = None
    search: str | None = None
    source: str | None = None
    handler: str | None = None
    names: Collection[str] | None = None


def get_job(tx: Tx, name: str, masked: bool = True) -> View:
    rows = tx.rows(_ONE, {"name": name})
    if not rows:
        raise no_such_job(tx, name)
    return _views(tx, rows, masked)[0]


def list_jobs(
    tx: Tx, wanted: JobFilter, limit: int = PAGE, cursor: str | None = None, masked: bool = True, full: bool = False
) -> Page:
    """By name. Large arguments are withheld unless `full`."""
    rows, following = find(tx, _FULL if full else _LIGHT, wanted, limit, cursor)
    return {"items": _views(tx, rows, masked), "next_cursor": following}


def job_names(tx: Tx, wanted: JobFilter, limit: int, cursor: str | None) -> tuple[list[str], str | None]:
    rows, following = find(tx, select(jobs.c.name), wanted, limit, cursor)
    return [row.name for row in rows], following


def find(
    tx: Tx, query: Query, wanted: JobFilter, limit: int, cursor: str | None
) -> tuple[Sequence[Record], str | None]:
    """One filter picks the index, and the others sift a limited stretch of it."""
    labels = list(wanted.labels.items())
    indexed = [jobs.c[name] == value for name in ("source", "state") if (value := getattr(wanted, name))]
    if labels:
        key, walk = job_labels.c.job, _labelled(*labels.pop())
    else:
        key, walk, indexed = jobs.c.name, indexed[:1], indexed[1:]
    if wanted.names is not None:
        walk.append(tx.among(key, wanted.names))
    if wanted.prefix:
        walk += [key >= wanted.prefix, key < wanted.prefix + _LAST_CHARACTER]
    sieve = indexed + [exists().where(job_labels.c.job == jobs.c.name, *_labelled(*label)) for label in labels]
    if wanted.search:
        sieve.append(jobs.c.name.icontains(wanted.search, autoescape=True))
    if wanted.handler:
        sieve.append(jobs.c.handler == wanted.handler)

    if key is jobs.c.name and not sieve:
        rows = tx.rows(ascending(query.where(*walk), key, cursor, limit))
        return rows[:limit], next_cursor(rows, limit)
    window = max(SCAN, limit) if sieve else limit
    names = tx.values(ascending(select(key).where(*walk), key, cursor, window))
    rows = tx.rows(ascending(query.where(tx.among(jobs.c.name, names[:window]), *sieve), jobs.c.name, None, limit))
    return rows[:limit], next_cursor(rows, limit, names, window)


def preview_job(tx: Tx, name: str, count: int, after: int | None = None) -> View:
    job = tx.row(select(jobs.c.schedule, jobs.c.policy, jobs.c.anchor, jobs.c.state).where(jobs.c.name == name))
    if job is None:
        raise no_such_job(tx, name)
    if job.state == JobState.BROKEN:
        raise Conflict(f"job {name!r} is broken, so it has no preview; save it again")
    if job.schedule is None:
        return {"description": "Only when triggered", "next": [], "runs_per_day": None}
    policy = load_policy(job.policy)
    return preview_schedule(tx, job.schedule, count, after, policy.calendar, policy.on_excluded, job.anchor)


def preview_schedule(
    tx: Tx,
    schedule: str,
    count: int,
    after: int | None = None,
    calendar: str | None = None,
    on_excluded: str = "skip",
    anchor: int | None = None,
    language: str = "en",
) -> View:
    excluded = calendars.parse(calendar, calendars.definition(tx, calendar)) if calendar else None
    return preview(parsed(schedule), after or tx.now, count, excluded, on_excluded, anchor=anchor, language=language)


def _labelled(label: str, value: str) -> list[ColumnElement[bool]]:
    return [job_labels.c.label == label, job_labels.c.value == value]


def _views(tx: Tx, rows: Sequence[Record], masked: bool) -> list[View]:
    views = [_view(row, masked) for row in rows]
    if in_code := [view for view in views if view["source"] == CODE]:
        declared = nodes.declared_jobs(tx)
        for view in in_code:
            view["undeclared"] = view["name"] not in declared
    return views


def _view(row: Record, masked: bool) -> View:
    # Unpacking is several times quicker than a row's attributes.
    name, handler, schedule, description, labels, ordering_key, policy, revision, state, detail, *rest = row
    source, failures, next_fire_at, last_fired_at, created_at, updated_at, stored_args, stored_steps = rest
    args, withheld = _arguments(stored_args, masked)
    steps, steps_withheld = _arguments(stored_steps, masked) if stored_steps else (None, None)
    return {
        "name": name,
        "handler": handler,
        "args": args,
        "steps": steps,
        "args_withheld": withheld or steps_withheld,
        "schedule": _schedule(schedule),
        "description": description,
        "labels": parsed(labels) or {},
        "ordering_key": ordering_key,
        **policies(policy, True),
        "revision": revision,
        "state": state,
        "state_detail": detail,
        "paused": state == JobState.PAUSED,
        "source": source,
        "undeclared": False,
        "failures": failures,
        "next_fire_at": time_of(next_fire_at),
        "last_fired_at": time_of(last_fired_at),
        "created_at": time_of(created_at),
        "updated_at": time_of(updated_at),
    }


def _arguments(text: str | None, masked: bool) -> tuple[Any, str | None]:
    if text is None:
        return None, "too_large"
    args = parsed(text)
    if masked and (safe := Sanitiser().data(args)) != args:
        return safe, "masked"
    return args, None
