"""Idempotency keys: a repeated request gets the run that the first one made."""

from collections.abc import Callable

from sqlalchemy import select

from steadybeat.model.errors import Conflict
from steadybeat.store.tables import idempotency_keys
from steadybeat.store.transaction import Tx


def once(tx: Tx, key: str | None, fingerprint: str, create: Callable[[], int]) -> int:
    """`fingerprint` identifies the request's path and body."""
    if key is None:
        return create()
    # Concurrent repeats queue up on this row, and each then sees what the first one stored.
    tx.upsert(idempotency_keys, [{"key": key, "fingerprint": fingerprint, "created_at": tx.now}])
    first = tx.rows(select(idempotency_keys).where(idempotency_keys.c.key == key))[0]
    if first.fingerprint != fingerprint:
        raise Conflict(f"Idempotency-Key {key!r} was used for a different request; send the same body or a new key")
    if first.run_id is not None:
        return int(first.run_id)
    run_id = create()
    tx.update_many(idempotency_keys, [{"key": key, "run_id": run_id}])
    return run_id
