"""Pools: limits that hold across all workers."""

from typing import get_type_hints

from steadybeat.model import replies
from steadybeat.model.pool_schema import PoolSchema, load_pool
from steadybeat.model.pools import LIMITS
from steadybeat.model.roles import OPERATOR, VIEWER
from steadybeat.store import pool_controls
from steadybeat.store.queries import pools
from steadybeat.store.queries.paging import Page
from steadybeat.store.queries.shown import View
from steadybeat.store.transaction import Tx
from steadybeat_api.parameters import Paging
from steadybeat_api.preconditions import ONLY_NEW, must_be_new, name_taken
from steadybeat_api.routing import Call, PageOf, Routes

routes = Routes("Pools")
_READ_ONLY = get_type_hints(replies.Pool).keys() - set(LIMITS)


@routes.add("GET /pools", VIEWER, PageOf(replies.Pool), query=Paging)
def list_pools(call: Call) -> Page:
    """List pools, with how many runs are in each and how many wait."""
    return call.backend.read(lambda tx: pools.list_pools(tx, **call.query))


@routes.add("GET /pools/{name}", VIEWER, replies.Pool)
def get_pool(call: Call, name: str) -> View:
    """Read a pool."""
    return call.backend.read(lambda tx: pools.get_pool(tx, name))


@routes.add("PUT /pools/{name}", OPERATOR, replies.Pool, body=PoolSchema, loads_body=True, headers=(ONLY_NEW,))
def put_pool(call: Call, name: str) -> View:
    """Create a pool or replace its limits.

    They apply at once, and a pool that failures had closed opens.
    """
    body = call.body
    limits = load_pool({key: body[key] for key in body if key not in _READ_ONLY} if isinstance(body, dict) else body)

    def save(tx: Tx) -> None:
        if not must_be_new():
            pool_controls.save(tx, name, limits, call.caller.name)
        elif not pool_controls.create_missing(tx, {name: limits}, call.caller.name):
            raise name_taken("pool", name)

    call.backend.write(save)
    return get_pool(call, name)


@routes.add("DELETE /pools/{name}", OPERATOR, None, statuses=(204,))
def delete_pool(call: Call, name: str) -> None:
    """Delete a pool that is empty and that no job uses."""
    call.backend.write(lambda tx: pool_controls.remove(tx, name, call.caller.name))
