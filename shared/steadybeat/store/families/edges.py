"""The edges between steps. An edge is `met` once the step it needs has ended; a step is judged when all of its are."""

from collections.abc import Collection, Sequence

from sqlalchemy import false, func, select, update

from steadybeat.model import data
from steadybeat.model.workflows import Need
from steadybeat.store.tables import edges, runs
from steadybeat.store.transaction import Record, Tx, Values

_MEET = update(edges).values(met=True)
_other = edges.alias("other")
_UNMET = select(_other.c.run_id).where(_other.c.run_id == edges.c.run_id, _other.c.met == false()).limit(1)
_FOLLOWERS = select(edges.c.run_id, _UNMET.scalar_subquery())
# An outer join, so that every planner starts from the edges.
_NEEDS = select(
    edges.c.run_id,
    runs.c.context,
    func.substr(runs.c.result, 1, len(data.UNSTORABLE_PREFIX)),
    edges.c.fires_on,
    *(runs.c[name] for name in ("key", "state", "reason", "detail")),
).select_from(edges.outerjoin(runs, runs.c.id == edges.c.needs_id))


def edge(run_id: int, needs_id: int, fires_on: str, met: bool = False) -> Values:
    return {"run_id": run_id, "needs_id": needs_id, "fires_on": fires_on, "met": met}


def into(tx: Tx, run_ids: Collection[int]) -> Sequence[Record]:
    return tx.rows(select(edges).where(tx.among(edges.c.run_id, run_ids)))


def meet(tx: Tx, ended_ids: Collection[int]) -> list[int]:
    """Returns the steps that now wait for nothing. A join costs one index probe for each edge, however wide it is."""
    leaving = tx.among(edges.c.needs_id, ended_ids)
    if not tx.change(_MEET.where(leaving)):
        return []
    return sorted({step for step, unmet in tx.rows(_FOLLOWERS.where(leaving)) if unmet is None})


def needs_of(tx: Tx, run_ids: Collection[int]) -> dict[int, list[Need]]:
    needs: dict[int, list[Need]] = {}
    for step, context, head, *end in tx.rows(_NEEDS.where(tx.among(edges.c.run_id, run_ids))):
        facts = ("optional" in data.load(context or "{}"), head == data.UNSTORABLE_PREFIX)
        needs.setdefault(step, []).append(Need._make((*end, *facts)))
    return needs
