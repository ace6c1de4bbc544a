"""A run's output, from a position that a follower keeps."""

import re

from sqlalchemy import select

from steadybeat.model.states import FINAL
from steadybeat.store import output
from steadybeat.store.queries.paging import PAGE, bad_cursor, cursor_of, text_key
from steadybeat.store.queries.shown import View
from steadybeat.store.run_controls import no_such_run
from steadybeat.store.tables import runs
from steadybeat.store.transaction import Tx

_POSITION = re.compile(r"([0-9]{1,18})\.([0-9]{1,9})")


def read_output(tx: Tx, run_id: int, limit: int = PAGE, cursor: str | None = None) -> View:
    """`position` is a cursor that is there even when nothing follows yet."""
    start = _POSITION.fullmatch(text_key(cursor) if cursor else "0.0")
    if start is None:
        raise bad_cursor()
    # The state first, so that `finished` never comes with output that was read before the end.
    state = tx.value(select(runs.c.state).where(runs.c.id == run_id))
    if state is None:
        raise no_such_run(run_id)
    found = output.read(tx, run_id, (int(start[1]), int(start[2])), limit + 1)
    chunks = found[:limit]
    position = cursor_of(f"{chunks[-1].attempt}.{chunks[-1].chunk}" if chunks else start[0])
    return {
        "items": [{"attempt": chunk.attempt, "text": chunk.text} for chunk in chunks],
        "next_cursor": position if len(found) > limit else None,
        "position": position,
        "finished": state in FINAL,
    }
