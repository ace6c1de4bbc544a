"""Finding runs, dead letters among them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlalchemy import ColumnElement, func, select, union_all

from steadybeat.model import data
from steadybeat.model.states import DEAD, STATES
from steadybeat.store.queries.paging import PAGE, SCAN, Page, by_id, next_cursor, within
from steadybeat.store.queries.run_views import SUMMARY, summaries
from steadybeat.store.tables import ACROSS_ALL_RUNS, runs
from steadybeat.store.transaction import Query, Record, Tx
from steadybeat.store.transitions import in_state

_IDS = select(runs.c.id)


@dataclass(frozen=True, slots=True)
class RunFilter:
    job: str | None = None
    states: Sequence[str] = ()
    parent: int | None = None
    key: str | None = None
    handler: str | None = None
    trigger: str | None = None
    reason: str | None = None
    trace_id: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    dead: bool = False
    """Only dead letters."""
    group: str | None = None
    oldest_first: bool = False


def list_runs(tx: Tx, wanted: RunFilter, limit: int = PAGE, cursor: str | None = None) -> Page:
    rows, following = find(tx, SUMMARY, wanted, limit, cursor)
    return {"items": summaries(tx, rows), "next_cursor": following}


def run_ids(tx: Tx, wanted: RunFilter, limit: int, cursor: str | None) -> tuple[list[int], str | None]:
    rows, following = find(tx, _IDS, wanted, limit, cursor)
    return [row.id for row in rows], following


def find(
    tx: Tx, query: Query, wanted: RunFilter, limit: int, cursor: str | None
) -> tuple[Sequence[Record], str | None]:
    """Takes ids from one index, then reads those rows and applies every filter to them."""
    conditions = _conditions(wanted)
    probes, served = _probes(tx, wanted)
    window = max(SCAN, limit) if conditions.keys() - served else limit
    probes = [by_id(probe, runs.c.id, cursor, window, wanted.oldest_first) for probe in probes]
    merged = probes[0] if len(probes) == 1 else union_all(*(select(probe.subquery()) for probe in probes))
    ids = sorted(set(tx.values(merged)), reverse=not wanted.oldest_first)
    if not ids:
        return (), None
    # As an expression, a condition cannot tempt the planner away from the primary key.
    checks = (condition.is_(True) for condition in conditions.values())
    query = query.where(tx.among(runs.c.id, ids[:window]), *checks)
    rows = tx.rows(by_id(query, runs.c.id, None, limit, wanted.oldest_first))
    return rows[:limit], next_cursor(rows, limit, ids, window)


def _conditions(wanted: RunFilter) -> dict[str, ColumnElement[bool]]:
    named = {name: getattr(wanted, name) for name in ("job", "key", "handler", "trigger", "reason", "trace_id")}
    named |= {"parent_id": wanted.parent, "error_group": wanted.group}
    conditions = {name: runs.c[name] == value for name, value in named.items() if value is not None}
    if wanted.states:
        conditions["state"] = in_state(*(state for state in STATES if state in wanted.states))
    if wanted.dead:
        conditions["dead"] = runs.c.error_group.is_not(None)
    for label, value in wanted.labels.items():
        pair = data.canonical({label: value})[1:-1]
        conditions[pair] = func.replace(runs.c.labels, pair, "") != runs.c.labels  # LIKE ignores case on SQLite.
    return conditions


def _probes(tx: Tx, wanted: RunFilter) -> tuple[list[Query], set[str]]:
    """Stretches of an index that are each in id order, and the conditions that they meet."""
    if wanted.parent and wanted.key:
        return [_IDS.where(runs.c.parent_id == wanted.parent, runs.c.key == wanted.key)], {"parent_id", "key"}
    if wanted.group:
        return [_walk(tx, "dead", "error_group", wanted.group, wanted)], {"error_group", "dead"}
    states = sorted(set(wanted.states)) or (DEAD if wanted.dead else STATES)
    for index, column, value in (("by_parent", "parent_id", wanted.parent), ("by_job", "job", wanted.job)):
        if value:
            walk = _walk(tx, index, column, value, wanted)
            return [walk.where(runs.c.state == state) for state in states], {column, "state"}
    if wanted.dead:
        return [_through("dead").where(runs.c.error_group.is_not(None))], {"dead"}
    if wanted.states:
        return [_walk(tx, "by_state", "state", state, wanted).where(ACROSS_ALL_RUNS) for state in states], {"state"}
    return [_IDS], set()


def _walk(tx: Tx, index: str, column: str, value: object, wanted: RunFilter) -> Query:
    return within(tx, _through(index), runs.c[column], value, wanted.oldest_first)


def _through(index: str) -> Query:
    return _IDS.with_hint(runs, f"FORCE INDEX ({runs.name}_{index})", "mysql")
