"""Pools, with what is in them now."""

from sqlalchemy import func, select

from steadybeat.model.pools import LIMITS
from steadybeat.store.locks import POOL, Status
from steadybeat.store.pool_controls import no_such_pool
from steadybeat.store.queries.paging import PAGE, Page, ascending, page
from steadybeat.store.queries.shown import View, time_of
from steadybeat.store.references import POOLS
from steadybeat.store.tables import gates, places
from steadybeat.store.transaction import Record, Tx

_MOST_COUNTED = 10_000
_POOLS = POOLS.add_columns(*(gates.c[name] for name in (*LIMITS, "failures", "closed_until")))


def list_pools(tx: Tx, limit: int = PAGE, cursor: str | None = None) -> Page:
    return page(tx.rows(ascending(_POOLS, gates.c.name, cursor, limit)), limit, lambda pool: _view(tx, pool))


def get_pool(tx: Tx, name: str) -> View:
    pool = tx.row(_POOLS.where(gates.c.name == POOL + name))
    if pool is None:
        raise no_such_pool(name)
    return _view(tx, pool)


def _view(tx: Tx, pool: Record) -> View:
    line = select(places.c.run_id).where(places.c.gate == pool.name)
    running = tx.value(select(func.count()).select_from(line.where(places.c.status == Status.HELD).subquery()))
    outside = line.where(places.c.status > Status.HELD).limit(_MOST_COUNTED)
    waiting = tx.value(select(func.count()).select_from(outside.subquery()))
    return {
        "name": pool.name.removeprefix(POOL),
        **{name: getattr(pool, name) for name in (*LIMITS, "failures")},
        "closed_until": time_of(pool.closed_until if (pool.closed_until or 0) > tx.now else None),
        "running": running,
        "waiting": waiting,
        "waiting_is_partial": waiting == _MOST_COUNTED,
    }
