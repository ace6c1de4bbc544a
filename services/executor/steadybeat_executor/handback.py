"""Returning unstarted runs to the broker. No handshake is needed: a claim requires `queued`."""

from contextlib import suppress

from steadybeat.model.errors import Unavailable
from steadybeat.runtime.backend import Backend
from steadybeat.runtime.broker import Pack
from steadybeat.store import messages

MANY_PARTS = 8


def hand_back(backend: Backend, queue: str, priority: int, ids: list[int], parts: int = 1) -> None:
    """If the database or the broker is away, a scheduler finds these runs later."""
    if ids:
        with suppress(Unavailable):
            ids, now = backend.write(lambda tx: (messages.restamp(tx, ids), tx.now))
            size = max(1, -(-len(ids) // parts))
            backend.publish([Pack(queue, priority, ids[at : at + size], now) for at in range(0, len(ids), size)])
