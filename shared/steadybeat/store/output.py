"""What attempts print, and the progress they report."""

from collections.abc import Sequence

from sqlalchemy import BigInteger, Text, select, update

from steadybeat.store.statements import BulkUpdate
from steadybeat.store.tables import output, runs
from steadybeat.store.transaction import Record, Tx, Values

_PROGRESS = BulkUpdate(
    {"id": BigInteger(), "token": BigInteger(), "progress": Text()},
    lambda row, _: (
        update(runs).where(runs.c.id == row["id"], runs.c.token == row["token"]).values(progress=row["progress"])
    ),
)


def append(tx: Tx, chunks: Sequence[Values], progress: Sequence[Values] = ()) -> None:
    """Safe to repeat."""
    tx.upsert(output, chunks)
    tx.update_many(_PROGRESS, progress)


def read(tx: Tx, run_id: int, after: tuple[int, int] = (0, 0), limit: int = 200) -> Sequence[Record]:
    """Chunks that follow the given attempt and chunk number."""
    attempt, chunk = after
    later = (output.c.attempt > attempt) | (output.c.chunk > chunk)
    query = select(output.c.attempt, output.c.chunk, output.c.text)
    query = query.where(output.c.run_id == run_id, output.c.attempt >= attempt, later)
    return tx.rows(query.order_by(output.c.attempt, output.c.chunk).limit(limit))
