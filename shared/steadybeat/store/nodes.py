"""Workers and schedulers, as their heartbeats show them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Final, NamedTuple

from sqlalchemy import Text, func, select, update

from steadybeat.model import data
from steadybeat.model.instants import SECOND
from steadybeat.store.statements import BulkUpdate
from steadybeat.store.tables import nodes
from steadybeat.store.transaction import Tx

WORKER, SCHEDULER = "worker", "scheduler"
SILENCE = 3 * SECOND
"""After this long without a heartbeat, a node's health is unknown. It is also the shortest lease."""


class NodeState:
    RUNNING: Final = "running"
    DRAINING: Final = "draining"
    STOPPED: Final = "stopped"


class Node(NamedTuple):
    id: str
    role: str
    slots: int
    info: dict[str, Any]
    """A worker's `host`, `pid`, `version`, `queues`, `handlers` (name: facts) and `jobs` (name: digest)."""


_BEAT = BulkUpdate(
    {"id": Text(), "state": Text(), "received": Text()},
    lambda row, now: (
        update(nodes)
        .where(nodes.c.id == row["id"])
        .values(heartbeat_at=now, state=row["state"], received=row["received"])
    ),
)
_parse_info = lru_cache(maxsize=256)(data.load)


def register(tx: Tx, node: Node) -> None:
    row = node._asdict() | {"info": data.canonical(node.info), "state": NodeState.RUNNING}
    tx.upsert(nodes, [row | {"started_at": tx.now, "heartbeat_at": tx.now}], ("state", "heartbeat_at"))


def heartbeat(tx: Tx, node_id: str, state: str, received: str | None = None) -> bool:
    """Call it outside a transaction: it commits. False means that the node must register."""
    return bool(tx.dialect.update_alone(tx.connection, _BEAT, {"id": node_id, "state": state, "received": received}))


def live_workers(tx: Tx) -> list[Node]:
    query = select(nodes.c.id, nodes.c.slots, nodes.c.info).where(*_taking_work(tx))
    return [Node(node_id, WORKER, slots, _parse_info(info)) for node_id, slots, info in tx.rows(query)]


def slots(tx: Tx) -> int:
    return int(tx.value(select(func.sum(nodes.c.slots)).where(*_taking_work(tx))) or 0)


def declared_jobs(tx: Tx) -> dict[str, set[str]]:
    """For each job that a live worker's code defines, the digests of those definitions."""
    declared: dict[str, set[str]] = {}
    for worker in live_workers(tx):
        for name, digest in worker.info["jobs"].items():
            declared.setdefault(name, set()).add(digest)
    return declared


def received(tx: Tx) -> Sequence[str]:
    return tx.values(select(nodes.c.received).where(nodes.c.received.is_not(None), *_taking_work(tx)))


def _taking_work(tx: Tx) -> tuple[Any, ...]:
    return nodes.c.role == WORKER, nodes.c.state == NodeState.RUNNING, nodes.c.heartbeat_at > tx.dialect.now - SILENCE
