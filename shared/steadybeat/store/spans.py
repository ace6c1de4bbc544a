"""The span that asked for a run, kept so that its attempts' spans can name their parent."""

from collections.abc import Collection

from sqlalchemy import select, update

from steadybeat.model import data
from steadybeat.model.states import Kind
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Tx


def note_parent(tx: Tx, run_id: int, trace_id: str, span_id: str, flags: str) -> None:
    """A parent run's context is its own, so its children share only the trace id."""
    plain = (runs.c.id == run_id, runs.c.trace_id == trace_id, runs.c.kind == Kind.TASK, runs.c.context.is_(None))
    tx.change(update(runs).where(*plain).values(context=data.canonical({"span": [span_id, flags]})))


def trace_ids(tx: Tx, run_ids: Collection[int]) -> dict[int, str]:
    return {
        run.id: run.trace_id for run in tx.rows(select(runs.c.id, runs.c.trace_id).where(tx.among(runs.c.id, run_ids)))
    }
