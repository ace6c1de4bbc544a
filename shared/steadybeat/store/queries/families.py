"""What the view of a parent run adds: its counts, and a workflow's graph."""

from sqlalchemy import select

from steadybeat.model.states import FINAL
from steadybeat.store.queries.shown import View, parsed, time_of
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Record, Tx

_FACTS = ("id", "key", "handler", "state", "reason", "detail", "attempt", "finished_at", "context")


def counts(context: str | None) -> View:
    """A backfill's `total` includes the children that it has yet to make."""
    notes = parsed(context) or {}
    total = notes.get("planned", notes.get("total", 0))
    ended = {state: notes.get(state, 0) for state in FINAL}
    return {"total": total, "unfinished": total - sum(ended.values()), **ended, "open": "open" in notes}


def graph(tx: Tx, run_id: int, steps: list[View]) -> list[View]:
    """The steps as they were defined, whether or not they have runs yet, and then the compensations that were made."""
    found = tx.rows(select(*(runs.c[name] for name in _FACTS)).where(runs.c.parent_id == run_id).order_by(runs.c.id))
    children = {child.key: child for child in found}
    nodes = [_node(step, children.pop(step["name"], None)) for step in steps]
    return nodes + [_node({"name": undo.key, "handler": undo.handler}, undo) for undo in children.values()]


def _node(step: View, run: "Record | None") -> View:
    return {
        "name": step["name"],
        "handler": step["handler"],
        "needs": step.get("needs", {}),
        "optional": step.get("optional", False),
        "compensate": step.get("compensate", {}).get("handler"),
        "undoes": run and (parsed(run.context) or {}).get("undoes"),
        "run": run and run.id,
        "state": run and run.state,
        "reason": run and run.reason,
        "detail": run and run.detail,
        "attempt": run.attempt if run else 0,
        "finished_at": time_of(run.finished_at) if run else None,
    }
