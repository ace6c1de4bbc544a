"""Workers, schedulers, and the handlers on offer."""

from sqlalchemy import func, select

from steadybeat.model.instants import SECOND
from steadybeat.model.states import State
from steadybeat.store import pulse
from steadybeat.store.nodes import SILENCE, WORKER, NodeState, live_workers
from steadybeat.store.queries.paging import PAGE, Page, ascending, cursor_of, page, text_key
from steadybeat.store.queries.shown import HEALTHY, UNKNOWN, View, parsed, time_of
from steadybeat.store.tables import ACROSS_ALL_RUNS, nodes, runs
from steadybeat.store.transaction import Record, Tx

SCHEDULER_SILENCE = 15 * SECOND
"""The pulse comes from the loop that fires, so it stops when that hangs. A long pass must not look like a hang."""
_RUNNING = (
    select(runs.c.worker, func.count().label("total"))
    .where(ACROSS_ALL_RUNS, runs.c.state == State.RUNNING)
    .group_by(runs.c.worker)
)


def list_nodes(tx: Tx, role: str, limit: int = PAGE, cursor: str | None = None, stopped: bool = False) -> Page:
    query = select(nodes).where(nodes.c.role == role)
    if not stopped:
        query = query.where(nodes.c.state != NodeState.STOPPED)
    running = {row.worker: row.total for row in tx.rows(_RUNNING)} if role == WORKER else {}
    rows = tx.rows(ascending(query, nodes.c.id, cursor, limit))
    return page(rows, limit, lambda node: _view(node, running.get(node.id, 0), tx.now))


def list_handlers(tx: Tx, limit: int = PAGE, cursor: str | None = None) -> Page:
    offered: dict[str, View] = {}
    for worker in live_workers(tx):
        for name, facts in worker.info["handlers"].items():
            about = {
                "name": name,
                "description": facts.get("description") or None,
                "is_async": bool(facts.get("async")),
            }
            view = offered.setdefault(name, about | {"queues": [], "workers": 0})
            view.update(queues=sorted({*view["queues"], *worker.info["queues"]}), workers=view["workers"] + 1)
    after = text_key(cursor) if cursor else ""
    names = sorted(name for name in offered if name > after)
    following = cursor_of(names[limit - 1]) if len(names) > limit else None
    return {"items": [offered[name] for name in names[:limit]], "next_cursor": following}


def scheduler_health(tx: Tx) -> View:
    seen_at = pulse.read(tx).pulse_at
    working = seen_at > tx.now - SCHEDULER_SILENCE
    return {"scheduler": HEALTHY if working else "silent", "scheduler_seen_at": time_of(seen_at or None)}


def _view(node: Record, running: int, now: int) -> View:
    info = parsed(node.info) or {}
    health = HEALTHY if node.heartbeat_at > now - SILENCE else UNKNOWN
    return {
        "id": node.id,
        "state": node.state,
        "health": None if node.state == NodeState.STOPPED else health,
        **{name: info.get(name) for name in ("host", "pid", "version")},
        "slots": node.slots,
        "running": running,
        "queues": info.get("queues", []),
        "handlers": sorted(info.get("handlers", ())),
        "started_at": time_of(node.started_at),
        "heartbeat_at": time_of(node.heartbeat_at),
    }
