"""The edges between steps. An edge is `met` once the step it needs has ended; a step is judged when all of its are."""

from collections.abc import Collection, Sequence

from sqlalchemy import bindparam, false, func, select, update

from steadybeat.model import data
from steadybeat.model.workflows import Need
from steadybeat.store.tables import edges, runs
from steadybeat.store.transaction import Record, Tx, Values

_UNMET = select(edges.c.run_id).where(edges.c.run_id == bindparam("step"), edges.c.met == false()).limit(1)


def edge(run_id: int, needs_id: int, fires_on: str, met: bool = False) -> Values:
    return {"run_id": run_id, "needs_id": needs_id, "fires_on": fires_on, "met": met}


def into(tx: Tx, run_ids: Collection[int]) -> Sequence[Record]:
    return tx.rows(select(edges).where(tx.among(edges.c.run_id, run_ids)))


def meet(tx: Tx, ended_ids: Collection[int]) -> list[int]:
    """Returns the steps that now wait for nothing. A join costs one index probe for each edge, however wide it is."""
    leaving = tx.among(edges.c.needs_id, ended_ids)
    followers = set(tx.values(select(edges.c.run_id).where(leaving)))
    if followers:
        tx.change(update(edges).where(leaving).values(met=True))
    return [step for step in sorted(followers) if tx.value(_UNMET, {"step": step}) is None]


def needs_of(tx: Tx, run_ids: Collection[int]) -> dict[int, list[Need]]:
    found = into(tx, run_ids)
    head = func.substr(runs.c.result, 1, len(data.UNSTORABLE_PREFIX)).label("head")
    facts = select(runs.c.id, runs.c.key, runs.c.state, runs.c.reason, runs.c.detail, runs.c.context, head)
    ends = {
        run.id: (
            run.key,
            run.state,
            run.reason,
            run.detail,
            "optional" in data.load(run.context),
            run.head == data.UNSTORABLE_PREFIX,
        )
        for run in tx.rows(facts.where(tx.among(runs.c.id, {row.needs_id for row in found})))
    }
    needs: dict[int, list[Need]] = {}
    for row in found:
        needs.setdefault(row.run_id, []).append(Need(row.fires_on, *ends[row.needs_id]))
    return needs
