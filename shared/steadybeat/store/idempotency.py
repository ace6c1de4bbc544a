"""Idempotency keys: a repeated request gets the run that the first one made."""

from collections.abc import Callable

from sqlalchemy import select

from steadybeat.model.errors import Conflict
from steadybeat.store.tables import idempotency_keys
from steadybeat.store.transaction import Tx

_NO_RUN = 0


def once(tx: Tx, key: str | None, fingerprint: str, create: Callable[[], int]) -> int:
    """`fingerprint` identifies the request's path and body."""
    if key is None:
        return create()
    if (run_id := _earlier_run(tx, key, fingerprint)) is None:
        run_id = create()
        tx.update_many(idempotency_keys, [{"key": key, "run_id": run_id}])
    return run_id


def is_first(tx: Tx, key: str | None, fingerprint: str) -> bool:
    """Uses the key up, for a request that makes no run."""
    if key is None:
        return True
    if first := _earlier_run(tx, key, fingerprint) is None:
        tx.update_many(idempotency_keys, [{"key": key, "run_id": _NO_RUN}])
    return first


def _earlier_run(tx: Tx, key: str, fingerprint: str) -> int | None:
    # Concurrent repeats queue up on this row, and each then sees what the first one stored.
    tx.upsert(idempotency_keys, [{"key": key, "fingerprint": fingerprint, "created_at": tx.now}])
    first = tx.rows(select(idempotency_keys).where(idempotency_keys.c.key == key))[0]
    if first.fingerprint != fingerprint:
        raise Conflict(f"Idempotency-Key {key!r} was used for a different request; send the same body or a new key")
    return None if first.run_id is None else int(first.run_id)
