"""A policy may name only pools and calendars that exist, so that a typo is caught when it is saved."""

from collections.abc import Sequence

from sqlalchemy import select

from steadybeat.model import data, workflows
from steadybeat.model.errors import Invalid, nearest
from steadybeat.model.policy import load_policy
from steadybeat.model.specs import Work
from steadybeat.store.locks import POOL
from steadybeat.store.tables import calendars, gates
from steadybeat.store.transaction import Tx

POOLS = select(gates.c.name).where(gates.c.capacity.is_not(None) | gates.c.rate.is_not(None))
# ';' follows ':', so this range is exactly the names with the prefix.
POOLS = POOLS.where(gates.c.name > POOL, gates.c.name < POOL[:-1] + ";")


def check(tx: Tx, items: Sequence[Work], bulk: bool = False) -> None:
    first_use: dict[str, int] = {}
    for index, item in enumerate(items):
        first_use.setdefault(item.policy, index)
        if item.steps:
            for pool in {action["pool"] for action in workflows.actions(item.steps) if "pool" in action}:
                first_use.setdefault(data.canonical({"pool": pool}), index)
    for field, query, prefix in (("pool", POOLS, POOL), ("calendar", select(calendars.c.name), "")):
        wanted = {name: index for text, index in first_use.items() if (name := getattr(load_policy(text), field))}
        if not wanted:
            continue
        found = set(tx.values(query.where(tx.among(query.selected_columns[0], [prefix + name for name in wanted]))))
        for name, index in wanted.items():
            if prefix + name not in found:
                hint = nearest(name, (known.removeprefix(prefix) for known in tx.values(query.limit(1000))))
                raise Invalid(
                    f"items.{index}.{field}" if bulk else field,
                    f"there is no {field} named {name!r}{hint or f'; create it first with `steadybeat {field} set`'}",
                )
